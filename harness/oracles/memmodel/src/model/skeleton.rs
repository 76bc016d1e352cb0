//! The sets and relations of a path that hold whichever writes its reads take their values from.

use super::path::{Event, Kind};
use super::relation::{Relation, Set};
use crate::program::Program;
use launch::trace::Order;

pub(super) struct Skeleton {
    pub reads: Set,
    pub writes: Set,
    pub fences: Set,
    /// Atomic accesses and fences.
    pub strong: Set,
    /// Reads and fences that acquire.
    pub acquires: Set,
    /// Writes and fences that release.
    pub releases: Set,
    pub seq_cst: Set,
    /// The reads of `red` instructions.
    pub reductions: Set,
    pub program_order: Relation,
    /// Pairs of accesses to one location.
    pub same_location: Relation,
    /// From the read of an atomic operation to its write.
    pub atomic_pairs: Relation,
    /// From a location's initial write to its other writes.
    pub initial_order: Relation,
    /// From a read to the events that use its value.
    pub dependencies: Relation,
    /// Operations of one thread, and strong ones whose scopes include each other's thread.
    pub mutually_in_scope: Relation,
    /// Those of `mutually_in_scope` that are not accesses to different locations.
    pub morally_strong: Relation,
}

impl Skeleton {
    pub(super) fn new(program: &Program, events: &[Event]) -> Self {
        let set = |member: &dyn Fn(&Event) -> bool| -> Set {
            events.iter().rev().fold(0, |set, event| set << 1 | Set::from(member(event)))
        };
        let relation = |related: &dyn Fn(&Event, &Event) -> bool| {
            Relation::from_fn(events.len(), |a, b| a != b && related(&events[a], &events[b]))
        };
        let earlier = Relation::from_fn(events.len(), |a, b| a < b);
        let same_thread = relation(&|a, b| a.source.zip(b.source).is_some_and(|(a, b)| a.0 == b.0));
        let same_location = relation(&|a, b| a.location.is_some() && a.location == b.location);
        let mutually_in_scope = relation(&|a, b| {
            let Some(((first, _), (second, _))) = a.source.zip(b.source) else { return false };
            let distance = program.threads[first].place.distance(program.threads[second].place);
            first == second || a.sem.reaches(distance) && b.sem.reaches(distance)
        });
        let not_apart = relation(&|a, b| a.location.zip(b.location).is_none_or(|(a, b)| a == b));
        let writes = set(&|event| event.kind == Kind::Write);
        Self {
            reads: set(&|event| event.kind == Kind::Read),
            writes,
            fences: set(&|event| event.kind == Kind::Fence),
            strong: set(&|event| event.sem.is_strong()),
            acquires: set(&|event| event.kind != Kind::Write && event.sem.acquires()),
            releases: set(&|event| event.kind != Kind::Read && event.sem.releases()),
            seq_cst: set(&|event| event.sem.order == Order::SeqCst),
            reductions: set(&|event| event.is_reduction),
            program_order: &earlier & &same_thread,
            atomic_pairs: &earlier & &relation(&|a, b| a.source.is_some() && a.source == b.source),
            initial_order: same_location.between(set(&|event| event.source.is_none()), writes),
            dependencies: Relation::from_fn(events.len(), |a, b| {
                events[b].depends_on >> a & 1 == 1
            }),
            same_location,
            morally_strong: &mutually_in_scope & &not_apart,
            mutually_in_scope,
        }
    }

    /// From a write to each read that observes it, directly or through a chain of atomic
    /// operations. PTX calls this observation order; for LLVM it is a release sequence and the
    /// read at its end.
    pub(super) fn observation(&self, reads_from: &Relation) -> Relation {
        let direct = reads_from & &self.morally_strong;
        direct.then(&self.atomic_pairs.then(&direct).closure().optional())
    }
}
