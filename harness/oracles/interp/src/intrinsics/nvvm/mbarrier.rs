//! mbarriers. What a test of one returns may depend on timing, unless the thread only spins on it
//! or barriers order it with all that changes the mbarrier.

use super::{Modifiers, memory};
use crate::{
    intrinsics::{Intrinsic, Query, intrinsic},
    machine::{Current, Operation, Pause},
    memory::{NodeId, ObjectId, Order, Place, Stamp, Strength, Touch},
    stop::{Result, undefined},
    value::{Cause, Contents, Int, Scalar, Value},
};
use launch::trace::Scope;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

const MAX_COUNT: i64 = (1 << 20) - 1;

#[derive(Default)]
pub(crate) struct Mbarriers(FxHashMap<(ObjectId, u64), Mbarrier>);

#[derive(Default)]
struct Mbarrier {
    phase: u32,
    expected: i64,
    pending: i64,
    transactions: i64,
    current: Phase,
    previous: Phase,
    /// The asynchronous operations that have yet to signal it, oldest first.
    tracked: VecDeque<(Signal, NodeId)>,
}

/// What an asynchronous operation does to its mbarrier when it ends.
#[derive(Clone, Copy)]
pub(crate) struct Signal {
    pub arrivals: i64,
    pub bytes: i64,
}

impl Mbarriers {
    /// At the end of a launch, when all shared memory is gone.
    pub(crate) fn check_landed(&self) -> Result<()> {
        match self.0.values().flat_map(|it| &it.tracked).any(|(signal, _)| signal.bytes > 0) {
            true => undefined("a block ends while a copy to its shared memory is in flight"),
            false => Ok(()),
        }
    }
}

impl Mbarrier {
    /// Starts the next phase if this one is complete, and says whether it was.
    fn advance(&mut self, order: &mut Order) -> Result<bool> {
        if self.pending < 0 || self.transactions.abs() > MAX_COUNT {
            return undefined("a count of an mbarrier is out of range");
        } else if (self.pending, self.transactions) != (0, 0) {
            return Ok(false);
        }
        self.previous = std::mem::take(&mut self.current);
        self.previous.released = vec![order.gather([], &self.previous.released)];
        (self.phase, self.pending) = (self.phase.wrapping_add(1), self.expected);
        Ok(true)
    }

    /// Ends tracked operations until the phase is complete.
    fn land(&mut self, order: &mut Order) -> Result<()> {
        while let Some((Signal { arrivals, bytes }, node)) = self.tracked.pop_front() {
            (self.pending, self.transactions) =
                (self.pending - arrivals, self.transactions - bytes);
            self.current.released.push(node);
            self.current.asynchronous = true;
            if self.advance(order)? {
                break;
            }
        }
        Ok(())
    }
}

/// Has the mbarrier at `place` track an operation. A wait for its phase also acquires `others`.
pub(crate) fn track(
    now: &mut Current,
    operation: &Operation,
    place: Place,
    (signal, others): (Signal, &[NodeId]),
) -> Result<()> {
    let (strength, line) = (Strength::Atomic(Scope::System), now.instruction().line);
    let (offset, memory) = (place.offset, &mut now.machine.memory);
    let touch = Touch { offset, size: 8, strength, writes: true, idle: false, line, promise: None };
    memory.check_race(place.object, touch, &operation.view)?;
    let Some(mbarrier) = now.machine.mbarriers.0.get_mut(&(place.object, offset)) else {
        return missing();
    };
    let own = memory.order.completion(&operation.view);
    mbarrier.tracked.push_back((signal, memory.order.gather([], &[others, &[own]].concat())));
    now.machine.progress += 1;
    Ok(())
}

#[derive(Default)]
struct Phase {
    changes: Vec<Stamp>,
    /// The operations that saw it incomplete, or how far it had come.
    sightings: Vec<Stamp>,
    released: Vec<NodeId>,
    /// The hardware arrives when a copy is done.
    asynchronous: bool,
}

/// What an operation adds to the counts.
#[derive(Clone, Copy, Default)]
struct Change {
    arrivals: i64,
    drops: bool,
    transactions: i64,
    releases: bool,
    may_complete: bool,
    asynchronous: bool,
}

