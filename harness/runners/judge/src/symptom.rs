//! Works out the symptom of each failure of a case, by which a later run can tell it from another.
//!
//! A symptom holds all that the oracles can say of a failure and that a harmless change of the PTX
//! leaves alone. So it has no line, register or path, and no value that depends on the schedule.

use crate::failure::Failure;
use interp::WrongBytes;
use schema::{Kind, Symptom};

/// Runs in a row that must change nothing, at first and once some value has been seen to vary. A
/// bit that is left to chance is the same in all of the latter once in 65,000 times.
const CALM_RUNS: [u32; 2] = [3, 16];

/// One for each failure. The topic is left out, as a file's is a path with many spellings.
pub(crate) fn of_all(failures: &[Failure]) -> Vec<Symptom> {
    let parts = |failure: &Failure| {
        let cause = (failure.kind() != Kind::WrongValue).then(|| failure.signature(""));
        let particulars = failure.particulars.iter().cloned();
        [failure.kind().to_string()].into_iter().chain(cause).chain(particulars).collect::<Vec<_>>()
    };
    // Whether a wrong result shows as a value or as a fault can depend on the inputs.
    let of_execution = failures.iter().filter(|it| it.kind().is_of_execution());
    let of_execution = Symptom::of(of_execution.flat_map(parts));
    let symptom = |it: &Failure| match it.kind().is_of_execution() {
        true => of_execution,
        false => Symptom::of(parts(it)),
    };
    failures.iter().map(symptom).collect()
}

/// The bytes that are wrong in the same way however the launch is scheduled. `again` runs it with
/// a seed.
pub(crate) fn steady(
    mut wrong: WrongBytes,
    again: impl Fn(u64) -> Option<WrongBytes>,
) -> WrongBytes {
    let mut runs_left = CALM_RUNS[0];
    for seed in 0.. {
        let has_shrunk = again(seed).is_some_and(|other| wrong.intersect(&other));
        runs_left = if has_shrunk { CALM_RUNS[1] } else { runs_left - 1 };
        if runs_left == 0 {
            break;
        }
    }
    wrong
}

/// What the wrong bytes of one launch add to a symptom.
pub(crate) fn of_values(launch: usize, wrong: &WrongBytes) -> String {
    let encoded = |(arg, offset, bits): (usize, usize, u8)| {
        ((arg as u64) << 48 | (offset as u64) << 8 | u64::from(bits)).to_le_bytes()
    };
    format!("launch {launch}: {}", Symptom::of(wrong.iter().map(encoded)))
}
