//! The `ordering` oracle: do the scopes and orderings of the IR survive in the PTX?

use crate::gates;
use crate::judgement::{Fault, Judgement};
use crate::subject::Subject;
use launch::trace::{Access, Action, Event, Object, Order, ThreadTrace};
use launch::{Arg, Launch};
pub(crate) use memmodel::ordering::Checker;
use memmodel::ordering::{self, Code, Violation};
use rustc_hash::FxHashSet;
use schema::{CaseResult, Depth, Edge, Kind, Node, Oracle, Stage, Witness};

const UNREACHED: &str = "was not judged: it never ran, or only on a stack slot";

#[derive(Clone, Copy)]
pub(crate) struct Traces<'a> {
    pub asked: &'a [ThreadTrace],
    pub emitted: &'a [ThreadTrace],
}

/// `simulate` gives the PTX's traces for another launch.
pub(crate) fn judge(
    judgement: &mut Judgement<'_>,
    checker: &Checker,
    launch: &Launch,
    Traces { asked, emitted }: Traces<'_>,
    simulate: impl Fn(&Launch) -> Option<Vec<ThreadTrace>>,
) {
    let subject = judgement.subject;
    let fence_lines = fence_lines(judgement.ptx.as_deref().unwrap_or_default());
    let code = Code { sm: subject.platform.ptx_target().arch.sm, fence_lines: &fence_lines };
    let failing = spoiled(launch, asked)
        .and_then(|launch| Some((subject.interpret(&launch)?.ok()?.traces, simulate(&launch)?)));
    let found = match failing {
        None => checker.check(asked, emitted, &code),
        Some((more_asked, more_emitted)) => {
            let blocks = launch.grid.count();
            let (asked, emitted) =
                (joined(asked, more_asked, blocks), joined(emitted, more_emitted, blocks));
            checker.check(&asked, &emitted, &code)
        }
    };
    let violations = match found {
        ordering::Judgement::NoAtomics => return,
        ordering::Judgement::CannotJudge(why) => {
            return judgement.unchecked(format!("ordering: {why}"));
        }
        ordering::Judgement::Holds => Vec::new(),
        ordering::Judgement::Violated(violations) => violations,
    };
    judgement.judged_by(Oracle::Ordering, Depth::None);
    // PTX that keeps what the compiler's own IR asks for was let down by that IR.
    let mut trials = subject.case.trials().iter().zip(&judgement.compilers_traces);
    let own = trials.find(|(trial, _)| !violations.is_empty() && trial.launch == *launch);
    let is_early = own.is_some_and(|(_, own)| {
        matches!(checker.check(own, emitted, &code), ordering::Judgement::Holds)
    });
    for mut fault in violations.into_iter().map(fault) {
        fault.evidence.stage = is_early.then_some(Stage::FrontEnd);
        judgement.fail(fault);
    }
}

/// Says which atomic or fence no launch performed on memory that another thread can reach.
pub(crate) fn note_unreached(judgement: &mut Judgement<'_>) {
    let subject @ Subject { ir: Some(ir), .. } = judgement.subject else { return };
    let runs: Vec<_> = subject.references().iter().flatten().collect();
    let mut unreached = FxHashSet::default();
    for function in &ir.module.functions {
        let atomics =
            function.instructions().filter(|i| gates::atomic_access(function, i).is_some());
        unreached.extend(atomics.map(|instruction| instruction.line));
    }
    let mut performed = runs.iter().flat_map(|run| events(&run.traces));
    while !unreached.is_empty()
        && let Some(event) = performed.next()
    {
        unreached.remove(&event.line);
    }
    if let Some(line) = unreached.iter().min().filter(|_| !runs.is_empty()) {
        judgement.notes.push(format!("the ordering on IR line {line} {UNREACHED}"));
    }
}

/// One line for the whole run, since a case that passes shows its notes nowhere but in the JSON.
pub(crate) fn summarize_unreached(cases: &[CaseResult]) -> Option<String> {
    let mut noted = cases.iter().filter_map(|case| {
        Some((&case.id, case.notes.iter().find(|note| note.ends_with(UNREACHED))?))
    });
    let (id, note) = noted.next()?;
    Some(match noted.count() {
        0 => format!("in {id}, {note}"),
        more => format!("in {id}, {note} ({more} more like it in report.json)"),
    })
}

