//! The `sim` oracle: executes the PTX on the simulator.

use super::{choices, limits, luck, ordering, values};
use crate::{
    judgement::{Fault, Judgement},
    symptom,
};
use interp::Stop;
use launch::Random;
use schema::{Basis, Depth, Kind, Oracle, Verdict};

/// Why the simulator runs a case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Everything,
    /// It is not one of the run's devices, but only it can tell which memory events the PTX has.
    OrderingOnly,
}

pub(crate) fn judge(judgement: &mut Judgement<'_>, checker: &ordering::Checker, purpose: Purpose) {
    let subject = judgement.subject;
    if subject.case.trials().is_empty()
        || (purpose == Purpose::OrderingOnly && !subject.has_atomics())
    {
        return;
    }
    let Some((module, program)) = load(judgement, purpose) else { return };
    let other_machines = choices::Machines::new(&module);
    for (index, trial) in subject.case.trials().iter().enumerate() {
        let reference = match subject.references().get(index) {
            Some(Ok(run)) => Some(run),
            Some(Err(stop @ (Stop::Undefined(_) | Stop::BadLaunch(_)))) => {
                judgement.reserve(Verdict::Invalid, stop);
                continue;
            }
            // With no answer from the interpreter, only the author's word shows that it is defined.
            Some(Err(stop)) if trial.expect.is_empty() => {
                judgement.unchecked(stop);
                continue;
            }
            Some(Err(_)) | None => None,
        };
        let options = sim::Options {
            // The kernel's name, unlike the case's id, survives in a reproducer.
            seed: Random::named(subject.environment.seed, &trial.launch.kernel).u64(),
            environment: subject.environment,
            trace: reference.is_some() && subject.has_atomics(),
            alignment: match subject.ir {
                Some(_) => sim::Alignment::Declared,
                None => sim::Alignment::Sixteen,
            },
            should_stop: toolchain::interrupted,
            ..sim::Options::default()
        };
        let launch =
            crate::ptx_text::respell(&trial.launch, judgement.ptx.as_deref().unwrap_or_default());
        let watching = sim::Options { races: purpose == Purpose::Everything, ..options.clone() };
        let is_interpreted = reference.is_some();
        let attempt = luck::Attempt { launch: &trial.launch, options: &watching, is_interpreted };
        let run = match program.run(&launch, &watching) {
            Ok(run) => run,
            Err(sim::Error::Fault(found)) if watching.races && luck::concerns(found.kind) => {
                luck::blame(judgement, attempt, found.kind, of_execution(judgement, &found));
                continue;
            }
            Err(error)
                if let Some(limit) = limit_in(&error)
                    && !limits::suffice_for(subject, &trial.launch) =>
            {
                judgement.unchecked(format!(
                    "the simulator ran out of {limit}, which right code might do too"
                ));
                continue;
            }
            Err(error) => {
                judge_error(judgement, &error, purpose);
                continue;
            }
        };
        if watching.races {
            luck::judge_ends(judgement, program.open_end(&launch.kernel), &run);
        }
        let allowed = reference.map(|reference| &reference.allowed);
        match values::compare(subject, index, allowed, &run.outputs, "sim") {
            _ if purpose == Purpose::OrderingOnly => {}
            values::Finding::Agrees => {
                judgement.judged_by(Oracle::Sim, Depth::Simulated);
                if let Some(allowed) = allowed {
                    other_machines.judge(judgement, (index, &launch), allowed, &options);
                }
            }
            values::Finding::Differs(fault) => {
                let byte = fault.evidence.mismatch.as_ref().map(|at| (at.arg as usize, at.offset));
                let again = program.run(&launch, &sim::Options { watch: byte, ..options });
                let wrong_in = |run: &sim::Run| values::wrong_bytes(trial, allowed, &run.outputs);
                let wrong = symptom::steady(wrong_in(&run), |seed| {
                    let options = sim::Options { seed, trace: false, ..options };
                    program.run(&launch, &options).ok().map(|run| wrong_in(&run))
                });
                let fault = fault.with_particulars([symptom::of_values(index, &wrong)]);
                judgement.judged_by(Oracle::Sim, Depth::Simulated);
                judgement.fail(fault.at_ptx(again.ok().and_then(|run| run.watched_line)));
            }
            values::Finding::NothingToCompare if reference.is_some() => {}
            values::Finding::NothingToCompare => judgement.unchecked(values::NO_EXPECTATION),
            values::Finding::Undecided(why) => judgement.unchecked(why),
        }
        match reference {
            _ if !subject.has_atomics() => {}
            Some(reference) => {
                let simulate = |other: &launch::Launch| {
                    let named = launch::Launch { kernel: launch.kernel.clone(), ..other.clone() };
                    program.run(&named, &options).ok().map(|run| run.traces)
                };
                let traces = ordering::Traces { asked: &reference.traces, emitted: &run.traces };
                ordering::judge(judgement, checker, &trial.launch, traces, simulate);
            }
            None => judgement.unchecked("its orderings cannot be judged without the interpreter"),
        }
        // A lost ordering is one finding, whatever it lets race.
        if !judgement.has_failed(Kind::WeakOrdering)
            && let Some(race) = program.effective_race(&launch, &watching, &run)
        {
            luck::judge_race(judgement, attempt, race);
        }
    }
    ordering::note_unreached(judgement);
}

