//! Rewrites a test's CHECK lines from what its RUN lines print now.

mod directives;
mod written;

use crate::script;
use crate::tools::{Call, Role, Tool, ToolError, Tools, filecheck_command};
use directives::Section;
use filecheck::{Checks, Options};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use toolchain::End;
use written::Written;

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
        let file = files::Editable::read(&self.test).map_err(|error| error.to_string())?;
        let new = rewritten(&file.text, &runs)?;
        for run in runs.iter() {
            let checks = Checks::parse(new.as_bytes(), &run.options)
                .map_err(|error| format!("afterwards {}", error.message))?;
            checks.run(&run.output).map_err(|failure| {
                format!("`{}` would fail: {}", failure.directive, failure.message)
            })?;
        }
        if new != file.text {
            file.save(&new).map_err(|error| error.to_string())?;
        }
        Ok(new != file.text)
    }
}

fn rewritten(old: &str, runs: &[Run]) -> Result<String, String> {
    let sections = |run: &Run| {
        let is_checked = |header: &str| {
            old.lines().any(|line| line.split_once(':').is_some_and(|it| it.1.contains(header)))
        };
        directives::sections(&String::from_utf8_lossy(&run.output), is_checked)
    };
    let outputs: Vec<_> = runs.iter().map(sections).collect();
    let written = Written::new(old, runs, &outputs);
    let kept = written.kept_lines();
    let run_line = kept.iter().find_map(|line| line.split_once("RUN:"));
    let comment = run_line.map_or(";", |(before, _)| before.trim());

    let starts = written::definitions(&kept).into_iter().map(|it| (it.name, it.body.start + 1));
    let definitions: HashMap<_, _> = starts.collect();
    // What belongs to no function goes under the RUN lines; in a file with no IR functions, at the end.
    let mut place = match definitions.values().min() {
        Some(&first) => kept[..first]
            .iter()
            .rposition(|line| script::has_keyword(line))
            .map_or(0, |last| last + 1),
        None => kept.len(),
    };
    let (mut lines, mut copied) = (Vec::new(), 0);
    for Section { function, directives, .. } in shared_directives(runs, outputs, &written)? {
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
    Ok(lines.join("\n") + "\n")
}

/// For each function, its directives under as few prefixes as cover every run that printed it.
fn shared_directives(
    runs: &[Run],
    outputs: Vec<Vec<Section>>,
    written: &Written<'_>,
) -> Result<Vec<Section>, String> {
    let mut seen = HashSet::new();
    let functions = outputs.iter().flatten().map(|section| section.function.clone());
    let order: Vec<_> =
        functions.filter(|name| seen.insert(name.clone()) && !written.is_untouched(name)).collect();
    let by_function = |sections: Vec<Section>| {
        sections.into_iter().map(|section| (section.function, section.directives)).collect()
    };
    let outputs: Vec<HashMap<_, _>> = outputs.into_iter().map(by_function).collect();
    let users = |prefix: &str| {
        (0..runs.len()).filter(|&run| runs[run].prefixes().contains(&prefix)).collect::<Vec<_>>()
    };
    let mut prefixes: Vec<(&str, Vec<usize>)> =
        runs.iter().flat_map(Run::prefixes).map(|prefix| (prefix, users(prefix))).collect();
    prefixes.sort_by_key(|(_, users)| std::cmp::Reverse(users.len()));

    let mut shared = Vec::new();
    let mut unused: BTreeSet<&str> = prefixes.iter().map(|&(prefix, _)| prefix).collect();
    for prefix in written.lasting_prefixes() {
        unused.remove(prefix);
    }
    for function in order {
        let forbidden = written.forbidden(&function);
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
                let applies = |own: &&(&str, String)| {
                    users.iter().any(|&run| runs[run].prefixes().contains(&own.0))
                };
                let nots: Vec<_> = forbidden.iter().filter(applies).map(|it| &*it.1).collect();
                directives.extend(with_nots(prefix, wanted[users[0]], &nots));
            }
        }
        if (0..runs.len()).any(|run| !covered[run] && !wanted[run].is_empty()) {
            let what =
                function.map_or("the top of the output".to_owned(), |name| format!("`{name}`"));
            return Err(format!(
                "RUN lines differ in {what}, and have no prefixes of their own to say so"
            ));
        }
        shared.push(Section { function, directives, ..Section::default() });
    }
    // FileCheck wants a directive for every prefix, so each one left over gets one that asks nothing.
    let directives = unused.iter().map(|prefix| format!("{prefix}: {{{{.*}}}}")).collect();
    shared.push(Section { directives, ..Section::default() });
    Ok(shared)
}

/// The directives with their prefix, and `nots` before each that may skip lines, or else the last.
fn with_nots(prefix: &str, directives: &[String], nots: &[&str]) -> Vec<String> {
    let may_skip = |directive: &String| directive.starts_with(':');
    let has_gap = directives.iter().any(may_skip);
    let mut lines = Vec::new();
    for (directive, number) in directives.iter().zip(1..) {
        if may_skip(directive) || !has_gap && number == directives.len() {
            lines.extend(nots.iter().map(|&not| not.to_owned()));
        }
        lines.push(format!("{prefix}{directive}"));
    }
    lines
}
