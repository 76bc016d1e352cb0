//! Who is at fault when the simulator and a GPU have both run a case.

use super::values::Agreement;
use schema::{Blame, Kind};

/// What the GPU's launches of one case amount to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    Right,
    Wrong,
    /// They did not run, could not be compared, or may give any value on hardware.
    Silent,
}

impl Answer {
    pub(super) fn of(agreements: &[Agreement]) -> Self {
        let any = |test: fn(&Agreement) -> bool| agreements.iter().any(test);
        if any(|it| matches!(it, Agreement::Differs(_))) {
            Self::Wrong
        } else if any(|it| matches!(it, Agreement::Undecided(_))) {
            Self::Silent
        } else if any(|it| matches!(it, Agreement::Agrees)) {
            Self::Right
        } else {
            Self::Silent
        }
    }
}

/// The interpreter is the yardstick. `simulator` is `None` if it did not judge the case, and
/// otherwise how it found it wrong, if it did. The others are the GPU's.
pub(super) fn assign_blame(
    simulator: Option<Option<Kind>>,
    at_default: Answer,
    at_level_0: Answer,
) -> (Blame, &'static str) {
    use Answer::{Right, Silent, Wrong};
    match (simulator, at_default, at_level_0) {
        (Some(Some(_)), Wrong, _) | (Some(Some(_)), _, Wrong) => {
            (Blame::Compiler, "The simulator and the GPU both differ from the interpreter.")
        }
        (_, Silent, _) | (_, _, Silent) => {
            (Blame::Undecided, "The GPU gave no result that could settle who is wrong.")
        }
        (Some(Some(Kind::WrongValue)), Right, Right) => (
            Blame::Simulator,
            "The GPU agrees with the interpreter, also at JIT level 0. Either the simulator is wrong, \
             or the PTX relies on something that this card does and PTX does not promise.",
        ),
        (Some(Some(_)), Right, Right) => (
            Blame::Undecided,
            "The GPU agrees with the interpreter, but hardware can survive what PTX leaves undefined.",
        ),
        (_, _, Right) => (Blame::Ptxas, "The GPU's result is right at JIT level 0."),
        (Some(None), _, Wrong) => (
            Blame::Simulator,
            "The GPU differs from the interpreter, also at JIT level 0, and the simulator missed it.",
        ),
        (None, _, Wrong) => {
            (Blame::Compiler, "The GPU differs from the interpreter, also at JIT level 0.")
        }
    }
}

/// For a result that is wrong only where ptxas may fuse. `simulator` is as for [`assign_blame`].
pub(super) fn blame_for_fusion(simulator: Option<Option<Kind>>) -> (Blame, &'static str) {
    match simulator {
        Some(None) => (
            Blame::Undecided,
            "The GPU's result is right once each `mul` has `.rn`. Either the PTX permits a fusion \
             that the simulator does not make, or ptxas fuses wrongly.",
        ),
        _ => (
            Blame::Compiler,
            "The GPU's result is right once each `mul` has `.rn`, so the PTX permits a fusion that \
             the IR does not.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::{Answer::*, *};

    #[test]
    fn the_odd_one_out_is_blamed() {
        let (right, wrong, faulted) =
            (Some(None), Some(Some(Kind::WrongValue)), Some(Some(Kind::Fault)));
        for (simulator, at_default, at_level_0, blame) in [
            (wrong, Wrong, Wrong, Blame::Compiler),
            (faulted, Right, Wrong, Blame::Compiler),
            (None, Wrong, Wrong, Blame::Compiler),
            (right, Wrong, Right, Blame::Ptxas),
            (None, Wrong, Right, Blame::Ptxas),
            (right, Wrong, Wrong, Blame::Simulator),
            (wrong, Right, Right, Blame::Simulator),
            (faulted, Right, Right, Blame::Undecided),
            (wrong, Silent, Silent, Blame::Undecided),
            (right, Wrong, Silent, Blame::Undecided),
        ] {
            assert_eq!(assign_blame(simulator, at_default, at_level_0).0, blame);
        }
    }
}
