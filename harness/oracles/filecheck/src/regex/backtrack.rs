//! Tries the paths through a program one by one, which back-references need.

use super::Match;
use super::program::{Instruction, Program};

const UNSET: usize = usize::MAX;

enum Undo {
    Resume { pc: usize, at: usize },
    Restore { slot: usize, value: usize },
}

/// The longest match from `start` to one of `ends`, which increase; of equals, the greediest.
pub(super) fn longest(
    program: &Program,
    haystack: &[u8],
    start: usize,
    ends: &[usize],
) -> Option<Match> {
    let bounds = start..*ends.last()?;
    let mut best: Option<Match> = None;
    let mut slots = vec![UNSET; program.slots];
    let mut trail = vec![Undo::Resume { pc: 0, at: bounds.start }];
    while let Some(undo) = trail.pop() {
        let (pc, at) = match undo {
            Undo::Resume { pc, at } => (pc, at),
            Undo::Restore { slot, value } => {
                slots[slot] = value;
                continue;
            }
        };
        let mut path =
            Path { program, haystack, limit: bounds.end, slots: &mut slots, trail: &mut trail };
        if let Some(end) = path.run(pc, at)
            && ends.binary_search(&end).is_ok()
            && best.as_ref().is_none_or(|best| end > best.range.end)
        {
            best = Some(Match { range: bounds.start..end, slots: slots.clone() });
            if end == bounds.end {
                break;
            }
        }
    }
    best
}

struct Path<'a> {
    program: &'a Program,
    haystack: &'a [u8],
    limit: usize,
    slots: &'a mut [usize],
    trail: &'a mut Vec<Undo>,
}

impl Path<'_> {
    /// Takes the preferred way at every fork and leaves the others on the trail. Returns where it matched up to.
    fn run(&mut self, mut pc: usize, mut at: usize) -> Option<usize> {
        while let Some(instruction) = self.program.code.get(pc) {
            pc += 1;
            match *instruction {
                Instruction::Byte(..) | Instruction::Set(_) => {
                    (at < self.limit && instruction.consumes(self.haystack[at])).then_some(())?;
                    at += 1;
                }
                Instruction::Assert(assertion) => {
                    assertion.holds(self.haystack, at).then_some(())?
                }
                Instruction::Save(slot) => {
                    let value = std::mem::replace(&mut self.slots[slot], at);
                    self.trail.push(Undo::Restore { slot, value });
                }
                Instruction::Fork(target) => self.trail.push(Undo::Resume { pc: target, at }),
                Instruction::Jump(target) => pc = target,
                // A round that consumed nothing is the last.
                Instruction::Again { slot, .. } if self.slots[slot] == at => {}
                Instruction::Again { body, .. } => {
                    self.trail.push(Undo::Resume { pc, at });
                    pc = body;
                }
                Instruction::BackReference { group, end } => {
                    let text =
                        self.haystack.get(self.slots[2 * group]..self.slots[2 * group + 1])?;
                    self.haystack[at..self.limit].starts_with(text).then_some(())?;
                    (pc, at) = (end, at + text.len());
                }
            }
        }
        Some(at)
    }
}
