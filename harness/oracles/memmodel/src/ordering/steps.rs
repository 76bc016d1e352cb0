//! Trace events in the form that the check works on, with both traces' memory named alike.

use crate::program::Semantics;
use launch::trace::{Action, CmpxchgOrders, Event, Object, Order, Scope};
use rustc_hash::{FxHashMap, FxHashSet};

/// What an event does, wherever it does it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Operation {
    pub action: Action,
    pub sem: Semantics,
}

impl Operation {
    pub(super) fn reads(self) -> bool {
        use Action::{CompareSwap, Load, Reduce, Update};
        matches!(self.action, Load | Update | Reduce | CompareSwap { .. })
    }

    pub(super) fn writes(self) -> bool {
        use Action::{CompareSwap, Reduce, Store, Update};
        matches!(self.action, Store | Update | Reduce | CompareSwap { swapped: true })
    }

    pub(super) fn is_compare_swap(self) -> bool {
        matches!(self.action, Action::CompareSwap { .. })
    }

    pub(super) fn is_fence(self) -> bool {
        self.action == Action::Fence
    }

    /// Whether the IR promises other threads anything about it.
    pub(super) fn concerns_others(self) -> bool {
        self.action != Action::Barrier
            && self.sem.order != Order::Plain
            && self.sem.scope > Scope::Thread
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub object: usize,
    pub is_shared: bool,
    pub start: u64,
    pub end: u64,
}

impl Span {
    pub(super) fn len(self) -> u64 {
        self.end - self.start
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.object == other.object && self.start < other.end && other.start < self.end
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub line: u32,
    pub operation: Operation,
    pub span: Option<Span>,
    pub volatile: bool,
    pub invariant: bool,
    pub cmpxchg: Option<CmpxchgOrders>,
}

pub(super) fn asked_operation(event: &Event) -> Operation {
    let sem = match event.order {
        Order::Plain => Semantics::WEAK,
        order => Semantics { order, scope: event.scope },
    };
    Operation { action: event.action, sem }
}

/// In PTX, though not in LLVM, volatile is relaxed with system scope.
fn emitted_operation(event: &Event) -> Operation {
    let mut operation = asked_operation(event);
    if event.volatile && event.order == Order::Plain {
        operation.sem = Semantics { order: Order::Relaxed, scope: Scope::System };
    }
    operation
}

/// The events, less each failed compare-and-swap that the same instruction retries at once. How
/// many of those there are depends only on the schedule.
pub(super) fn without_retries(events: &[Event]) -> impl Iterator<Item = &Event> + Clone {
    events.iter().enumerate().filter_map(|(index, event)| {
        let retried = event.action == Action::CompareSwap { swapped: false }
            && events
                .get(index + 1)
                .is_some_and(|next| next.line == event.line && next.access == event.access);
        (!retried).then_some(event)
    })
}

/// A number for each object, the same in both traces although a compiler may rename variables.
pub(super) struct Objects<'a> {
    asked: FxHashMap<&'a Object, usize>,
    emitted: FxHashMap<&'a Object, usize>,
}

impl<'a> Objects<'a> {
    pub(super) fn new(
        asked: impl Iterator<Item = &'a Event> + Clone,
        emitted: impl Iterator<Item = &'a Event> + Clone,
    ) -> Self {
        let numbered = distinct_objects(asked.clone()).into_iter().zip(0..).collect();
        let mut objects = Self { asked: numbered, emitted: FxHashMap::default() };
        let (in_ir, in_ptx) = (distinct_objects(asked.clone()), distinct_objects(emitted.clone()));
        objects.pair_by(&in_ir, &in_ptx, |object| object);
        if objects.emitted.len() < in_ptx.len() {
            objects.pair_by(&in_ir, &in_ptx, |object| (is_shared(object), letters(object)));
            // What remains goes by the order in which atomics first touch it.
            let in_ir = distinct_objects(asked.filter(|event| event.order != Order::Plain));
            let in_ptx = distinct_objects(emitted.filter(|e| emitted_operation(e).sem.is_strong()));
            objects.pair_by(&in_ir, &in_ptx, std::mem::discriminant);
        }
        objects
    }

    /// Pairs, in order, the unpaired objects that have one key, if both sides have as many.
    fn pair_by<K: Eq + std::hash::Hash>(
        &mut self,
        in_ir: &[&'a Object],
        in_ptx: &[&'a Object],
        key: impl Fn(&'a Object) -> K,
    ) {
        let taken: FxHashSet<usize> = self.emitted.values().copied().collect();
        let mut groups = FxHashMap::<K, (Vec<usize>, Vec<&Object>)>::default();
        for &object in in_ir.iter().filter(|&object| !taken.contains(&self.asked[object])) {
            groups.entry(key(object)).or_default().0.push(self.asked[object]);
        }
        for &object in in_ptx.iter().filter(|&object| !self.emitted.contains_key(object)) {
            groups.entry(key(object)).or_default().1.push(object);
        }
        for (numbers, renamed) in groups.into_values().filter(|(a, b)| a.len() == b.len()) {
            self.emitted.extend(renamed.into_iter().zip(numbers));
        }
    }

    pub(super) fn asked_steps(&self, events: &[Event]) -> Vec<Step> {
        without_retries(events).map(|e| step(e, asked_operation(e), &self.asked)).collect()
    }

    /// Accesses to objects that the IR never touched are left out.
    pub(super) fn emitted_steps(&self, events: &[Event]) -> Vec<Step> {
        without_retries(events)
            .filter(|event| {
                event.access.as_ref().is_none_or(|a| self.emitted.contains_key(&a.object))
            })
            .map(|event| step(event, emitted_operation(event), &self.emitted))
            .collect()
    }
}

fn step(event: &Event, operation: Operation, numbers: &FxHashMap<&Object, usize>) -> Step {
    let span = event.access.as_ref().map(|access| Span {
        object: numbers[&access.object],
        is_shared: is_shared(&access.object),
        start: access.offset,
        end: access.offset.saturating_add(access.size.max(1).into()),
    });
    let Event { line, volatile, invariant, cmpxchg, .. } = *event;
    Step { line, operation, span, volatile, invariant, cmpxchg }
}

fn distinct_objects<'a>(events: impl Iterator<Item = &'a Event>) -> Vec<&'a Object> {
    let mut seen = FxHashSet::default();
    let objects = events.filter_map(|event| Some(&event.access.as_ref()?.object));
    objects.filter(|&object| seen.insert(object)).collect()
}

pub(super) fn is_shared(object: &Object) -> bool {
    matches!(object, Object::Shared(_))
}

/// The name without the characters that PTX cannot spell, or that stand in for those.
fn letters(object: &Object) -> Result<String, usize> {
    match object {
        Object::Buffer(position) => Err(*position),
        Object::Global(name) | Object::Shared(name) => {
            Ok(name.chars().filter(char::is_ascii_alphanumeric).collect())
        }
    }
}
