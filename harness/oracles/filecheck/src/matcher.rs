//! Matches the directives against an input, and records what happened.

use crate::checks::{Checks, Directive, Step};
use crate::directive::Kind;
use crate::variables::{Unresolved, Values};
use std::ops::Range;

/// Which events are recorded.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verbosity {
    #[default]
    Failures,
    Matches,
    Everything,
}

pub(crate) enum SearchResult {
    Matched(Range<usize>),
    /// A `-NOT` pattern did not occur.
    Absent,
    /// A `-DAG` match was dropped because an earlier one of its group has the same text.
    Overlapping(Range<usize>),
    /// There was no further match after `found` of them.
    Missing {
        found: u32,
    },
    /// The match is `line_breaks` after the previous one, which is too many or too few.
    WrongLine {
        range: Range<usize>,
        line_breaks: usize,
    },
    /// A `-NOT` pattern occurred.
    Forbidden(Range<usize>),
    Unresolved(Unresolved),
}

impl SearchResult {
    fn verbosity(&self) -> Verbosity {
        match self {
            SearchResult::Matched(_) => Verbosity::Matches,
            SearchResult::Absent | SearchResult::Overlapping(_) => Verbosity::Everything,
            _ => Verbosity::Failures,
        }
    }

    pub(crate) fn is_failure(&self) -> bool {
        self.verbosity() == Verbosity::Failures
    }

    /// The text that the pattern matched.
    pub(crate) fn found(&self) -> Option<Range<usize>> {
        match self {
            SearchResult::Matched(range)
            | SearchResult::Overlapping(range)
            | SearchResult::Forbidden(range)
            | SearchResult::WrongLine { range, .. } => Some(range.clone()),
            SearchResult::Absent | SearchResult::Missing { .. } | SearchResult::Unresolved(_) => {
                None
            }
        }
    }
}

/// One search for the pattern of one directive.
pub(crate) struct Event<'a> {
    pub directive: &'a Directive,
    pub searched: Range<usize>,
    pub result: SearchResult,
    pub substitutions: Vec<(String, Vec<u8>)>,
    /// The fixed text of the pattern, with the substitutions in it.
    pub example: Vec<u8>,
}

/// The input satisfies the checks if none of the events is a failure.
pub(crate) fn run<'a>(checks: &'a Checks, input: &[u8], verbosity: Verbosity) -> Vec<Event<'a>> {
    let mut matcher = Matcher {
        checks,
        input,
        verbosity,
        values: checks.initial_values.clone(),
        events: Vec::new(),
    };
    matcher.blocks();
    matcher.events
}

/// Methods return None once they have recorded a failure.
struct Matcher<'a, 'i> {
    checks: &'a Checks,
    input: &'i [u8],
    verbosity: Verbosity,
    values: Values,
    events: Vec<Event<'a>>,
}

fn label(step: &Step) -> Option<&Directive> {
    step.anchor.as_ref().filter(|anchor| anchor.kind == Kind::Label)
}

