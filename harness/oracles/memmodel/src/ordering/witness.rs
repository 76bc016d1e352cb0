//! The evidence for a violation, as plain data.

use crate::litmus::{Test, print};
use crate::model::{Execution, Kind};

/// A small program with the emitted operations in it, and an outcome of it that the PTX model
/// allows and LLVM's forbids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// The kind of program, such as `message passing`.
    pub context: &'static str,
    /// The program as a litmus test, whose final clause says that the outcome exists.
    pub litmus: String,
    /// Such as `P1:r0 == 1 /\ P1:r1 == 0`.
    pub outcome: String,
    /// An execution that has the outcome.
    pub graph: Graph,
}

/// One execution: its events, and the relations between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    /// Each thread and where it runs, such as `P1@cta 1,gpu 0`.
    pub threads: Vec<String>,
    /// The initial values, then each thread's events in program order.
    pub nodes: Vec<Node>,
    /// The relations.
    pub edges: Vec<Edge>,
}

/// An event of a [`Graph`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// `None` for a location's initial value.
    pub thread: Option<usize>,
    /// Such as `ld.acquire.gpu reads x=1`.
    pub label: String,
}

/// A relation between two events of a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Indices of nodes.
    pub from: usize,
    /// The position of the later node.
    pub to: usize,
    /// Which relation it is.
    pub kind: EdgeKind,
}

/// Each prints as its usual abbreviation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum EdgeKind {
    /// From an event to the next in its thread.
    #[strum(to_string = "po")]
    ProgramOrder,
    /// From a write to a read of its value.
    #[strum(to_string = "rf")]
    ReadsFrom,
    /// From a write to a later one of the same location.
    #[strum(to_string = "co")]
    Coherence,
    /// From a read to a write that overwrites what it read.
    #[strum(to_string = "fr")]
    FromRead,
    /// From a release to an acquire that observes it.
    #[strum(to_string = "sw")]
    Synchronizes,
}

impl Witness {
    pub(super) fn new(context: &'static str, test: &Test, execution: &Execution) -> Self {
        let outcome = print::condition(&test.program, &test.condition);
        Self { context, litmus: test.to_string(), outcome, graph: Graph::new(test, execution) }
    }
}

impl Graph {
    fn new(Test { program, .. }: &Test, execution: &Execution) -> Self {
        let Execution { events, values, program_order, orders } = execution;
        let mut nodes = Vec::new();
        let mut node_of = Vec::new();
        for (event, value) in events.iter().zip(values) {
            node_of.push(nodes.len());
            let is_used = events.iter().any(|e| e.source.is_some() && e.location == event.location);
            let access = event.location.zip(*value);
            let access =
                access.map(|(at, value)| format!("{}={value}", program.locations[at].name));
            let access = access.unwrap_or_default();
            let instruction =
                event.source.map(|(thread, index)| &program.threads[thread].code[index]);
            let label = match (instruction.map(print::mnemonic), event.kind) {
                (None, _) if !is_used => continue,
                (None, _) => format!("initially {access}"),
                (Some(name), Kind::Read) => format!("{name} reads {access}"),
                (Some(name), Kind::Write) => format!("{name} writes {access}"),
                (Some(name), Kind::Fence) => name,
            };
            nodes.push(Node { thread: event.source.map(|(thread, _)| thread), label });
        }

        let mut edges = Vec::new();
        for (kind, relation) in [
            (EdgeKind::ProgramOrder, &program_order.immediate()),
            (EdgeKind::ReadsFrom, &orders.reads_from),
            (EdgeKind::Coherence, &orders.coherence.immediate()),
            (EdgeKind::FromRead, &orders.from_reads),
            (EdgeKind::Synchronizes, &orders.synchronizes.immediate()),
        ] {
            let all =
                relation.pairs().map(|(a, b)| Edge { from: node_of[a], to: node_of[b], kind });
            let says_more_than_program_order = |edge: &Edge| {
                matches!(kind, EdgeKind::ProgramOrder | EdgeKind::ReadsFrom)
                    || nodes[edge.from].thread != nodes[edge.to].thread
            };
            edges.extend(all.filter(says_more_than_program_order));
        }
        let threads = (0..program.threads.len()).map(|index| print::heading(program, index));
        Self { threads: threads.collect(), nodes, edges }
    }
}