/// What the simulator ran out of, if that is why it stopped.
fn limit_in(error: &sim::Error) -> Option<&'static str> {
    match error {
        sim::Error::OutOfFuel(_) => Some("fuel"),
        sim::Error::Fault(fault) if fault.kind == sim::FaultKind::StackOverflow => Some("stack"),
        _ => None,
    }
}

fn load(judgement: &mut Judgement<'_>, purpose: Purpose) -> Option<(ptx::Module, sim::Program)> {
    let program = ptx::parse(judgement.ptx.as_deref()?)
        .map_err(|ptx::ParseError { line, message, .. }| {
            sim::Error::Invalid(sim::Diagnostic { line, message })
        })
        .and_then(|module| sim::Program::new(&module).map(|program| (module, program)));
    program.map_err(|error| judge_error(judgement, &error, purpose)).ok()
}

fn judge_error(judgement: &mut Judgement<'_>, error: &sim::Error, purpose: Purpose) {
    if purpose == Purpose::OrderingOnly {
        return judgement.unchecked(format!("ordering: the simulator cannot trace it: {error}"));
    }
    let topic = judgement.subject.topic();
    let fault = |kind, signature: String| {
        Fault::new(kind, signature, format!("On the simulator: {error}")).at_ptx(error.line())
    };
    let fault = match error {
        sim::Error::Fault(found) => of_execution(judgement, found),
        sim::Error::OutOfFuel(_) => {
            fault(Kind::Timeout, format!("{topic} does not end")).resting_on(Basis::Topic)
        }
        // ptxas has the last word on what is legal.
        sim::Error::Invalid(at) if judgement.was_judged_by(Oracle::Ptxas) => {
            return judgement.unchecked(format!("the simulator rejects legal PTX: {}", at.message));
        }
        sim::Error::Invalid(at) => match opcode(judgement, at.line) {
            Some(place) => fault(Kind::InvalidPtx, format!("malformed PTX at {place}")),
            None => fault(Kind::InvalidPtx, "malformed PTX at a declaration".into())
                .resting_on(Basis::Effect),
        },
        sim::Error::Unsupported(at) => {
            return judgement.unchecked(format!("simulator: {}", at.message));
        }
        sim::Error::TooMuchSharedMemory | sim::Error::Stopped => return judgement.unchecked(error),
        // The interpreter took this launch, so the compiler lost the kernel or changed its parameters.
        sim::Error::BadLaunch(_) if judgement.subject.references().iter().any(Result::is_ok) => {
            fault(Kind::InvalidPtx, "the kernel is missing or does not fit its launch".into())
        }
        sim::Error::BadLaunch(why) => return judgement.reserve(Verdict::Invalid, why),
    };
    judgement.fail(fault);
}

fn of_execution(judgement: &Judgement<'_>, found: &sim::Fault) -> Fault {
    let place = opcode(judgement, found.line);
    let basis = if place.is_some() { Basis::Effect } else { Basis::Topic };
    let place = place.as_deref().unwrap_or(judgement.subject.topic());
    Fault::new(
        Kind::Fault,
        format!("{} at {place}", found.kind),
        format!("On the simulator: {found}"),
    )
    .at_ptx(Some(found.line))
    .resting_on(basis)
    .with_particulars(state_spaces(judgement, found.line))
}

/// The instruction on a line, with its modifiers.
fn instruction<'a>(judgement: &'a Judgement<'_>, line: u32) -> Option<&'a str> {
    let text = judgement.ptx.as_deref()?.lines().nth(line.checked_sub(1)? as usize)?;
    text.split_whitespace().find(|word| !word.starts_with(['@', '{']))
}

fn state_spaces(judgement: &Judgement<'_>, line: u32) -> Vec<String> {
    let modifiers = instruction(judgement, line).unwrap_or_default().split(['.', ':']);
    let is_space = |word: &&str| matches!(*word, "global" | "shared" | "local" | "const" | "param");
    modifiers.filter(is_space).map(String::from).collect()
}

/// The instruction on a line, without its modifiers.
pub(super) fn opcode(judgement: &Judgement<'_>, line: u32) -> Option<String> {
    let word = instruction(judgement, line)?;
    let name = word.split(['.', ';']).next()?;
    let is_opcode = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_opcode.then(|| format!("`{name}`"))
}