fn events(traces: &[ThreadTrace]) -> impl Iterator<Item = &Event> {
    traces.iter().flat_map(|trace| &trace.events)
}

/// A line too many can only turn a verdict into `unchecked`, so the text need not be parsed.
fn fence_lines(ptx: &str) -> Vec<u32> {
    let is_fence = |word: &str| word.starts_with("fence.") || word.starts_with("membar.");
    let has_fence = |line: &str| {
        (line.contains("fence.") || line.contains("membar."))
            && line.split([' ', '\t', '{', ';', ':']).any(is_fence)
    };
    (1..).zip(ptx.lines()).filter(|(_, line)| has_fence(line)).map(|(number, _)| number).collect()
}

/// If some `cmpxchg` has to acquire when it fails but never failed, the launch with other values
/// in the memory that it compared.
fn spoiled(launch: &Launch, asked: &[ThreadTrace]) -> Option<Launch> {
    let acquiring = || {
        events(asked)
            .filter(|event| event.cmpxchg.is_some_and(|orders| orders.failure != Order::Relaxed))
    };
    let failed = acquiring().filter(|event| event.action == Action::CompareSwap { swapped: false });
    let failed: FxHashSet<u32> = failed.map(|event| event.line).collect();
    let compared = acquiring().filter(|event| !failed.contains(&event.line));
    let bytes: FxHashSet<(usize, u64)> = compared
        .filter_map(|event| match event.access.as_ref()? {
            access @ Access { object: Object::Buffer(arg), .. } => Some((*arg, access.offset)),
            _ => None,
        })
        .collect();
    let mut spoiled = (!bytes.is_empty()).then(|| launch.clone())?;
    for (arg, offset) in bytes {
        if let Arg::Buffer(buffer) = spoiled.args.get_mut(arg)? {
            *buffer.get_mut(offset as usize)? ^= 0x40;
        }
    }
    Some(spoiled)
}

/// The threads of two launches as those of one.
fn joined(first: &[ThreadTrace], second: Vec<ThreadTrace>, blocks: u64) -> Vec<ThreadTrace> {
    let renumbered =
        second.into_iter().map(|trace| ThreadTrace { block: trace.block + blocks, ..trace });
    first.iter().cloned().chain(renumbered).collect()
}

fn fault(violation: Violation) -> Fault {
    let Violation { cause, ir_line, ptx_line, asked, emitted, witness } = violation;
    let detail = format!(
        "The IR asks for `{asked}`, and the PTX does `{emitted}`.\nIn the witness ({}), PTX then allows {}, \
         which LLVM forbids.",
        witness.context, witness.outcome
    );
    let ordering::Graph { threads, nodes, edges } = &witness.graph;
    // The initial values come first. Each read shows its value, and their arrows would hide the cycle.
    let initial = nodes.iter().take_while(|node| node.thread.is_none()).count();
    let node = |node: &ordering::Node| {
        Some(Node { thread: node.thread? as u32, label: node.label.clone() })
    };
    let edge = |edge: &ordering::Edge| {
        let [from, to] = [edge.from, edge.to].map(|node| node.checked_sub(initial));
        Some(Edge { from: from? as u32, to: to? as u32, relation: edge.kind.to_string() })
    };
    let mut fault = Fault::new(Kind::WeakOrdering, cause.to_string(), detail).at_ptx(ptx_line);
    fault.particulars.insert(format!("{asked} as {emitted}"));
    fault.ir_lines.push(ir_line);
    fault.evidence.witness = Some(Witness {
        asked,
        emitted,
        litmus: witness.litmus.clone(),
        outcome: witness.outcome.clone(),
        threads: threads.clone(),
        nodes: nodes.iter().filter_map(node).collect(),
        edges: edges.iter().filter_map(edge).collect(),
        observed: None,
    });
    fault
}
