//! A branch whose two ways only compute, and then meet. Running both in place, each for its own
//! lanes, spares the host a branch that it cannot predict.

use super::vector::{Stop, chain};
use crate::{
    code::{Op, Reg},
    row::{Idle, Row, truth},
};
use std::{hint::black_box, ops::Range, slice::Iter};

/// For this many operations, finding that no lane needs them costs more than running them.
const SHORT_ARM: usize = 3;

/// A fork is charged for all operations up to its join, whichever run. They must fit one [`chain`].
const LONGEST_SPAN: u8 = 24;

type Run = fn(&Fork, Iter<'_, Op>, &mut [Row], &Idle) -> Stop;

/// Its positions count from the operation after it.
pub(crate) struct Fork {
    run: Run,
    predicate: Reg,
    /// The vector operations for where the predicate holds, and for where it does not.
    arms: [Range<u8>; 2],
    join: u8,
    is_short: bool,
}

impl Fork {
    /// The arms end by `join`. `None` if that is too far.
    pub(crate) fn new(predicate: Reg, arms: [Range<u32>; 2], join: u32) -> Option<Self> {
        let join = u8::try_from(join).ok().filter(|&join| join <= LONGEST_SPAN)?;
        let is_short = arms.iter().all(|arm| arm.len() <= SHORT_ARM);
        let arms = arms.map(|arm| arm.start as u8..arm.end as u8);
        Some(Self { run: implement(), predicate, arms, join, is_short })
    }

    /// As a plain branch, given the position after it: the predicate and the two targets.
    pub(crate) fn branch(&self, after: u32) -> (Reg, u32, u32) {
        let target = |arm: usize| after + u32::from(self.arms[arm].start);
        (self.predicate, target(0), target(1))
    }

    /// Runs both arms and chains on from the join. If `rest` ends before that, it does nothing.
    #[inline(always)]
    pub(super) fn run(&self, rest: Iter<'_, Op>, rows: &mut [Row], idle: &Idle) -> Stop {
        (self.run)(self, rest, rows, idle)
    }
}

/// An arm may be empty.
#[inline(always)]
fn run_arm(fork: &Fork, index: usize, rest: &[Op], rows: &mut [Row], idle: &Idle) {
    let Range { start, end } = fork.arms[index];
    if let Some([Op::Vector(first), others @ ..]) = rest.get(start.into()..end.into()) {
        first.run(others.iter(), rows, idle);
    }
}

#[inline(always)]
fn run(fork: &Fork, rest: Iter<'_, Op>, rows: &mut [Row], idle: &Idle) -> Stop {
    let rest = rest.as_slice();
    let Some(joined) = rest.get(fork.join.into()..) else {
        return Stop { left: rest.len() + 1, ballot: 0 };
    };
    let predicate = &rows[fork.predicate as usize];
    // In a converged warp the outcome is predictable: either the same in all lanes, or not.
    if !idle.are_spared || !fork.is_short {
        let active = if idle.are_spared { !idle.lanes.signs() } else { u32::MAX };
        let taken = predicate.signs() & active;
        if taken == 0 || taken == active {
            run_arm(fork, usize::from(taken == 0), rest, rows, idle);
            return chain(joined.iter(), rows, idle);
        }
    }
    // Keeps the compiler from piecing rows together from the loads for `signs`.
    let (predicate, spared) = (*black_box(predicate), *black_box(&idle.lanes));
    let holds = |lane: usize| truth((predicate.0[lane] as i32) < 0);
    let idle_in_yes = Idle::spared(Row::from_lanes(|lane| spared.0[lane] | !holds(lane)));
    let idle_in_no = Idle::spared(Row::from_lanes(|lane| spared.0[lane] | holds(lane)));
    run_arm(fork, 0, rest, rows, &idle_in_yes);
    run_arm(fork, 1, rest, rows, &idle_in_no);
    chain(joined.iter(), rows, idle)
}

fn implement() -> Run {
    #[cfg(target_arch = "x86_64")]
    if super::has_avx2() {
        #[target_feature(enable = "avx2")]
        fn with_avx2() -> Run {
            #[target_feature(enable = "avx2")]
            fn compiled(fork: &Fork, rest: Iter<'_, Op>, rows: &mut [Row], idle: &Idle) -> Stop {
                run(fork, rest, rows, idle)
            }
            compiled
        }
        // SAFETY: the processor has the feature.
        return unsafe { with_avx2() };
    }
    run
}
