//! A tighter inner loop, for a whole warp that computes, loads words and branches as one.

use super::{
    frame::Frame,
    vector::Pace,
    view::View,
    word_load::{Admission, Loader},
};
use crate::{alu, code::Op, row::Idle};
use multiversion::multiversion;

/// Runs from a load until the turn is over, or up to an operation that it leaves to the general
/// loop. Gives that position.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
pub(super) fn run<A: Admission>(
    frame: &mut Frame,
    view: &View,
    pace: &mut Pace,
    admission: &mut A,
    start: u32,
) -> u32 {
    let (ops, mut pc, mut loader) = (&frame.code.ops[..], start as usize, Loader::new(*view));
    loop {
        while let Op::WordLoad(load) = &ops[pc] {
            let Some(is_visible) = loader.load(frame, (load, pc as u32), admission) else {
                return pc as u32;
            };
            pc += 1;
            if pace.count_access(is_visible) {
                return pc as u32;
            }
        }
        let (count, ballot) = alu::run(&ops[pc..], &mut frame.rows, &Idle::NONE);
        (pc, pace.work) = (pc + count, pace.work + count as u64);
        if let Op::BranchOnBallot { yes, no } = ops[pc] {
            if !matches!(ballot, 0 | u32::MAX) || pace.work + 1 >= pace.pause_at {
                // The general loop makes the comparison again, for its ballot.
                pace.work -= 1;
                return pc as u32 - 1;
            }
            (pc, pace.work) = (if ballot == 0 { no } else { yes } as usize, pace.work + 1);
        } else if count == 0 {
            return pc as u32;
        }
    }
}
