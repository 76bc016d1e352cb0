//! Explains why an input does not satisfy a directive.

use crate::checks::Directive;
use crate::directive::Kind;
use crate::matcher::{Event, SearchResult};
use crate::text::{Text, saturate};
use std::fmt;

/// How much input, and how much of the pattern, the search for the nearest miss looks at.
const NEAR_MISS_REACH: usize = 16 * 1024;
const NEAR_MISS_PATTERN: usize = 100;

/// A directive that the input does not satisfy. It displays as several lines, with excerpts of the input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// As it was written, from its prefix on.
    pub directive: String,
    /// Its line in the check file, from 1; 0 for an implicit `-NOT`.
    pub line: u32,
    /// What went wrong, in one line.
    pub message: String,
    /// The line of the input that is most to blame: the unwanted match, the nearest miss or the start of the search.
    pub input_line: u32,
    pub(crate) notes: Vec<String>,
}

impl Failure {
    pub(crate) fn empty_input(first: Option<&Directive>) -> Failure {
        Failure {
            directive: first.map(|directive| directive.text.clone()).unwrap_or_default(),
            line: first.map_or(0, |directive| directive.line),
            message: "the input is empty".to_owned(),
            input_line: 1,
            notes: Vec::new(),
        }
    }

    pub(crate) fn explain(event: &Event, input: &Text) -> Failure {
        let note = |what: &str, offset: usize| {
            let place = input.place(offset);
            format!(
                "{what} at input line {}, column {}:\n{}",
                place.line,
                place.column,
                input.excerpt(place)
            )
        };
        let mut notes: Vec<String> = event
            .substitutions
            .iter()
            .map(|(spelling, value)| {
                format!("with {spelling} = {:?}", String::from_utf8_lossy(value))
            })
            .collect();
        notes.push(note("the search began", event.searched.start));
        let blamed = match &event.result {
            SearchResult::Missing { .. } => {
                if event.searched.end < input.folded.len() {
                    notes.push(format!(
                        "it ended with the label at input line {}",
                        input.place(event.searched.end).line
                    ));
                }
                nearest_miss(event, &input.folded).map(|offset| ("the nearest miss is", offset))
            }
            result => result.found().map(|range| ("the match is", range.start)),
        };
        notes.extend(blamed.map(|(what, offset)| note(what, offset)));
        Failure {
            directive: event.directive.text.clone(),
            line: event.directive.line,
            message: summary(event),
            input_line: saturate(
                input.place(blamed.map_or(event.searched.start, |(_, offset)| offset)).line,
            ),
            notes,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n    {}", self.message, self.directive)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}

impl std::error::Error for Failure {}

/// What happened, in one line.
pub(crate) fn summary(event: &Event) -> String {
    match (&event.result, event.directive.kind) {
        (SearchResult::Matched(_), _) => "matched".to_owned(),
        (SearchResult::Absent, _) => "absent, as it must be".to_owned(),
        (SearchResult::Overlapping(_), _) => "skipped: an earlier -DAG has this text".to_owned(),
        (SearchResult::Missing { found }, Kind::Count(count @ 2..)) => {
            format!("only {found} of {count} matches were found")
        }
        (SearchResult::Missing { .. }, _) => "no match was found".to_owned(),
        (SearchResult::WrongLine { line_breaks: 0, .. }, _) => {
            "the match is on the line of the previous match, not on the next".to_owned()
        }
        (SearchResult::WrongLine { .. }, Kind::Same) => {
            "the match is not on the line of the previous match".to_owned()
        }
        (SearchResult::WrongLine { line_breaks, .. }, _) => {
            format!("the match is {line_breaks} lines after the previous match, not on the next")
        }
        (SearchResult::Forbidden(_), _) => "forbidden text was found".to_owned(),
        (SearchResult::Unresolved(why), _) => why.to_string(),
    }
}

/// Where the searched text is the fewest edits from the pattern's fixed text, if at least half of that is there.
pub(crate) fn nearest_miss(event: &Event, input: &[u8]) -> Option<usize> {
    let example = &event.example[..event.example.len().min(NEAR_MISS_PATTERN)];
    let region =
        event.searched.start..event.searched.end.min(event.searched.start + NEAR_MISS_REACH);
    // For each prefix of the example: the fewest edits to a text that ends here, and where that text starts.
    let mut column: Vec<(usize, usize)> =
        (0..=example.len()).map(|edits| (edits, region.start)).collect();
    let mut best = (usize::MAX, 0);
    for at in region {
        let mut diagonal = std::mem::replace(&mut column[0], (0, at + 1));
        for (row, &wanted) in example.iter().enumerate() {
            let replaced = (diagonal.0 + usize::from(wanted != input[at]), diagonal.1);
            diagonal = column[row + 1];
            let skipped = diagonal.min(column[row]);
            column[row + 1] =
                if replaced.0 <= skipped.0 + 1 { replaced } else { (skipped.0 + 1, skipped.1) };
        }
        best = best.min(column[example.len()]);
    }
    (!example.is_empty() && best.0 <= example.len() / 2).then_some(best.1)
}
