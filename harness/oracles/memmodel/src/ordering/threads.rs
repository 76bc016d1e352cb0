//! From a launch's threads to one judgement.
//!
//! Threads that ran the same instructions are judged once. Under contention a thread may take one
//! path in the interpreter and another in the simulator; then some other thread did the reverse,
//! and the two are judged crosswise.

use super::align::align;
use super::findings::Findings;
use super::matching::Addresses;
use super::steps::{Objects, Step, asked_operation, is_shared, without_retries};
use super::windows::Thread;
use super::{Checker, Code, Judgement};
use crate::program::Semantics;
use launch::trace::{Action, Event, MAX_EVENTS, ThreadTrace};
use rustc_hash::{FxHashMap, FxHashSet};

/// Beyond this many distinct threads, one counts only if it passes between two instructions as
/// none did before.
const ALWAYS_JUDGED: usize = 64;

/// How many distinct threads are tried as partners in a swap of paths.
const PARTNERS: usize = 16;

pub(super) fn judge(
    checker: &Checker,
    asked: &[ThreadTrace],
    emitted: &[ThreadTrace],
    code: &Code,
) -> Judgement {
    let pairs = distinct_pairs(asked, emitted);
    let too_long = || format!("a thread performs more than {MAX_EVENTS} memory operations");
    let mut doubt = asked.iter().any(|thread| thread.truncated).then(too_long);
    let objects = Objects::new(
        pairs.iter().flat_map(|(asked, _)| without_retries(&asked.events)),
        pairs.iter().flat_map(|(_, emitted)| without_retries(&emitted.events)),
    );
    let steps = |(asked, emitted): &(&ThreadTrace, &ThreadTrace)| Pair {
        asked: objects.asked_steps(&asked.events),
        emitted: objects.emitted_steps(&emitted.events),
        is_complete: !asked.truncated && !emitted.truncated,
    };
    let launch = Launch { checker, sm: code.sm, pairs: pairs.iter().map(steps).collect() };
    if doubt.is_none() && launch.pairs.iter().all(|pair| !pair.has_atomics()) {
        return Judgement::NoAtomics;
    }

    let mut findings = Findings::default();
    let (mut judged, mut unjudged) = (FxHashSet::default(), Vec::new());
    for pair in &launch.pairs {
        match launch.judge(pair) {
            Ok(found) => {
                findings.absorb(found);
                judged.extend(pair.atomic_lines());
            }
            Err(trouble) => unjudged.push((pair, trouble)),
        }
    }
    // A thread that cannot be judged does no harm if others ran all of its atomics.
    let harmful = unjudged.into_iter().find(|(pair, trouble)| {
        *trouble == Trouble::Race || pair.atomic_lines().any(|line| !judged.contains(&line))
    });
    doubt = doubt.or(harmful.map(|(_, trouble)| match trouble {
        Trouble::TooLong => too_long(),
        Trouble::Lost(line) => {
            format!("no access of the PTX clearly performs the atomic on IR line {line}")
        }
        Trouble::Race => {
            "a race sent threads down different paths in the IR and the PTX".to_owned()
        }
    }));
    let has_idle_fence = || {
        let fences = emitted.iter().flat_map(|t| &t.events).filter(|e| e.action == Action::Fence);
        let run: FxHashSet<u32> = fences.map(|event| event.line).collect();
        code.fence_lines.iter().any(|line| !run.contains(line))
    };
    findings.conclude(has_idle_fence, doubt)
}

