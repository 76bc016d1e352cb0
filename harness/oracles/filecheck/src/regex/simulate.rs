//! Runs all paths through the NFA in step, so that time is linear in the haystack.

use super::parse::Assertion;
use super::prefilter::Candidates;
use super::program::{Instruction, Program};
use std::ops::Range;

/// A path that waits for a byte.
#[derive(Clone, Copy)]
struct Thread {
    pc: usize,
    /// Where in the haystack it started.
    origin: usize,
}

pub(super) struct Simulation<'a> {
    program: &'a Program,
    haystack: &'a [u8],
    at: usize,
    /// The instruction at which a path has succeeded.
    goal: usize,
    /// The origin of the first path that reached the goal at this position.
    arrived: Option<usize>,
    /// In order of preference: of two paths that meet, the earlier one goes on.
    threads: Vec<Thread>,
    previous: Vec<Thread>,
    /// For each instruction, the last step in which a path reached it, before and after a word edge.
    visited: Vec<[u64; 2]>,
    step: u64,
    pending: Vec<(usize, bool)>,
}

impl<'a> Simulation<'a> {
    pub(super) fn new(program: &'a Program, haystack: &'a [u8]) -> Self {
        Simulation {
            program,
            haystack,
            at: 0,
            goal: 0,
            arrived: None,
            threads: Vec::new(),
            previous: Vec::new(),
            visited: vec![[0; 2]; program.code.len() + 1],
            step: 0,
            pending: Vec::new(),
        }
    }

    /// The leftmost, longest match that starts at `from` or later.
    pub(super) fn search(
        &mut self,
        from: usize,
        candidates: &mut Candidates,
    ) -> Option<Range<usize>> {
        let mut best = None;
        self.restart(from, self.program.code.len());
        loop {
            if best.is_none() && self.arrived.is_none() {
                if self.threads.is_empty() {
                    self.restart(candidates.next(self.at)?, self.goal);
                }
                if candidates.may_start_at(self.at) {
                    self.follow(0, self.at);
                }
            }
            if let Some(start) = self.arrived {
                best = Some(start..self.at);
                self.threads.retain(|thread| thread.origin <= start);
            }
            if self.at == self.haystack.len() || (best.is_some() && self.threads.is_empty()) {
                return best;
            }
            if best.is_none() && self.forgets_its_paths() {
                self.threads.clear();
            }
            self.advance(None);
        }
    }

    fn forgets_its_paths(&self) -> bool {
        let Program { code, forgetful, .. } = self.program;
        let mut survivors =
            self.threads.iter().filter(|thread| code[thread.pc].consumes(self.haystack[self.at]));
        !forgetful.is_empty() && survivors.all(|thread| forgetful.binary_search(&thread.pc).is_ok())
    }

    /// The slots of a match: each choice in turn takes as much as still lets the rest end where the match does.
    pub(super) fn groups(&mut self, extent: Range<usize>) -> Vec<usize> {
        let program = self.program;
        let mut slots = vec![0; program.slots];
        let (mut pc, mut at) = (0, extent.start);
        let mut choices = program.choices.iter().peekable();
        while let Some(instruction) = program.code.get(pc) {
            if let Some(choice) = choices.next_if(|choice| choice.start == pc) {
                let ends = self.ends(choice.clone(), at..extent.end);
                (pc, at) =
                    (choice.end, self.last_start(choice.end, &ends, extent.end).unwrap_or(at));
                continue;
            }
            match instruction {
                Instruction::Save(slot) => slots[*slot] = at,
                Instruction::Byte(..) | Instruction::Set(_) => at += 1,
                _ => {}
            }
            pc += 1;
        }
        slots
    }

    /// Where `code` can end, in increasing order, if it starts at the start of `within`.
    pub(super) fn ends(&mut self, code: Range<usize>, within: Range<usize>) -> Vec<usize> {
        let mut ends = Vec::new();
        self.restart(within.start, code.end);
        self.follow(code.start, within.start);
        loop {
            ends.extend(self.arrived.map(|_| self.at));
            if self.at == within.end || self.threads.is_empty() {
                return ends;
            }
            self.advance(None);
        }
    }

    /// The last of `starts` from which the code from `pc` on matches up to `end`, given that one does.
    fn last_start(&mut self, pc: usize, starts: &[usize], end: usize) -> Option<usize> {
        let (&first, mut later) = starts.split_first()?;
        if later.is_empty() {
            return Some(first);
        }
        self.restart(first, self.program.code.len());
        self.follow(pc, first);
        while self.at < end {
            let starts_next = later.first() == Some(&(self.at + 1));
            later = &later[usize::from(starts_next)..];
            self.advance(starts_next.then_some(pc));
        }
        self.arrived
    }

    fn restart(&mut self, at: usize, goal: usize) {
        (self.at, self.goal, self.arrived) = (at, goal, None);
        self.step += 1;
        self.threads.clear();
    }

    /// Consumes a byte. `newcomer` starts a path after that byte, preferred to all the older ones.
    fn advance(&mut self, newcomer: Option<usize>) {
        let byte = self.haystack[self.at];
        std::mem::swap(&mut self.threads, &mut self.previous);
        self.restart(self.at + 1, self.goal);
        if let Some(pc) = newcomer {
            self.follow(pc, self.at);
        }
        for index in 0..self.previous.len() {
            let Thread { pc, origin } = self.previous[index];
            if self.program.code[pc].consumes(byte) {
                self.follow(pc + 1, origin);
            }
        }
    }

    /// Runs a path from `pc` until all its branches wait for a byte, arrive or die.
    ///
    /// In FileCheck a word edge is the last assertion at its position, so `[[:>:]]$` never matches.
    fn follow(&mut self, pc: usize, origin: usize) {
        let mut next = Some((pc, false));
        while let Some((pc, past_word_edge)) = next.take().or_else(|| self.pending.pop()) {
            let visited = &mut self.visited[pc][usize::from(past_word_edge)];
            if std::mem::replace(visited, self.step) == self.step {
                continue;
            }
            if pc == self.goal {
                self.arrived.get_or_insert(origin);
                continue;
            }
            match self.program.code[pc] {
                Instruction::Byte(..) | Instruction::Set(_) => {
                    self.threads.push(Thread { pc, origin })
                }
                Instruction::Assert(assertion) => {
                    let word_edge = matches!(assertion, Assertion::WordStart | Assertion::WordEnd);
                    if !past_word_edge && assertion.holds(self.haystack, self.at) {
                        next = Some((pc + 1, word_edge));
                    }
                }
                Instruction::Save(_) | Instruction::BackReference { .. } => {
                    next = Some((pc + 1, past_word_edge))
                }
                Instruction::Jump(target) => next = Some((target, past_word_edge)),
                Instruction::Fork(target) | Instruction::Again { body: target, .. } => {
                    self.pending.push((target, past_word_edge));
                    next = Some((pc + 1, past_word_edge));
                }
            }
        }
    }
}
