//! The `gpu` oracle: executes the PTX through the CUDA driver, and says who is wrong.

use super::{
    limits,
    values::{self, Finding},
};
use crate::{
    Error,
    devices::SharedGpu,
    judgement::{Fault, Judgement},
    ptx_join::{self, Piece},
    ptx_text,
    recording::Recorder,
    subject::Subject,
};
use gpu::{Gpu, Jit, Trouble};
use interp::Allowed;
use launch::Outputs;
use schema::{Basis, Blame, Depth, Kind, Oracle, Verdict};
use std::time::Duration;

/// The launches of one case that are worth making.
struct Job<'a> {
    subject: &'a Subject<'a>,
    ptx: String,
    /// Each trial's position, and what the interpreter allows if it could tell.
    trials: Vec<(usize, Option<&'a Allowed>)>,
}

impl Job<'_> {
    /// Whether right code is known to end each launch soon.
    fn is_short(&self) -> bool {
        let launch = |index: usize| &self.subject.case.trials()[index].launch;
        self.trials.iter().all(|&(index, _)| limits::suffice_for(self.subject, launch(index)))
    }
}

/// The outputs of each launch of a job, or its first trouble.
type Executed = Result<Vec<Outputs>, Trouble>;

pub(crate) struct GpuOracle<'a> {
    pub device: &'a SharedGpu,
    pub timeout: Duration,
    pub recorder: Option<&'a Recorder>,
}

