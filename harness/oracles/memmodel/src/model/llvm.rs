//! LLVM's memory model: that of C++20, to which the LangRef defers, with sync scopes.
//!
//! The LangRef leaves a named scope to the target. Here, as in CUDA C++, two operations
//! synchronize or share the `seq_cst` order only if each one's scope includes the other's thread.
//!
//! Data races get no special treatment, so an answer means something only for an outcome in which
//! every plain access is ordered by happens-before, or whose point is that it is not.

use super::relation::{Relation, Set};
use super::skeleton::Skeleton;
use super::{Budget, Limit, Orders};

pub(super) fn find<T>(
    events: &Skeleton,
    reads_from: &Relation,
    budget: &Budget,
    visit: &mut impl FnMut(Orders) -> Result<Option<T>, Limit>,
) -> Result<Option<T>, Limit> {
    let Skeleton { program_order, releases, acquires, fences, writes, strong, .. } = events;
    let fenced = |from: Set, to: Set| program_order.between(from, to).optional();
    let release = fenced(*fences, *writes).between(*releases, writes & strong);
    let acquire = fenced(events.reads, *fences).between(events.reads & strong, *acquires);
    let synchronizes = release.then(&events.observation(reads_from)).then(&acquire);
    let synchronizes = &synchronizes & &events.morally_strong;
    let happens_before = (program_order | &synchronizes).closure();
    if !happens_before.is_irreflexive() {
        return Ok(None);
    }
    let write_pairs = events.same_location.between(*writes, *writes);
    events.initial_order.find_extension(&write_pairs, &mut |modification_order| {
        budget.spend()?;
        let orders = Orders::new(reads_from, modification_order, synchronizes.clone());
        let coherent = !orders.communication().closure().contradicts(&happens_before);
        let intervening = orders.from_reads.then(&orders.coherence);
        let atomic = (&intervening & &events.atomic_pairs).is_empty();
        if coherent && atomic && seq_cst_order(events, &orders, &happens_before).is_acyclic() {
            visit(orders)
        } else {
            Ok(None)
        }
    })
}

/// What the single total order of `seq_cst` operations must contain ([atomics.order]).
fn seq_cst_order(events: &Skeleton, orders: &Orders, happens_before: &Relation) -> Relation {
    let Skeleton { program_order, seq_cst, .. } = events;
    let fences = seq_cst & events.fences;
    let through_threads = program_order.then(happens_before).then(program_order);
    let strongly_happens_before = &(program_order | &orders.synchronizes) | &through_threads;
    let from_fence = happens_before.between(fences, Set::MAX).optional();
    let to_fence = happens_before.between(Set::MAX, fences).optional();
    let coherence_ordered = from_fence.then(&orders.communication().closure()).then(&to_fence);
    let in_scope = (&strongly_happens_before | &coherence_ordered).between(*seq_cst, *seq_cst);
    &in_scope & &events.mutually_in_scope.optional()
}
