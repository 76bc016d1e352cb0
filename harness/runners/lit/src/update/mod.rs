//! Rewrites a test's CHECK lines from what its RUN lines print now.

mod directives;

use crate::script;
use crate::tools::{Call, Role, Tool, ToolError, Tools, filecheck_command};
use directives::Section;
use filecheck::{Checks, Options};
use regex::Regex;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use toolchain::End;

/// One call of FileCheck on the test itself.
struct Run {
    options: Options,
    output: Vec<u8>,
}

impl Run {
    fn prefixes(&self) -> Vec<&str> {
        match &self.options.check_prefixes[..] {
            [] => vec!["CHECK"],
            given => given.iter().map(String::as_str).collect(),
        }
    }
}

/// Stands in for FileCheck, and keeps what it is given.
#[derive(Clone)]
pub(crate) struct Recording {
    test: PathBuf,
    runs: Arc<Mutex<Vec<Run>>>,
}

pub(crate) fn recording(tools: &Tools, test: &Path) -> (Tools, Recording) {
    let recording = Recording { test: test.to_owned(), runs: Arc::default() };
    let mut tools = tools.clone();
    tools.add("FileCheck", Role::Matcher, recording.clone());
    (tools, recording)
}

impl Tool for Recording {
    fn run(&self, call: &mut Call) -> Result<End, ToolError> {
        let is_the_test = |path: &Path| path.canonicalize().ok() == self.test.canonicalize().ok();
        if let Some(request) =
            filecheck_command(call).request().filter(|request| is_the_test(&request.check_file))
        {
            let output =
                call.read(request.input_file.as_deref().unwrap_or("-".as_ref()).as_os_str())?;
            self.runs
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(Run { options: request.options, output });
        }
        Ok(End::Exit(0))
    }
}

impl Recording {
    /// Returns whether the file changed. It is written only if every recorded output matches the new text.
    pub(crate) fn rewrite(&self) -> Result<bool, String> {
        let runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        if runs.is_empty() {
            return Ok(false);
        }
        let old = std::fs::read_to_string(&self.test).map_err(|error| error.to_string())?;
        let new = rewritten(&old, &runs)?;
        for run in runs.iter() {
            let checks = Checks::parse(new.as_bytes(), &run.options)
                .map_err(|error| format!("afterwards {}", error.message))?;
            checks.run(&run.output).map_err(|failure| {
                format!("`{}` would fail: {}", failure.directive, failure.message)
            })?;
        }
        if new != old {
            replace_file(&self.test, &new).map_err(|error| error.to_string())?;
        }
        Ok(new != old)
    }
}

/// By renaming, so that a full disk or an interrupt leaves the old test whole.
fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let permissions = std::fs::metadata(&path)?.permissions();
    if permissions.readonly() {
        return Err(std::io::Error::other("it is read-only"));
    }
    let new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    std::fs::write(&new, text)?;
    std::fs::set_permissions(&new, permissions)?;
    Ok(new.persist(path).map(drop)?)
}

