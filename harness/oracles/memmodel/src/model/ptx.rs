//! The PTX memory consistency model for the generic proxy. The section numbers are those of the
//! PTX ISA manual.
//!
//! Coherence order and Fence-SC order are partial. Only their least choices are tried: a further
//! edge can only break an axiom or take a write's claim to be the last.

use super::relation::Relation;
use super::skeleton::Skeleton;
use super::{Budget, Limit, Orders};

pub(super) fn find<T>(
    events: &Skeleton,
    reads_from: &Relation,
    budget: &Budget,
    visit: &mut impl FnMut(Orders) -> Result<Option<T>, Limit>,
) -> Result<Option<T>, Limit> {
    let Skeleton { program_order, morally_strong, same_location, writes, .. } = events;
    // 8.9.2
    let observation = events.observation(reads_from);
    // 8.9.4, rule 4
    let patterns = release_patterns(events).then(&observation).then(&acquire_patterns(events));
    let patterns = &patterns & morally_strong;
    let before_fences = (program_order | &patterns).closure();

    // 8.9.3
    let sc_fences = events.fences & events.seq_cst;
    let sc_pairs = morally_strong.between(sc_fences, sc_fences);
    let forced = (&before_fences & &sc_pairs).closure();
    if !forced.is_irreflexive() {
        return Ok(None);
    }
    forced.find_extension(&sc_pairs, &mut |fence_order| {
        budget.spend()?;
        // 8.9.5
        let base = (&before_fences | fence_order).closure();
        let causality = observation.optional().then(&base);
        // 8.10.2, and the first rule of 8.10.6
        if (fence_order & &sc_pairs).contradicts(&base) || reads_from.contradicts(&causality) {
            return Ok(None);
        }
        // 8.10.1
        let caused = &causality.between(*writes, *writes) & &same_location.optional();
        let least = (&caused | &events.initial_order).closure();
        if !least.is_irreflexive() {
            return Ok(None);
        }
        // 8.9.6
        least.find_extension(&morally_strong.between(*writes, *writes), &mut |coherence| {
            budget.spend()?;
            let synchronizes = &patterns | &(fence_order & &sc_pairs);
            let orders = Orders::new(reads_from, coherence, synchronizes);
            if is_consistent(events, &orders, &causality) { visit(orders) } else { Ok(None) }
        })
    })
}

/// The axioms that need the whole of communication order (8.9.7).
fn is_consistent(events: &Skeleton, orders: &Orders, causality: &Relation) -> bool {
    let strong = |relation: &Relation| relation & &events.morally_strong;
    // 8.10.3
    let intervening = strong(&orders.from_reads).then(&strong(&orders.coherence));
    let atomic = (&intervening & &events.atomic_pairs).is_empty();
    // 8.10.5
    let in_thread = &events.program_order & &events.same_location;
    let sequential_per_location = (&in_thread | &strong(&orders.communication())).is_acyclic();
    // The second rule of 8.10.6
    atomic && sequential_per_location && !orders.from_reads.contradicts(causality)
}

/// 8.8: from the first operation of each release pattern to its write.
fn release_patterns(events: &Skeleton) -> Relation {
    let Skeleton { program_order, releases, fences, .. } = events;
    let strong_writes = events.writes & events.strong;
    let on_location = (program_order & &events.same_location).optional();
    &on_location.between(*releases, strong_writes)
        | &program_order.between(releases & fences, strong_writes)
}

/// 8.8: from the read of each acquire pattern to its last operation. The read of a `red` starts
/// none, unless the test spells it with an acquire, which PTX itself cannot.
fn acquire_patterns(events: &Skeleton) -> Relation {
    let Skeleton { program_order, acquires, fences, .. } = events;
    let strong_reads = events.reads & events.strong & (!events.reductions | acquires);
    let on_location = (program_order & &events.same_location).optional();
    &on_location.between(strong_reads, *acquires)
        | &program_order.between(strong_reads, acquires & fences)
}