pub(super) fn find(query: &Query) -> Option<Intrinsic> {
    let copies = query.name.strip_prefix("cp.async.");
    let name = copies.unwrap_or(query.name).strip_prefix("mbarrier.")?;
    let (operation, mut modifiers) = Modifiers::of(name);
    modifiers.0.retain(|word| !matches!(*word, "shared" | "scope" | "space" | "cta" | "cluster"));
    let [relaxed, drops, expects, tx, incomplete, no_increment, parity, timed] =
        ["relaxed", "drop", "expect", "tx", "noComplete", "noinc", "parity", "tl"]
            .map(|word| modifiers.take(word));
    let base = Change { releases: !relaxed, may_complete: !incomplete, drops, ..Change::default() };
    match (operation, &modifiers.0[..], query.shape) {
        ("arrive", [], "(p)") if copies.is_some() => intrinsic(move |now| {
            memory::finish_copies(now, u64::MAX)?;
            change(now, Change { arrivals: no_increment.into(), asynchronous: true, ..base })
        }),
        _ if copies.is_some() => None,
        ("init", [], "(p,i32)") => intrinsic(initialise),
        ("inval", [], "(p)") => intrinsic(|now| {
            let key = touch(now, Strength::Plain)?;
            match now.machine.mbarriers.0.remove(&key) {
                // An arrival that may be still to come is a race, which `touch` has found.
                Some(mbarrier) if mbarrier.tracked.iter().all(|(it, _)| it.bytes == 0) => {
                    Ok(Value::void())
                }
                Some(_) => undefined("an mbarrier is invalidated while it tracks an operation"),
                None => missing(),
            }
        }),
        ("arrive", [], "i64(p)") => {
            intrinsic(move |now| change(now, Change { arrivals: 1, ..base }))
        }
        ("arrive", [], "i64(p,i32)" | "(p,i32)") => intrinsic(move |now| {
            let count = now.number(1, "a count")? as i64;
            let (arrivals, transactions) = if expects && tx { (1, count) } else { (count, 0) };
            if arrivals == 0 {
                return undefined("an arrival of no threads at an mbarrier");
            }
            change(now, Change { arrivals, transactions, ..base })
        }),
        ("expect" | "complete", [], "(p,i32)") if tx => {
            let sign = if operation == "expect" { 1 } else { -1 };
            intrinsic(move |now| {
                let transactions = sign * now.number(1, "a count")? as i64;
                change(now, Change { transactions, releases: false, ..base })
            })
        }
        // The end of an `st.async` or a `red.async` in inline assembly.
        ("complete", ["release"], "(p,i32)") if tx => intrinsic(move |now| {
            let transactions = -(now.number(1, "a count")? as i64);
            change(now, Change { transactions, asynchronous: true, ..base })
        }),
        ("test" | "try", ["wait"], shape) => {
            let (phase, limit) =
                (if parity { "i32" } else { "i64" }, if timed { ",i32" } else { "" });
            intrinsic(move |now| test(now, parity))
                .filter(|_| shape == format!("i1(p,{phase}{limit})"))
        }
        ("pending", ["count"], "i32(i64)") => {
            intrinsic(|now| match (state(now.scalar(0))? >> 32) as u32 {
                0 => {
                    undefined("the pending count of a state that is not from a noComplete arrival")
                }
                count => {
                    glimpse(now);
                    Ok(Scalar::u32(count).into())
                }
            })
        }
        _ => None,
    }
}

/// For a look at a phase that is not over. Only a later arrival shows whether order mattered.
fn glimpse(now: &mut Current) {
    (now.agent.depends_on_schedule, now.machine.memory.has_strong_access) = (true, true);
}

fn missing<T>() -> Result<T> {
    undefined("the mbarrier is not initialised")
}

/// Checks the access to the mbarrier that the first argument points to, and returns its key.
fn touch(now: &mut Current, strength: Strength) -> Result<(ObjectId, u64)> {
    let place = now.locate(&now.access(0, 8), 8, true)?;
    memory::shared(now)?;
    let line = now.instruction().line;
    let touch = Touch {
        offset: place.offset,
        size: 8,
        strength,
        writes: true,
        idle: false,
        line,
        promise: None,
    };
    now.machine.memory.check_race(place.object, touch, &now.agent.view)?;
    now.machine.memory[place.object].contents.paste_bytes(place.offset, Contents::undef(8));
    Ok((place.object, place.offset))
}

