//! Finds data races, by keeping for each eight bytes the accesses that a later one could race with.

use super::{Order, Ordered, Seat, Stamp, View};
use launch::trace::Scope;

const GRANULE: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strength {
    Plain,
    /// It does not race with other volatile or atomic accesses, as on every GPU, but what it sees
    /// of them is not modelled.
    Volatile,
    Atomic(Scope),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub offset: u64,
    pub size: u64,
    pub strength: Strength,
    pub writes: bool,
    /// A write of what is there already. Threads that all store one value do not race.
    pub idle: bool,
    pub line: u32,
}

/// An earlier access that is not always before this one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conflict {
    pub kind: ConflictKind,
    pub thread: u32,
    pub line: u32,
}

/// From the least grave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ConflictKind {
    /// No race in this execution, but others may differ in ways that we do not follow.
    Unmodelled,
    NarrowScope,
    Race,
}

#[derive(Clone, Copy, Debug)]
struct Record {
    seat: Seat,
    time: u32,
    line: u32,
    /// The next in its list, counted from 1.
    next: u32,
    /// The bytes of the granule.
    mask: u8,
    writes: bool,
    strength: Strength,
    crowd: Crowd,
}

/// Sums up a list of volatile and atomic accesses, so that a sound one need not be walked.
#[derive(Clone, Copy, Debug)]
struct Crowd {
    narrowest: Scope,
    /// The scope that holds all their threads.
    spread: Scope,
    /// Their size, if they are all atomic and aligned to one size, and otherwise 0.
    size: u8,
}

/// The lists that each granule has.
const READS: usize = 0;
const WRITES: usize = 1;
const STRONG: usize = 2;

#[derive(Debug, Default)]
pub(crate) struct Shadow {
    /// The first record of each list, counted from 1. Empty until the first access.
    heads: Vec<[u32; 3]>,
    records: Vec<Record>,
    /// Records that are in no list.
    spare: Vec<u32>,
    /// Counts the records that have been looked at.
    pub compared: u64,
}

impl Strength {
    pub(crate) fn scope(self) -> Scope {
        if let Self::Atomic(scope) = self { scope } else { Scope::System }
    }
}

impl Shadow {
    /// Records an access to an object of `len` bytes, and returns its gravest conflict.
    pub(crate) fn touch(
        &mut self,
        len: u64,
        touch: Touch,
        view: &View,
        order: &Order,
    ) -> Option<Conflict> {
        if self.heads.is_empty() {
            self.heads = vec![[0; 3]; len.div_ceil(GRANULE) as usize];
            self.records.reserve((3 * self.heads.len()).min(1024));
        }
        let end = touch.offset + touch.size;
        let uniform = matches!(touch.strength, Strength::Atomic(_))
            && touch.size <= 128
            && touch.offset.is_multiple_of(touch.size);
        let size = if uniform { touch.size as u8 } else { 0 };
        let mut worst: Option<Conflict> = None;
        for granule in touch.offset / GRANULE..end.div_ceil(GRANULE) {
            let start = granule * GRANULE;
            let (low, high) = (touch.offset.max(start) - start, end.min(start + GRANULE) - start);
            let record = Record {
                seat: view.seat,
                time: order.stamp(view).time,
                line: touch.line,
                next: 0,
                mask: ((1u16 << high) - (1 << low)) as u8,
                writes: touch.writes,
                strength: touch.strength,
                crowd: Crowd { narrowest: touch.strength.scope(), spread: Scope::Thread, size },
            };
            self.add(granule as usize, record, touch.idle, &mut |earlier, kind| {
                let stamp = Stamp { thread: earlier.seat.thread, time: earlier.time };
                let kind = match order.ordered(stamp, view) {
                    Ordered::Always => return,
                    Ordered::ThisTime => ConflictKind::Unmodelled,
                    Ordered::No => kind,
                };
                if worst.is_none_or(|worst| worst.kind < kind) {
                    worst = Some(Conflict { kind, thread: stamp.thread, line: earlier.line });
                }
            });
        }
        worst
    }

    /// Adds `new` to a granule, after reporting each record that must be ordered before it.
    fn add(
        &mut self,
        granule: usize,
        mut new: Record,
        idle: bool,
        report: &mut impl FnMut(&Record, ConflictKind),
    ) {
        let plain = new.strength == Strength::Plain;
        let own = if !plain {
            STRONG
        } else if new.writes {
            WRITES
        } else {
            READS
        };
        let head = self.heads[granule][own].checked_sub(1).map(|at| self.records[at as usize]);
        if let Some(head) = head.filter(|_| !plain) {
            new.crowd = Crowd {
                narrowest: new.crowd.narrowest.min(head.crowd.narrowest),
                spread: head.crowd.spread.max(new.seat.distance(head.seat)),
                size: if new.crowd.size == head.crowd.size { new.crowd.size } else { 0 },
            };
        }
        let sound = !plain && new.crowd.size > 0 && new.crowd.narrowest >= new.crowd.spread;
        let walks = [new.writes, !(plain && idle), !sound];
        for list in (0..3).filter(|&list| walks[list]) {
            self.walk(granule, list, &new, plain && new.writes && !idle, report);
        }

        new.next = self.heads[granule][own];
        let repeats = |old: &Record| {
            (old.seat, old.mask, old.writes, old.strength)
                == (new.seat, new.mask, new.writes, new.strength)
        };
        match new.next.checked_sub(1).map(|at| &mut self.records[at as usize]) {
            Some(head) if repeats(head) => *head = Record { next: head.next, ..new },
            Some(head) if own == READS && (head.seat, head.time) == (new.seat, new.time) => {
                head.mask |= new.mask
            }
            _ => {
                let at = self.spare.pop().unwrap_or_else(|| {
                    self.records.push(new);
                    self.records.len() as u32
                });
                self.records[at as usize - 1] = new;
                self.heads[granule][own] = at;
            }
        }
    }

    /// With `replaces`, the bytes of `new` are dropped from the list: what is after `new` is after
    /// those records too.
    fn walk(
        &mut self,
        granule: usize,
        list: usize,
        new: &Record,
        replaces: bool,
        report: &mut impl FnMut(&Record, ConflictKind),
    ) {
        let (mut before, mut at) = (0, self.heads[granule][list]);
        while at != 0 {
            self.compared += 1;
            let old = &mut self.records[at as usize - 1];
            if old.mask & new.mask != 0
                && (old.writes || new.writes)
                && old.seat != new.seat
                && let Some(kind) = conflict(old, new)
            {
                report(old, kind);
            }
            if replaces {
                old.mask &= !new.mask;
            }
            let (next, dead) = (old.next, old.mask == 0);
            if dead {
                self.spare.push(at);
                match before {
                    0 => self.heads[granule][list] = next,
                    _ => self.records[before as usize - 1].next = next,
                }
            } else {
                before = at;
            }
            at = next;
        }
    }
}

/// What it means if two overlapping accesses, one of them a write, are not ordered.
fn conflict(old: &Record, new: &Record) -> Option<ConflictKind> {
    match (old.strength, new.strength) {
        (Strength::Plain, _) | (_, Strength::Plain) => Some(ConflictKind::Race),
        (a, b) if a.scope().min(b.scope()) < old.seat.distance(new.seat) => {
            Some(ConflictKind::NarrowScope)
        }
        (Strength::Atomic(_), Strength::Atomic(_)) if old.mask == new.mask => None,
        _ => Some(ConflictKind::Unmodelled),
    }
}
