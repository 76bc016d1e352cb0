//! Executes a launch again under each choice that the PTX leaves to a machine's arithmetic.
//!
//! Only the interpreter judges these runs. An `EXPECT` line gives one result, where the IR may
//! allow several.

use super::values;
use crate::judgement::{Fault, Judgement};
use interp::{Allowed, Comparison};
use launch::Launch;
use schema::{Basis, Kind};
use sim::{Choice, Program};
use std::cell::OnceCell;

/// One mistake, however many operations show it.
const FUSED: &str = "a `mul` and an `add` may be fused where the IR does not allow it";

/// Arithmetic under a choice goes lane by lane, which takes more fuel.
const MORE_FUEL: u64 = 8;

/// A module's programs under each open choice, decoded when they are first needed.
pub(crate) struct Machines<'a> {
    module: &'a ptx::Module,
    programs: OnceCell<Vec<(Choice, Result<Program, sim::Error>)>>,
}

impl<'a> Machines<'a> {
    pub(crate) fn new(module: &'a ptx::Module) -> Self {
        Self { module, programs: OnceCell::new() }
    }

    /// For the trial at `index`, whose ordinary results are right.
    pub(crate) fn judge(
        &self,
        judgement: &mut Judgement<'_>,
        (index, launch): (usize, &Launch),
        allowed: &Allowed,
        ordinary: &sim::Options,
    ) {
        if allowed.is_steered() || judgement.relies_on_a_choice {
            return;
        }
        let decode = |choice| (choice, Program::choosing(self.module, choice));
        let programs = self
            .programs
            .get_or_init(|| Choice::open_in(self.module).into_iter().map(decode).collect());
        let options = sim::Options {
            seed: ordinary.seed,
            environment: ordinary.environment,
            alignment: ordinary.alignment,
            should_stop: ordinary.should_stop,
            fuel: ordinary.fuel.saturating_mul(MORE_FUEL),
            ..sim::Options::default()
        };
        for (choice, program) in programs {
            let run = |watch| {
                let program = program.as_ref().map_err(Clone::clone)?;
                program.run(launch, &sim::Options { watch, ..options.clone() })
            };
            let fault = match run(None) {
                Ok(run) if !matches!(allowed.compare(&run.outputs), Comparison::Differs(_)) => {
                    continue;
                }
                Ok(sim::Run { outputs, .. }) => {
                    let found =
                        values::compare(judgement.subject, index, Some(allowed), &outputs, "sim");
                    let values::Finding::Differs(fault) = found else { continue };
                    let byte =
                        fault.evidence.mismatch.as_ref().map(|at| (at.arg as usize, at.offset));
                    fault.at_ptx(run(byte).ok().and_then(|run| run.watched_line))
                }
                Err(sim::Error::Fault(fault)) => {
                    let signature = format!("{}: {}", judgement.subject.topic(), fault.kind);
                    let detail = format!("On the simulator: {fault}.");
                    Fault::new(Kind::Fault, signature, detail)
                        .resting_on(Basis::Topic)
                        .at_ptx(Some(fault.line))
                }
                Err(error) => {
                    judgement.unchecked(format!("{}: {error}", condition(*choice)));
                    continue;
                }
            };
            judgement.relies_on_a_choice = true;
            return judgement.fail(explained(fault, *choice));
        }
    }
}

fn condition(choice: Choice) -> &'static str {
    match choice {
        Choice::Fused(_) => {
            "when a `mul` and an `add` or `sub` without rounding modifiers are fused"
        }
        Choice::Approximate(_) => "when `.approx` and `.full` results are at their error bounds",
        Choice::Unspecified => {
            "when an unspecified NaN, a quotient by zero or the carry after a call has another value"
        }
    }
}

fn explained(mut fault: Fault, choice: Choice) -> Fault {
    let condition = condition(choice);
    fault.evidence.detail += &format!(" That happens {condition}, as the PTX manual allows.");
    match choice {
        Choice::Fused(_) => {
            (fault.signature, fault.title, fault.basis) =
                (FUSED.into(), FUSED.into(), Basis::Message);
        }
        Choice::Approximate(_) => {
            fault.signature = format!("an approximation in {}", fault.signature);
            fault.title += ", through an approximation";
        }
        Choice::Unspecified => {}
    }
    fault
}
