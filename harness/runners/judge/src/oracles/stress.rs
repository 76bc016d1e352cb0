//! Runs the witnesses of ordering findings on a GPU, many times, and counts what is seen.

use crate::devices::SharedGpu;
use gpu::Jit;
use memmodel::{
    litmus::Test,
    stress::{Counts, SeenState, Stress},
};
use schema::Report;
use std::time::Duration;

/// Launches, and copies of the test in each. The simulator shows no weak behaviour, and gets only
/// enough to exercise the path.
const ON_HARDWARE: (u32, u32) = (200, 8192);
const ON_SIMULATOR: (u32, u32) = (2, 64);

pub(crate) fn observe(report: &mut Report, device: &SharedGpu, timeout: Duration) {
    for finding in &mut report.findings {
        let Some(witness) = &mut finding.evidence.witness else { continue };
        let label = device.label();
        let outcomes = match run(&witness.litmus, device, timeout) {
            Ok(outcomes) => outcomes,
            Err(why) => {
                witness.observed = Some(format!("not run on {label}: {why}"));
                continue;
            }
        };
        let total: u64 = outcomes.iter().map(|outcome| outcome.count).sum();
        let seen: u64 = outcomes.iter().filter(|it| it.is_sought).map(|it| it.count).sum();
        let caveat = if seen == 0 { ", which proves nothing" } else { "" };
        let mut text = format!("{label} showed this outcome in {seen} of {total} runs{caveat}.");
        for SeenState { state, count, .. } in outcomes.iter().filter(|outcome| !outcome.is_allowed)
        {
            let note = format!(
                "a fault of warpcheck's: {label} showed {state} {count} times in the witness of {}, \
                 and warpcheck's model of PTX forbids it",
                finding.id
            );
            text += &format!(" This is {note}.");
            report.notes.push(note);
        }
        witness.observed = Some(text);
    }
}

fn run(
    litmus: &str,
    device: &SharedGpu,
    timeout: Duration,
) -> Result<Vec<SeenState>, Box<dyn std::error::Error>> {
    let (launches, instances) = if device.card.is_hardware() { ON_HARDWARE } else { ON_SIMULATOR };
    let stress = Stress::new(&Test::parse(litmus)?, device.card.sm, instances)?;
    let (mut gpu, mut counts) = (device.lock(), Counts::default());
    gpu.load(stress.ptx(), Jit::Default)??;
    for seed in 0..launches {
        stress.count(&gpu.launch(&stress.launch(seed), None, timeout)??, &mut counts)?;
    }
    Ok(stress.seen_states(&counts)?)
}