impl<'a> Matcher<'a, '_> {
    /// Each label ends a block of the input. A failure ends its own block only, unless it is a label's.
    fn blocks(&mut self) -> Option<()> {
        let mut start = 0;
        for (index, block) in
            self.checks.steps.split_inclusive(|step| label(step).is_some()).enumerate()
        {
            let end = match block.last().and_then(label) {
                Some(label) => self.require(label, start..self.input.len(), 0)?.end,
                None => self.input.len(),
            };
            if index > 0 && self.checks.options.enable_var_scope {
                self.values.forget_locals();
            }
            block.iter().try_fold(start, |at, step| self.step(step, at..end));
            start = end;
        }
        Some(())
    }

    /// Returns where the step's match ends.
    fn step(&mut self, step: &'a Step, region: Range<usize>) -> Option<usize> {
        let mut nots: Vec<&Directive> = self.checks.implicit_nots.iter().collect();
        let mut at = region.start;
        for group in step.unordered.chunk_by(|one, other| one.kind == other.kind) {
            if group[0].kind == Kind::Not {
                nots.extend(group);
            } else {
                let covered = self.dag_group(group, at..region.end)?;
                self.forbid(&std::mem::take(&mut nots), at..covered.start)?;
                at = covered.end;
            }
        }
        let covered = match &step.anchor {
            Some(anchor) => self.ordered(anchor, at..region.end)?,
            None => region.end..region.end,
        };
        // Only now, because a `-NOT` sees the variables that the match after it defines.
        self.forbid(&nots, at..covered.start)?;
        Some(covered.end)
    }

    /// Returns the stretch from the start of the first match to the end of the last.
    fn ordered(&mut self, directive: &'a Directive, region: Range<usize>) -> Option<Range<usize>> {
        let mut range = self.require(directive, region.clone(), 0)?;
        // The pattern of `-EMPTY` starts with the newline that ends the line before.
        range.start += usize::from(directive.kind == Kind::Empty);
        let wanted_breaks = match directive.kind {
            Kind::Same => Some(0),
            Kind::Next | Kind::Empty => Some(1),
            _ => None,
        };
        if let Some(wanted) = wanted_breaks {
            let line_breaks = count_line_breaks(&self.input[region.start..range.start]);
            if line_breaks != wanted {
                self.record(directive, region, SearchResult::WrongLine { range, line_breaks });
                return None;
            }
        }
        self.record(directive, region.clone(), SearchResult::Matched(range.clone()));
        if let Kind::Count(count) = directive.kind {
            for found in 1..count {
                let rest = range.end..region.end;
                let next = self.require(directive, rest.clone(), found)?;
                let has_moved = std::mem::replace(&mut range.end, next.end) != next.end;
                self.record(directive, rest, SearchResult::Matched(next));
                // A pattern that matches nothing here does so however often it is asked.
                if !has_moved {
                    break;
                }
            }
        }
        Some(range)
    }

    /// Returns the stretch that the group's matches span.
    fn dag_group(&mut self, group: &'a [Directive], region: Range<usize>) -> Option<Range<usize>> {
        // Sorted and disjoint, unless overlaps are allowed.
        let mut taken: Vec<Range<usize>> = Vec::new();
        for directive in group {
            let (mut rest, mut index) = (region.clone(), 0);
            loop {
                let range = self.require(directive, rest.clone(), 0)?;
                if self.checks.options.allow_dag_overlap {
                    index = taken.len();
                } else {
                    index += taken[index..].partition_point(|earlier| earlier.end <= range.start);
                }
                let Some(earlier) = taken.get(index).filter(|earlier| earlier.start < range.end)
                else {
                    taken.insert(index, range.clone());
                    self.record(directive, rest, SearchResult::Matched(range));
                    break;
                };
                self.record(directive, rest, SearchResult::Overlapping(range));
                (rest, index) = (earlier.end..region.end, index + 1);
            }
        }
        taken.into_iter().reduce(|one, other| one.start.min(other.start)..one.end.max(other.end))
    }

    /// Tries every one of `nots`, so that all that occur are reported.
    fn forbid(&mut self, nots: &[&'a Directive], region: Range<usize>) -> Option<()> {
        let mut all_absent = true;
        for directive in nots {
            let result = match self.find(directive, region.clone()) {
                Ok(None) => SearchResult::Absent,
                Ok(Some(range)) => SearchResult::Forbidden(range),
                Err(why) => SearchResult::Unresolved(why),
            };
            all_absent &= !result.is_failure();
            self.record(directive, region.clone(), result);
        }
        all_absent.then_some(())
    }

    fn require(
        &mut self,
        directive: &'a Directive,
        region: Range<usize>,
        found: u32,
    ) -> Option<Range<usize>> {
        let result = match self.find(directive, region.clone()) {
            Ok(Some(range)) => return Some(range),
            Ok(None) => SearchResult::Missing { found },
            Err(why) => SearchResult::Unresolved(why),
        };
        self.record(directive, region, result);
        None
    }

    fn find(
        &mut self,
        directive: &Directive,
        region: Range<usize>,
    ) -> Result<Option<Range<usize>>, Unresolved> {
        let found = directive.pattern.find(&self.input[region.clone()], &mut self.values)?;
        Ok(found.map(|range| region.start + range.start..region.start + range.end))
    }

    fn record(&mut self, directive: &'a Directive, searched: Range<usize>, result: SearchResult) {
        if result.verbosity() <= self.verbosity {
            let substitutions = directive.pattern.substitutions(&self.values);
            let example = directive.pattern.example(&self.values);
            self.events.push(Event { directive, searched, result, substitutions, example });
        }
    }
}

/// A carriage return is a line break too, but together with a newline it makes only one.
fn count_line_breaks(mut text: &[u8]) -> usize {
    let mut count = 0;
    while let Some(at) = memchr::memchr2(b'\n', b'\r', text) {
        let len = if matches!(text[at..], [b'\r', b'\n', ..] | [b'\n', b'\r', ..]) { 2 } else { 1 };
        text = &text[at + len..];
        count += 1;
    }
    count
}
