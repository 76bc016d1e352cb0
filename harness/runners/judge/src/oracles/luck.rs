//! Faults that no value need show: races, and threads that part where they must not.
//!
//! Such a fault is the compiler's only if the source does not have it. The interpreter has refused
//! a source that it sees go wrong, but it follows one execution and knows less of scopes than PTX
//! does. So the built-in lowering gets a say too: what its PTX also does is not blamed on anyone.

use super::{limits, simulator::opcode};
use crate::{
    judgement::{Fault, Judgement},
    subject::Subject,
};
use launch::Launch;
use schema::{Basis, Kind};
use sim::FaultKind;

/// How many schedules the built-in lowering's PTX gets to show a fault in.
const SCHEDULES: u64 = 4;

/// Whether the source can have this kind of fault with the interpreter none the wiser.
pub(super) fn concerns(kind: FaultKind) -> bool {
    use FaultKind::{BadBarrier, DataRace, Divergence, StaleLoad};
    matches!(kind, BadBarrier | DataRace | Divergence | StaleLoad)
}

/// One launch of a case, under its name in the source.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub launch: &'a Launch,
    pub options: &'a sim::Options,
    /// The interpreter ran it to its end.
    pub is_interpreted: bool,
}

/// Code that the compiler leaves without an end. PTX written by hand may rely on ptxas's `ret`.
pub(super) fn judge_ends(judgement: &mut Judgement<'_>, open: Option<sim::Fault>, run: &sim::Run) {
    let (line, detail) = match (run.ran_off, open) {
        _ if judgement.subject.ir.is_none() => return,
        (Some(line), _) => (line, format!("On the simulator: a thread runs past PTX line {line}.")),
        (None, Some(found)) => {
            (found.line, format!("{found}. ptxas takes that path for a real one."))
        }
        (None, None) => return,
    };
    let fault = Fault::new(Kind::Fault, FaultKind::OpenEnd.to_string(), detail).at_ptx(Some(line));
    judgement.fail(Fault { may_go_unseen: true, ..fault });
}

pub(super) fn judge_race(judgement: &mut Judgement<'_>, attempt: Attempt<'_>, race: &sim::Race) {
    let lines = race.accesses.map(|access| access.line);
    let mut places = lines.map(|line| opcode(judgement, line).unwrap_or("an access".into()));
    places.sort();
    let signature = match race.kind() {
        FaultKind::StaleLoad => race.kind().to_string(),
        kind => format!("{kind} between {} and {}", places[0], places[1]),
    };
    let mut fault = Fault::new(Kind::Fault, signature, format!("On the simulator: {race}"));
    fault.ptx_lines = lines.into();
    fault.ptx_lines.sort_unstable();
    fault.ptx_lines.dedup();
    blame(judgement, attempt, race.kind(), fault.resting_on(Basis::Effect));
}

/// Fails the case, unless its source may have this kind of fault too.
pub(super) fn blame(
    judgement: &mut Judgement<'_>,
    attempt: Attempt<'_>,
    kind: FaultKind,
    fault: Fault,
) {
    let doubt =
        match judgement.subject.ir.as_ref().map(|_| lowering_has(judgement.subject, attempt, kind))
        {
            Some(Some(true)) => {
                "the built-in lowering does so too, so the source is the likely cause"
            }
            Some(None) if !attempt.is_interpreted => {
                "nothing here can tell whether the source does too"
            }
            _ => return judgement.fail(Fault { may_go_unseen: true, ..fault }),
        };
    judgement.unchecked(format!("{} ({doubt})", fault.evidence.detail));
}

/// `None` if the built-in lowering's PTX cannot be made or run.
fn lowering_has(subject: &Subject<'_>, attempt: Attempt<'_>, kind: FaultKind) -> Option<bool> {
    let (text, program) = limits::lowered(subject)?;
    let launch = toolchain::ptx_text::respell(attempt.launch, &text);
    for schedule in 0..SCHEDULES {
        let seed = attempt.options.seed.wrapping_add(schedule);
        let options = sim::Options { seed, trace: false, ..attempt.options.clone() };
        let found = match program.run(&launch, &options) {
            Ok(run) => program.effective_race(&launch, &options, &run).map(sim::Race::kind),
            Err(sim::Error::Fault(fault)) if fault.kind == kind => Some(kind),
            Err(_) => return None,
        };
        if found == Some(kind) {
            return Some(true);
        }
    }
    Some(false)
}
