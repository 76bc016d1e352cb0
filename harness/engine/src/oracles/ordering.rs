//! The `ordering` oracle: do the scopes and orderings of the IR survive in the PTX?

use crate::judgement::{Fault, Judgement};
use launch::trace::ThreadTrace;
pub(crate) use memmodel::ordering::Checker;
use memmodel::ordering::{self, Code, Violation};
use verdict::{Depth, Edge, Kind, Node, Oracle, Witness};

pub(crate) fn judge(
    judgement: &mut Judgement<'_>,
    checker: &Checker,
    asked: &[ThreadTrace],
    emitted: &[ThreadTrace],
) {
    let lines = judgement.ptx.as_deref().unwrap_or_default().lines().zip(1..);
    let fences = lines.filter(|(line, _)| line.contains("fence") || line.contains("membar"));
    let fence_lines: Vec<u32> = fences.map(|(_, number)| number).collect();
    let code =
        Code { sm: judgement.subject.platform.ptx_target().arch.sm, fence_lines: &fence_lines };
    let violations = match checker.check(asked, emitted, &code) {
        ordering::Judgement::NoAtomics => return,
        ordering::Judgement::CannotJudge(why) => {
            return judgement.unchecked(format!("ordering: {why}"));
        }
        ordering::Judgement::Holds => Vec::new(),
        ordering::Judgement::Violated(violations) => violations,
    };
    judgement.judged_by(Oracle::Ordering, Depth::None);
    violations.into_iter().for_each(|violation| judgement.fail(fault(violation)));
}

fn fault(violation: Violation) -> Fault {
    let Violation { cause, ir_line, ptx_line, asked, emitted, witness } = violation;
    let detail = format!(
        "The IR asks for `{asked}`, and the PTX does `{emitted}`.\nIn a {} test, PTX then allows {}, \
         which LLVM forbids.",
        witness.context, witness.outcome
    );
    let graph = &witness.graph;
    let threads =
        graph.nodes.iter().filter_map(|node| node.thread).max().map_or(0, |last| last + 1);
    let has_initial = graph.nodes.iter().any(|node| node.thread.is_none());
    let node = |node: &ordering::Node| Node {
        thread: node.thread.unwrap_or(threads) as u32,
        label: node.label.clone(),
    };
    let edge = |edge: &ordering::Edge| Edge {
        from: edge.from as u32,
        to: edge.to as u32,
        relation: edge.kind.to_string(),
    };
    let columns = (0..threads).map(|thread| format!("P{thread}"));
    let mut fault = Fault::new(Kind::WeakOrdering, cause.to_string(), detail).at_ptx(ptx_line);
    fault.ir_lines.push(ir_line);
    fault.evidence.witness = Some(Witness {
        asked,
        emitted,
        litmus: witness.litmus.clone(),
        outcome: witness.outcome.clone(),
        threads: columns.chain(has_initial.then(|| "initially".into())).collect(),
        nodes: graph.nodes.iter().map(node).collect(),
        edges: graph.edges.iter().map(edge).collect(),
        observed: None,
    });
    fault
}