fn rewritten(old: &str, runs: &[Run]) -> Result<String, String> {
    let (mark, old) =
        old.split_at(if old.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let (kept, removed) = without_directives(old, runs)?;
    let run_line = kept.iter().find_map(|line| line.split_once("RUN:"));
    let comment = run_line.map_or(";", |(before, _)| before.trim());

    let mut definitions = HashMap::new();
    for (index, line) in
        kept.iter().enumerate().filter(|(_, line)| line.trim_start().starts_with("define "))
    {
        let name =
            line.split_once('@').and_then(|(_, rest)| rest.split('(').next()).unwrap_or_default();
        let opens_body = kept[index..].iter().position(|line| line.contains('{')).unwrap_or(0);
        definitions.insert(name.trim().trim_matches('"'), index + opens_body + 1);
    }
    // What belongs to no function goes under the RUN lines; in a file with no IR functions, at the end.
    let mut place = match definitions.values().min() {
        Some(&first) => kept[..first]
            .iter()
            .rposition(|line| script::has_keyword(line))
            .map_or(0, |last| last + 1),
        None => kept.len(),
    };
    let (mut lines, mut copied) = (Vec::new(), 0);
    for Section { function, directives } in shared_directives(runs, &removed)? {
        // Labels must stay in the order of the output, even where the file has another.
        place = place
            .max(function.and_then(|name| definitions.get(name.as_str()).copied()).unwrap_or(0));
        lines.extend(kept[copied..place].iter().map(|&line| line.to_owned()));
        lines.extend(
            directives
                .iter()
                .map(|directive| format!("{comment} {directive}").trim_start().to_owned()),
        );
        copied = place;
    }
    lines.extend(kept[copied..].iter().map(|&line| line.to_owned()));
    Ok(format!("{mark}{}{newline}", lines.join(newline)))
}

/// The lines without the directives of the runs' prefixes, and those directives.
fn without_directives<'a>(text: &'a str, runs: &[Run]) -> Result<(Vec<&'a str>, String), String> {
    let prefixes: Vec<String> = runs.iter().flat_map(Run::prefixes).map(regex::escape).collect();
    let suffix = r"(-(NEXT|SAME|EMPTY|NOT|DAG|LABEL|COUNT-[0-9]+))?(\{LITERAL\})?:";
    let directive = Regex::new(&format!(r"(^|;+|//+|#+)\s*({}){suffix}", prefixes.join("|")));
    let directive = directive.map_err(|error| error.to_string())?;
    let (mut kept, mut removed) = (Vec::new(), String::new());
    for line in text.lines() {
        let Some(found) =
            directive.find(line).filter(|found| !script::has_keyword(&line[..found.start()]))
        else {
            kept.push(line);
            continue;
        };
        removed += &line[found.start()..];
        kept.extend(Some(line[..found.start()].trim_end()).filter(|code| !code.is_empty()));
    }
    Ok((kept, removed))
}

/// For each function, its directives under as few prefixes as cover every run that printed it.
fn shared_directives(runs: &[Run], old_directives: &str) -> Result<Vec<Section>, String> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut outputs: Vec<HashMap<Option<String>, Vec<String>>> = Vec::new();
    for run in runs {
        let sections = directives::sections(&String::from_utf8_lossy(&run.output), |header| {
            old_directives.contains(header)
        });
        order.extend(
            sections
                .iter()
                .map(|section| section.function.clone())
                .filter(|name| seen.insert(name.clone())),
        );
        outputs.push(
            sections.into_iter().map(|section| (section.function, section.directives)).collect(),
        );
    }
    let users = |prefix: &str| {
        (0..runs.len()).filter(|&run| runs[run].prefixes().contains(&prefix)).collect::<Vec<_>>()
    };
    let mut prefixes: Vec<(&str, Vec<usize>)> =
        runs.iter().flat_map(Run::prefixes).map(|prefix| (prefix, users(prefix))).collect();
    prefixes.sort_by_key(|(_, users)| std::cmp::Reverse(users.len()));

    let mut shared = Vec::new();
    let mut unused: BTreeSet<&str> = prefixes.iter().map(|&(prefix, _)| prefix).collect();
    for function in order {
        let wanted: Vec<&[String]> = outputs
            .iter()
            .map(|output| output.get(&function).map_or(&[][..], Vec::as_slice))
            .collect();
        let (mut covered, mut directives) = (vec![false; runs.len()], Vec::new());
        for (prefix, users) in &prefixes {
            if users.iter().all(|&run| !covered[run] && wanted[run] == wanted[users[0]]) {
                users.iter().for_each(|&run| covered[run] = true);
                if !wanted[users[0]].is_empty() {
                    unused.remove(prefix);
                }
                directives.extend(
                    wanted[users[0]].iter().map(|directive| format!("{prefix}{directive}")),
                );
            }
        }
        if (0..runs.len()).any(|run| !covered[run] && !wanted[run].is_empty()) {
            let what =
                function.map_or("the top of the output".to_owned(), |name| format!("`{name}`"));
            return Err(format!(
                "RUN lines differ in {what}, and have no prefixes of their own to say so"
            ));
        }
        shared.push(Section { function, directives });
    }
    // FileCheck wants a directive for every prefix, so each one left over gets one that asks nothing.
    let directives = unused.iter().map(|prefix| format!("{prefix}: {{{{.*}}}}")).collect();
    shared.push(Section { function: None, directives });
    Ok(shared)
}