/// One thread for each way through the code, with its trace on both sides.
fn distinct_pairs<'a>(
    asked: &'a [ThreadTrace],
    emitted: &'a [ThreadTrace],
) -> Vec<(&'a ThreadTrace, &'a ThreadTrace)> {
    static SILENT: ThreadTrace =
        ThreadTrace { block: 0, thread: 0, events: Vec::new(), truncated: false };
    let id = |trace: &ThreadTrace| (trace.block, trace.thread);
    let mut by_id: Option<FxHashMap<_, _>> = None;
    let (mut shapes, mut passages) = (FxHashSet::default(), FxHashSet::default());
    let (mut shape, mut previous, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
    for (index, ours) in asked.iter().enumerate() {
        let theirs =
            emitted.get(index).filter(|theirs| id(theirs) == id(ours)).unwrap_or_else(|| {
                let by_id =
                    by_id.get_or_insert_with(|| emitted.iter().map(|t| (id(t), t)).collect());
                by_id.get(&id(ours)).copied().unwrap_or(&SILENT)
            });
        std::mem::swap(&mut shape, &mut previous);
        shape.clear();
        for trace in [ours, theirs] {
            shape.extend(without_retries(&trace.events).map(summary));
            shape.push(u64::MAX - u64::from(trace.truncated));
        }
        if shape == previous || shapes.contains(&shape) {
            continue;
        }
        if pairs.len() < ALWAYS_JUDGED {
            shapes.insert(shape.clone());
        } else if shape.windows(2).filter(|two| passages.insert((two[0], two[1]))).count() == 0 {
            continue;
        }
        pairs.push((ours, theirs));
    }
    pairs
}

/// What sets an event apart from another thread's at the same point.
fn summary(event: &Event) -> u64 {
    let in_shared = event.access.as_ref().is_some_and(|access| is_shared(&access.object));
    let writes = asked_operation(event).writes();
    let details = [event.order as u8, event.scope as u8, in_shared.into(), writes.into()];
    u64::from(event.line) << 32 | u64::from(u32::from_le_bytes(details))
}

struct Pair {
    asked: Vec<Step>,
    emitted: Vec<Step>,
    is_complete: bool,
}

impl Pair {
    fn has_atomics(&self) -> bool {
        self.asked.iter().any(|Step { operation, .. }| {
            operation.action != Action::Barrier && operation.sem != Semantics::WEAK
        })
    }

    fn promising_lines(&self) -> impl Iterator<Item = u32> {
        self.asked.iter().filter(|step| step.operation.concerns_others()).map(|step| step.line)
    }

    /// The lines of its atomics in the IR, and (marked `true`) of its strong accesses in the PTX.
    fn atomic_lines(&self) -> impl Iterator<Item = (bool, u32)> {
        let strong =
            self.emitted.iter().filter(|s| s.span.is_some() && s.operation.sem.is_strong());
        self.promising_lines().map(|line| (false, line)).chain(strong.map(|step| (true, step.line)))
    }

    /// Whether other threads can have had a say in where this one went.
    fn may_race(&self) -> bool {
        self.asked.iter().any(|Step { operation, volatile, .. }| {
            operation.reads() && (operation.concerns_others() || *volatile)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trouble {
    TooLong,
    /// The atomic on this IR line was not found.
    Lost(u32),
    /// What looks wrong may only be another path.
    Race,
}

struct Launch<'a> {
    checker: &'a Checker,
    sm: u16,
    pairs: Vec<Pair>,
}

impl Launch<'_> {
    fn judge(&self, pair: &Pair) -> Result<Findings, Trouble> {
        if !pair.is_complete {
            return Err(Trouble::TooLong);
        }
        let exact = self.compare(pair, pair, Addresses::MustOverlap);
        if !pair.may_race() || weight(&exact) == 0 {
            return exact;
        }
        let loose = self.compare(pair, pair, Addresses::MayDiffer);
        let atomics_fit = weight(&loose) == 0;
        let own = exact.or_else(|trouble| loose.map_err(|_| trouble));
        if atomics_fit { own } else { self.crosswise(pair, own) }
    }

    /// Looks for a thread with which `pair` swapped paths. Otherwise its `own` result stands.
    fn crosswise(&self, pair: &Pair, own: Result<Findings, Trouble>) -> Result<Findings, Trouble> {
        let compare = |ours, theirs| self.compare(ours, theirs, Addresses::MayDiffer);
        let partners = self.pairs.iter().filter(|other| {
            other.is_complete
                && other.may_race()
                && other.promising_lines().ne(pair.promising_lines())
        });
        let (mut asked_is_met, mut emitted_is_explained) = (false, false);
        for other in partners.take(PARTNERS) {
            let (ours, theirs) = (compare(pair, other), compare(other, pair));
            asked_is_met |= weight(&ours) == 0;
            emitted_is_explained |= weight(&theirs) == 0;
            if let (Ok(mut swapped), Ok(theirs)) = (ours, theirs) {
                swapped.absorb(theirs);
                if swapped.weight() < weight(&own).saturating_add(weight(&compare(other, other))) {
                    return Ok(swapped);
                }
            }
        }
        if own.is_ok() && asked_is_met && emitted_is_explained { Err(Trouble::Race) } else { own }
    }

    fn compare(
        &self,
        ours: &Pair,
        theirs: &Pair,
        addresses: Addresses,
    ) -> Result<Findings, Trouble> {
        let (asked, emitted) = (&ours.asked[..], &theirs.emitted[..]);
        let alignment = &align(asked, emitted, addresses).map_err(Trouble::Lost)?;
        let thread = Thread { checker: self.checker, sm: self.sm, asked, emitted, alignment };
        thread.findings().map_err(Trouble::Lost)
    }
}

fn weight(result: &Result<Findings, Trouble>) -> usize {
    result.as_ref().map_or(usize::MAX, Findings::weight)
}
