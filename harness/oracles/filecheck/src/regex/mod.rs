//! POSIX extended regular expressions over bytes, as FileCheck reads them.
//!
//! The match is the leftmost and then the longest. Within it each element, from the left, takes as much as still
//! lets the rest match. `.` and `[^…]` do not match a newline; `^` and `$` match at every line and at both ends of
//! the haystack. `\1` to `\9` refer back to a group.
//!
//! The `regex` crate has neither these submatch rules nor back-references, and most patterns here are built from
//! variables and used once, so what counts is the time to compile: this compiles in one pass, to a plain NFA.
//! Matching is linear in the haystack unless there are back-references.

mod backtrack;
mod bracket;
mod parse;
mod prefilter;
mod program;
mod simulate;

use crate::cursor::Cursor;
use crate::error::Parsed;
use prefilter::Prefilter;
use program::Program;
use simulate::Simulation;
use std::ops::Range;

#[derive(Clone, Debug)]
pub(crate) struct Regex {
    program: Program,
    prefilter: Prefilter,
}

pub(crate) struct Match {
    pub range: Range<usize>,
    /// Where group `n` starts and ends, at `2 * n` and `2 * n + 1`.
    slots: Vec<usize>,
}

impl Match {
    /// The extent of a group that is inside no repetition or alternative.
    pub(crate) fn group(&self, number: usize) -> Range<usize> {
        self.slots[2 * number]..self.slots[2 * number + 1]
    }
}

/// Checks the syntax of `source`, and counts its groups.
pub(crate) fn validate(source: Cursor) -> Parsed<usize> {
    Ok(parse::parse(source, false)?.groups)
}

/// Appends a regex that matches exactly `text`.
pub(crate) fn escape(text: &[u8], regex: &mut Vec<u8>) {
    for &byte in text {
        if matches!(byte, b'('..=b'+' | b'['..=b'^' | b'{'..=b'}' | b'$' | b'.' | b'?') {
            regex.push(b'\\');
        }
        regex.push(byte);
    }
}

impl Regex {
    pub(crate) fn new(source: &[u8], ignore_case: bool) -> Parsed<Regex> {
        let syntax = parse::parse(Cursor::new(source), ignore_case)?;
        let program = Program::compile(&syntax, ignore_case);
        let prefilter = Prefilter::new(&program, ignore_case);
        Ok(Regex { program, prefilter })
    }

    /// Finds the first match. Its groups are worked out only if `with_groups`.
    pub(crate) fn find(&self, haystack: &[u8], with_groups: bool) -> Option<Match> {
        let mut simulation = Simulation::new(&self.program, haystack);
        let mut candidates = self.prefilter.scan(haystack);
        let mut range = simulation.search(0, &mut candidates)?;
        if !self.program.refers_back {
            let slots = if with_groups { simulation.groups(range.clone()) } else { Vec::new() };
            return Some(Match { range, slots });
        }
        // The NFA takes a back-reference for anything its group could match, so it only proposes.
        loop {
            let ends = simulation.ends(0..self.program.code.len(), range.clone());
            if let Some(found) = backtrack::longest(&self.program, haystack, range.start, &ends) {
                return Some(found);
            }
            range = simulation.search(range.start + 1, &mut candidates)?;
        }
    }
}
