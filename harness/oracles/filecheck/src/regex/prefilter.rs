//! Skips the parts of a haystack where no match can start.

use super::bracket::ByteSet;
use super::program::{Instruction, Program};
use crate::needle::Needle;

#[derive(Clone, Debug)]
pub(super) struct Prefilter {
    /// The bytes that a match can start with; all of them if it can be empty.
    first_bytes: ByteSet,
    /// The longest string that every match contains, and how far before it the match can start.
    required: Option<(Needle, Lead)>,
}

#[derive(Clone, Copy, Debug)]
enum Lead {
    Bytes(usize),
    SameLine,
    Unbounded,
}

impl Prefilter {
    pub(super) fn new(program: &Program, ignore_case: bool) -> Prefilter {
        let required =
            longest_literal(program).map(|(text, lead)| (Needle::new(&text, ignore_case), lead));
        Prefilter { first_bytes: first_bytes(program), required }
    }

    pub(super) fn scan<'a>(&'a self, haystack: &'a [u8]) -> Candidates<'a> {
        Candidates { prefilter: self, haystack, next_required: None }
    }
}

pub(super) struct Candidates<'a> {
    prefilter: &'a Prefilter,
    haystack: &'a [u8],
    /// Remembered so that no stretch is searched twice.
    next_required: Option<usize>,
}

impl Candidates<'_> {
    pub(super) fn may_start_at(&self, at: usize) -> bool {
        self.haystack.get(at).is_none_or(|&byte| self.prefilter.first_bytes.contains(byte))
    }

    /// The first position from `from` on where a match may start. `from` must not decrease between calls.
    pub(super) fn next(&mut self, mut from: usize) -> Option<usize> {
        let rest = self.haystack.get(from..)?;
        if let Some((needle, lead)) = &self.prefilter.required
            && self.next_required.is_none_or(|found| found < from)
        {
            let distance = needle.find(rest)?;
            self.next_required = Some(from + distance);
            from += match lead {
                Lead::Bytes(lead) => distance.saturating_sub(*lead),
                Lead::SameLine => {
                    memchr::memrchr(b'\n', &rest[..distance]).map_or(0, |newline| newline + 1)
                }
                Lead::Unbounded => 0,
            };
        }
        (from..=self.haystack.len()).find(|&at| self.may_start_at(at))
    }
}

fn longest_literal(program: &Program) -> Option<(Vec<u8>, Lead)> {
    let (mut best, mut best_lead) = (Vec::new(), Lead::Bytes(0));
    let (mut run, mut run_lead) = (Vec::new(), Lead::Bytes(0));
    let mut lead = Lead::Bytes(0);
    let mut choices = program.choices.iter().peekable();
    for (pc, instruction) in program.code.iter().enumerate() {
        while choices.next_if(|choice| choice.end <= pc).is_some() {}
        let in_choice = choices.peek().is_some_and(|choice| choice.contains(&pc));
        match instruction {
            Instruction::Save(_) | Instruction::Assert(_) if !in_choice => continue,
            Instruction::Byte(byte, _) if !in_choice => {
                if run.is_empty() {
                    run_lead = lead;
                }
                run.push(*byte);
            }
            _ => {
                if run.len() > best.len() {
                    (best, best_lead) = (std::mem::take(&mut run), run_lead);
                }
                run.clear();
            }
        }
        lead = match lead {
            _ if instruction.consumes(b'\n') => Lead::Unbounded,
            Lead::Bytes(_) if in_choice => Lead::SameLine,
            Lead::Bytes(count) => Lead::Bytes(count + 1),
            other => other,
        };
    }
    if run.len() > best.len() {
        (best, best_lead) = (run, run_lead);
    }
    (!best.is_empty()).then_some((best, best_lead))
}

fn first_bytes(program: &Program) -> ByteSet {
    let reached = program.reached_at_once(true);
    let mut bytes = ByteSet::default();
    for (instruction, _) in program.code.iter().zip(&reached).filter(|(_, reached)| **reached) {
        match instruction {
            Instruction::Byte(one, other) => {
                [one, other].into_iter().for_each(|&byte| bytes.insert(byte))
            }
            Instruction::Set(set) => bytes.add(set),
            _ => {}
        }
    }
    if reached[program.code.len()] { ByteSet::ALL } else { bytes }
}
