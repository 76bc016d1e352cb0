//! What becomes of the directives that a test already has.
//!
//! New directives spell a function's code in full, which says all that old ones about its code
//! did. Two kinds say more:
//!
//! - A `-NOT` directive is carried over, into each gap between the new ones, if its pattern is
//!   nowhere in the function. If it is somewhere, only its neighbours tell whether that is allowed.
//! - A directive for a comment or a `.reg` line matches what new ones leave out.
//!
//! A function whose directives cannot be replaced without a loss keeps them all.

use super::{Run, directives::Section};
use crate::script;
use filecheck::{Checks, Options};
use regex::Regex;
use std::{collections::HashSet, ops::Range};

/// `None` is what comes before all functions.
type Owner = Option<String>;

/// An IR function's name, and the lines of its body.
pub(super) struct Definition<'a> {
    pub name: &'a str,
    pub body: Range<usize>,
}

pub(super) fn definitions<'a>(lines: &[&'a str]) -> Vec<Definition<'a>> {
    let starts = lines.iter().enumerate().filter(|(_, it)| it.trim_start().starts_with("define "));
    let definition = |(index, line): (usize, &&'a str)| {
        let name = line.split_once('@').and_then(|(_, rest)| rest.split('(').next());
        let opens = index + lines[index..].iter().position(|it| it.contains('{')).unwrap_or(0);
        let closes =
            |line: &&str| line.split(';').next().is_some_and(|it| it.trim().ends_with('}'));
        let end = opens + lines[opens..].iter().position(closes).unwrap_or(0);
        Definition { name: name.unwrap_or_default().trim().trim_matches('"'), body: opens..end + 1 }
    };
    starts.map(definition).collect()
}

struct Directive<'a> {
    line: usize,
    /// Where its comment starts in the line.
    start: usize,
    prefix: &'a str,
    suffix: &'a str,
    /// From after the suffix: `{LITERAL}: text` or `: text`.
    rest: &'a str,
    owner: Owner,
}

impl Directive<'_> {
    fn is_about(&self, function: &Owner, has_labels: bool) -> bool {
        self.owner == *function || self.owner.is_none() && !has_labels
    }

    fn pattern(&self) -> &str {
        self.rest.split_once(':').map_or("", |(_, pattern)| pattern.trim())
    }

    /// Whether its pattern is in `text`. `None` if it means nothing alone, as it uses a variable.
    fn is_in(&self, text: &str, run: &Run) -> Option<bool> {
        let options = Options {
            defines: run.options.defines.clone(),
            ignore_case: run.options.ignore_case,
            allow_empty: true,
            ..Options::default()
        };
        let holds = |suffix| {
            let checks =
                Checks::parse(format!("CHECK{suffix}{}\n", self.rest).as_bytes(), &options);
            checks.is_ok_and(|checks| checks.run(text.as_bytes()).is_ok())
        };
        let (is_present, is_absent) = (holds(""), holds("-NOT"));
        (is_present != is_absent).then_some(is_present)
    }
}

/// A test, taken apart.
pub(super) struct Written<'a> {
    lines: Vec<&'a str>,
    directives: Vec<Directive<'a>>,
    /// The functions whose directives stay as they are.
    untouched: HashSet<Owner>,
    /// Without labels, a directive before all functions may be about any of them.
    has_labels: bool,
}