fn initialise(now: &mut Current) -> Result<Value> {
    let (key, count) = (touch(now, Strength::Plain)?, now.number(1, "a count")? as i64);
    let fresh = Mbarrier { expected: count, pending: count, ..Mbarrier::default() };
    if !(1..=MAX_COUNT).contains(&count) {
        return undefined(format!("an mbarrier for {count} threads"));
    } else if now.machine.mbarriers.0.insert(key, fresh).is_some() {
        return undefined("an mbarrier is initialised twice");
    }
    Ok(Value::void())
}

/// The state that an arrival returned. Its bits are opaque to the program; in the example they
/// hold the phase, and above it the pending count.
fn state(token: &Scalar) -> Result<u64> {
    match token.cause() {
        Some(Cause::Hardware) => Ok(token.bits() as u64),
        _ => undefined("an mbarrier's state does not come from an arrival"),
    }
}

fn change(now: &mut Current, change: Change) -> Result<Value> {
    let (key, line) = (touch(now, Strength::Atomic(Scope::System))?, now.instruction().line);
    let (memory, view) = (&mut now.machine.memory, &now.agent.view);
    let Some(mbarrier) = now.machine.mbarriers.0.get_mut(&key) else { return missing() };
    let Phase { changes, sightings, released, asynchronous } = &mut mbarrier.current;
    let stamp = memory.order.stamp(view);
    let seen = if change.may_complete { &[][..] } else { &changes[..] };
    if !sightings.iter().chain(seen).all(|&earlier| memory.order.is_always_before(earlier, view)) {
        memory.steer(Cause::Schedule, "what an mbarrier shows", line);
    }
    changes.push(stamp);
    sightings.extend((!change.may_complete).then_some(stamp));
    released.extend(if change.releases {
        Some(memory.order.gather([view], &[]))
    } else {
        view.last_fence()
    });
    *asynchronous |= change.asynchronous;

    let shown = if change.may_complete { 0 } else { mbarrier.pending as u128 };
    let token = Int::new(64, shown << 32 | u128::from(mbarrier.phase));
    mbarrier.transactions += change.transactions;
    mbarrier.pending -= change.arrivals;
    mbarrier.expected -= if change.drops { change.arrivals } else { 0 };
    if mbarrier.advance(&mut memory.order)? && !change.may_complete {
        return undefined("a noComplete arrival completes the phase");
    }
    now.machine.progress += 1;
    Ok(Scalar::any(token, Cause::Hardware).into())
}

fn test(now: &mut Current, by_parity: bool) -> Result<Value> {
    let (key, line) = (touch(now, Strength::Atomic(Scope::System))?, now.instruction().line);
    let asked = if by_parity { now.number(1, "a parity")? } else { state(now.scalar(1))? } as u32;
    let spins = now.repeats_until_true();
    let (memory, view) = (&mut now.machine.memory, &mut now.agent.view);
    let Some(mbarrier) = now.machine.mbarriers.0.get_mut(&key) else { return missing() };
    let age = mbarrier.phase.wrapping_sub(asked);
    // Triton passes a sign-extended bit, and ptxas reads only the lowest.
    if by_parity && !matches!(asked, 0 | 1 | u32::MAX) {
        return undefined("a parity is 0 or 1");
    } else if !by_parity && age > 1 {
        return undefined("a test of a phase that is neither the current one nor the one before");
    }
    let complete = age % 2 == 1;
    let Phase { changes, asynchronous, .. } = &mbarrier.previous;
    let certain =
        !asynchronous && changes.iter().all(|&stamp| memory.order.is_always_before(stamp, view));
    if complete && !spins && !certain {
        memory.steer(Cause::Schedule, "what an mbarrier shows", line);
    }
    if !complete {
        mbarrier.current.sightings.extend((!spins).then(|| memory.order.stamp(view)));
        now.agent.pause = Some(Pause::Yield);
        if !mbarrier.tracked.is_empty() {
            if !spins {
                memory.steer(Cause::Schedule, "what an mbarrier shows", line);
            }
            mbarrier.land(&mut memory.order)?;
            now.machine.progress += 1;
        }
    } else if let [node] = mbarrier.previous.released[..] {
        memory.order.await_node(view, node);
        now.agent.depends_on_schedule |= memory.has_strong_access;
    }
    if !complete && !spins {
        glimpse(now);
    }
    Ok(Scalar::bool(complete).into())
}