impl GpuOracle<'_> {
    pub(crate) fn judge(&self, judgements: &mut [&mut Judgement<'_>]) -> Result<(), Error> {
        let jobs: Vec<_> = judgements.iter_mut().map(|judgement| self.job(judgement)).collect();
        let (mut judgements, jobs): (Vec<_>, Vec<_>) =
            judgements.iter_mut().zip(jobs).filter_map(|(it, job)| Some((it, job?))).unzip();
        for (index, executed) in self.execute(&jobs)? {
            self.conclude(judgements[index], &jobs[index], executed)?;
        }
        Ok(())
    }

    fn job<'a>(&self, judgement: &mut Judgement<'a>) -> Option<Job<'a>> {
        let (subject, ptx) = (judgement.subject, judgement.ptx.clone()?);
        let target = ptx_text::declared_target(&ptx).unwrap_or(subject.platform.ptx_target());
        let (card, arch) = (&self.device.card, target.arch);
        if !arch.runs_on(card.sm) {
            judgement.unchecked(format!(
                "{} is sm_{} and cannot run {arch}: it needs a --target that it has",
                card.name, card.sm
            ));
            return None;
        }
        let mut trials = Vec::new();
        for (index, trial) in subject.case.trials().iter().enumerate() {
            match subject.on_hardware().get(index) {
                Some(Ok(allowed)) => trials.push((index, Some(allowed))),
                Some(Err((verdict, why)))
                    if *verdict == Verdict::Invalid || trial.expect.is_empty() =>
                {
                    judgement.reserve(*verdict, why);
                }
                Some(Err(_)) | None => trials.push((index, None)),
            }
        }
        (!trials.is_empty()).then_some(Job { subject, ptx, trials })
    }

    /// Loads many kernels as one module. Whatever goes wrong there is tried again alone.
    fn execute(&self, jobs: &[Job<'_>]) -> Result<Vec<(usize, Executed)>, Error> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let pieces: Vec<_> = jobs.iter().map(|job| Piece::of(&job.ptx)).collect();
        let mut results = Vec::new();
        let mut gpu = self.device.lock();
        for group in ptx_join::groups(&pieces) {
            let (mut alone, mut together): (Vec<_>, Vec<_>) =
                group.into_iter().partition(|&index| pieces[index].has_state());
            if together.len() < 2
                || gpu.load(&ptx_join::join(&pieces, &together).0, Jit::Default)?.is_err()
            {
                alone.append(&mut together);
            }
            for index in together {
                match self.launch_all(&mut gpu, &jobs[index], None)? {
                    Ok(outputs) => results.push((index, Ok(outputs))),
                    Err(_) => alone.push(index),
                }
            }
            for index in alone {
                results.push((index, self.launch_all(&mut gpu, &jobs[index], Some(Jit::Default))?));
            }
        }
        Ok(results)
    }

    /// With `jit`, the job's own module is loaded afresh for each launch, and its variables with it.
    fn launch_all(
        &self,
        gpu: &mut Gpu,
        job: &Job<'_>,
        jit: Option<Jit>,
    ) -> Result<Executed, Error> {
        let mut all = Vec::new();
        for (index, _) in &job.trials {
            if let Some(Err(trouble)) = jit.map(|jit| gpu.load(&job.ptx, jit)).transpose()? {
                return Ok(Err(trouble));
            }
            let launch = &job.subject.case.trials()[*index].launch;
            match gpu.launch(&ptx_text::respell(launch, &job.ptx), self.timeout)? {
                Ok(outputs) => all.push(outputs),
                Err(trouble) => return Ok(Err(trouble)),
            }
        }
        Ok(Ok(all))
    }

    /// What each launch's outputs amount to, or the one thing that the trouble does.
    fn findings(&self, job: &Job<'_>, executed: &Executed) -> Vec<Finding> {
        let (label, topic) = (self.device.label(), job.subject.topic());
        let trouble = match executed {
            Err(trouble) => trouble,
            Ok(all) => {
                let compare = |(&(index, allowed), outputs)| {
                    values::compare(job.subject, index, allowed, outputs, &label)
                };
                return job.trials.iter().zip(all).map(compare).collect();
            }
        };
        let fault = |kind, signature: String| {
            Finding::Differs(Box::new(
                Fault::new(kind, signature, format!("On {label}: {trouble}"))
                    .resting_on(Basis::Topic),
            ))
        };
        vec![match trouble {
            Trouble::Fault(error) => fault(Kind::Fault, format!("{topic}: {}", error.name)),
            Trouble::Overran { .. } => {
                fault(Kind::Fault, format!("{topic} writes outside its buffers"))
            }
            Trouble::Hung if !job.is_short() => Finding::Undecided(format!(
                "{label} ran out of --timeout, which right code might do too"
            )),
            Trouble::Hung => fault(Kind::Timeout, format!("{topic} does not end")),
            Trouble::Rejected { error, .. } if error.is_invalid_ptx() && self.is_native(job) => {
                fault(Kind::InvalidPtx, format!("{topic} is rejected by the driver"))
            }
            Trouble::Rejected { .. } | Trouble::Refused(_) | Trouble::Died => {
                Finding::Undecided(format!("{label}: {}", trouble.to_string().replace('\n', ": ")))
            }
        }]
    }

    /// Whether the driver's refusal would be the PTX's fault. Instructions have been withdrawn
    /// from later cards, and a module that links to others cannot be loaded alone.
    fn is_native(&self, job: &Job<'_>) -> bool {
        let target = ptx_text::declared_target(&job.ptx);
        target.is_none_or(|target| target.arch.sm == self.device.card.sm)
            && !Piece::of(&job.ptx).links()
    }

    /// Whether the PTX lets ptxas fuse, and the results are right once it does not.
    fn is_right_unfused(&self, job: &Job<'_>) -> Result<bool, Error> {
        let unfused = ptx::parse(&job.ptx).ok().as_ref().and_then(sim::without_fusion);
        let Some(ptx) = unfused.map(|module| module.to_string()) else { return Ok(false) };
        let job = Job { subject: job.subject, ptx, trials: job.trials.clone() };
        let executed = self.launch_all(&mut self.device.lock(), &job, Some(Jit::Default))?;
        Ok(Answer::of(&self.findings(&job, &executed)) == Answer::Right)
    }

    fn conclude(
        &self,
        judgement: &mut Judgement<'_>,
        job: &Job<'_>,
        executed: Executed,
    ) -> Result<(), Error> {
        let findings = self.findings(job, &executed);
        let on_simulator = judgement.simulated();
        let at_default = Answer::of(&findings);
        let mut blame = None;
        if judgement.relies_on_a_choice {
            blame = Some((Blame::Compiler, "The PTX permits that, whatever this card does."));
        } else if at_default == Answer::Wrong
            || (executed.is_ok() && on_simulator.flatten().is_some())
        {
            let again = self.launch_all(&mut self.device.lock(), job, Some(Jit::Level0))?;
            let at_level_0 = Answer::of(&self.findings(job, &again));
            blame = Some(match assign_blame(on_simulator, at_default, at_level_0) {
                (Blame::Ptxas, _) if self.is_right_unfused(job)? => blame_for_fusion(on_simulator),
                other => other,
            });
        }
        let depth = if self.device.card.is_hardware() { Depth::Hardware } else { Depth::Simulated };
        for finding in findings {
            match finding {
                Finding::Agrees => judgement.judged_by(Oracle::Gpu, depth),
                Finding::NothingToCompare if job.subject.ir.is_some() => {}
                Finding::NothingToCompare => judgement.unchecked(values::NO_EXPECTATION),
                Finding::Undecided(why) => judgement.unchecked(why),
                Finding::Differs(fault) => {
                    if fault.kind == Kind::WrongValue {
                        judgement.judged_by(Oracle::Gpu, depth);
                    }
                    judgement.fail_on_second_device(*fault);
                }
            }
        }
        if let Some((blame, why)) = blame {
            judgement.assign_blame(blame, why);
        }
        if let (Some(recorder), Ok(all)) = (self.recorder, &executed) {
            let case = job.subject.case;
            for (&(index, allowed), outputs) in job.trials.iter().zip(all) {
                // Where ptxas is at fault, the simulator is right to differ from the card.
                if let Some(allowed) =
                    allowed.filter(|_| blame.is_none_or(|(it, _)| it == Blame::Simulator))
                {
                    recorder.add(
                        case,
                        &job.ptx,
                        &ptx_text::respell(&case.trials()[index].launch, &job.ptx),
                        outputs,
                        allowed,
                    );
                }
            }
        }
        Ok(())
    }
}

/// What the GPU's launches of one case amount to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Right,
    Wrong,
    /// They did not run, could not be compared, or may give any value on hardware.
    Silent,
}

impl Answer {
    fn of(findings: &[Finding]) -> Self {
        let any = |test: fn(&Finding) -> bool| findings.iter().any(test);
        if any(|it| matches!(it, Finding::Differs(_))) {
            Self::Wrong
        } else if any(|it| matches!(it, Finding::Undecided(_))) {
            Self::Silent
        } else if any(|it| matches!(it, Finding::Agrees)) {
            Self::Right
        } else {
            Self::Silent
        }
    }
}

/// The interpreter is the yardstick. `simulator` is `None` if it did not judge the case, and
/// otherwise how it found it wrong, if it did. The others are the GPU's.
fn assign_blame(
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
fn blame_for_fusion(simulator: Option<Option<Kind>>) -> (Blame, &'static str) {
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