impl<'a> Written<'a> {
    /// `outputs` has the sections of each run.
    pub(super) fn new(text: &'a str, runs: &[Run], outputs: &[Vec<Section>]) -> Self {
        let lines: Vec<&str> = text.lines().collect();
        let mut directives = find(&lines, runs);
        let uses = |directive: &Directive<'_>| {
            let pairs = runs.iter().zip(outputs);
            Vec::from_iter(pairs.filter(|(run, _)| run.prefixes().contains(&directive.prefix)))
        };
        let labelled = |label: &Directive<'_>, taken: &[Owner]| {
            let (run, sections) = *uses(label).first()?;
            let fits = |section: &&Section| label.is_in(&section.heading, run) == Some(true);
            let found = sections.iter().filter(fits).map(|section| &section.function);
            found.clone().find(|it| !taken.contains(it)).or(found.clone().next())?.clone()
        };
        assign_owners(&mut directives, &definitions(&lines), labelled);
        let has_labels = directives.iter().any(|it| it.suffix == "-LABEL");
        let says_more = |directive: &&Directive<'_>| match directive.suffix {
            "-NOT" => uses(directive).into_iter().any(|(run, sections)| {
                let is_covered = |it: &&Section| directive.is_about(&it.function, has_labels);
                let code: String = sections.iter().filter(is_covered).map(|it| &*it.code).collect();
                code.is_empty() && directive.owner.is_some()
                    || directive.is_in(&code, run) != Some(false)
            }),
            // LLVM's own scripts write such lines, each right after another.
            "-NEXT" | "-SAME" | "-EMPTY" => false,
            _ => ["//", ".reg"].iter().any(|start| directive.pattern().starts_with(start)),
        };
        let untouched = directives.iter().filter(says_more).map(|it| it.owner.clone()).collect();
        Self { lines, directives, untouched, has_labels }
    }

    pub(super) fn is_untouched(&self, function: &Owner) -> bool {
        self.untouched.contains(function) || !self.has_labels && self.untouched.contains(&None)
    }

    fn stays(&self, directive: &Directive<'_>) -> bool {
        self.is_untouched(&directive.owner)
            || directive.suffix == "-NOT" && directive.owner.is_none()
    }

    /// The prefixes of the directives that will still be there.
    pub(super) fn lasting_prefixes(&self) -> impl Iterator<Item = &str> {
        self.directives.iter().filter(|it| self.stays(it)).map(|it| it.prefix)
    }

    /// The lines, without the directives that are replaced or move.
    pub(super) fn kept_lines(&self) -> Vec<&'a str> {
        let mut lines: Vec<_> = self.lines.iter().copied().map(Some).collect();
        for directive in self.directives.iter().filter(|it| !self.stays(it)) {
            let code = self.lines[directive.line][..directive.start].trim_end();
            lines[directive.line] = Some(code).filter(|code| !code.is_empty());
        }
        lines.into_iter().flatten().collect()
    }

    /// The `-NOT` directives that a function's new ones must take in, each with its prefix.
    pub(super) fn forbidden(&self, function: &Owner) -> Vec<(&str, String)> {
        let mut found = Vec::new();
        for it in self.directives.iter().filter(|it| it.suffix == "-NOT" && function.is_some()) {
            let directive = (it.prefix, format!("{}-NOT{}", it.prefix, it.rest.trim_end()));
            if it.is_about(function, self.has_labels) && !found.contains(&directive) {
                found.push(directive);
            }
        }
        found
    }
}

/// The directives of the runs' prefixes.
fn find<'a>(lines: &[&'a str], runs: &[Run]) -> Vec<Directive<'a>> {
    let prefixes: Vec<String> = runs.iter().flat_map(Run::prefixes).map(regex::escape).collect();
    let suffix = r"(-(?:NEXT|SAME|EMPTY|NOT|DAG|LABEL|COUNT-[0-9]+)|)((?:\{LITERAL\})?:.*)";
    let Ok(regex) = Regex::new(&format!(r"(?:^|;+|//+|#+)\s*({}){suffix}", prefixes.join("|")))
    else {
        return Vec::new();
    };
    let directive = |(line, text): (usize, &&'a str)| {
        let found = regex.captures(text)?;
        let (start, (_, [prefix, suffix, rest])) = (found.get(0)?.start(), found.extract());
        let directive = Directive { line, start, prefix, suffix, rest, owner: None };
        (!script::has_keyword(&text[..start])).then_some(directive)
    };
    lines.iter().enumerate().filter_map(directive).collect()
}

/// A directive is about the function of the label before it, until a function's body has ended.
/// With no such label it is about the function that it stands in or, if it matches, before.
fn assign_owners(
    directives: &mut [Directive<'_>],
    definitions: &[Definition<'_>],
    labelled: impl Fn(&Directive<'_>, &[Owner]) -> Owner,
) {
    let (mut owner, mut label_at) = (None, None);
    let mut labels: Vec<(&str, Owner)> = Vec::new();
    for directive in directives {
        let ended = definitions.partition_point(|it| it.body.end <= directive.line);
        let near = definitions.get(ended);
        let is_inside = near.is_some_and(|it| it.body.contains(&directive.line));
        let by_place = near.map(|it| it.name.to_owned());
        if directive.suffix == "-LABEL" {
            let own = labels.iter().filter(|(prefix, _)| *prefix == directive.prefix);
            let taken: Vec<Owner> = own.map(|(_, function)| function.clone()).collect();
            (owner, label_at) = (labelled(directive, &taken).or(by_place), Some(ended));
            labels.push((directive.prefix, owner.clone()));
        } else if label_at != Some(ended) && (is_inside || ended > 0 && directive.suffix != "-NOT")
        {
            owner = by_place.or(owner);
        }
        directive.owner.clone_from(&owner);
    }
}
