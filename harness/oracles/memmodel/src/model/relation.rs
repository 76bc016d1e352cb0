//! Binary relations over the events of one execution, as rows of bits.

use smallvec::{SmallVec, smallvec};
use std::ops::{BitAnd, BitOr};

/// A set of events, one bit each.
pub(crate) type Set = u64;

pub(super) const MAX_EVENTS: usize = Set::BITS as usize;

pub(super) fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Relation(SmallVec<[Set; 24]>);

impl Relation {
    pub(super) fn empty(events: usize) -> Self {
        Self(smallvec![0; events])
    }

    pub(super) fn from_fn(events: usize, related: impl Fn(usize, usize) -> bool) -> Self {
        let row = |a| (0..events).filter(|&b| related(a, b)).fold(0, |row, b| row | 1 << b);
        Self((0..events).map(row).collect())
    }

    pub(super) fn insert(&mut self, from: usize, to: usize) {
        self.0[from] |= 1 << to;
    }

    pub(super) fn contains(&self, from: usize, to: usize) -> bool {
        self.0[from] >> to & 1 == 1
    }

    pub(super) fn successors(&self, from: usize) -> Set {
        self.0[from]
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().enumerate().flat_map(|(from, &row)| members(row).map(move |to| (from, to)))
    }

    pub(super) fn inverse(&self) -> Self {
        let mut inverse = Self::empty(self.0.len());
        self.pairs().for_each(|(from, to)| inverse.insert(to, from));
        inverse
    }

    /// The composition: one step of `self`, then one of `next`.
    pub(super) fn then(&self, next: &Self) -> Self {
        Self(self.0.iter().map(|&row| members(row).fold(0, |to, via| to | next.0[via])).collect())
    }

    /// The pairs that start in `from` and end in `to`.
    pub(super) fn between(&self, from: Set, to: Set) -> Self {
        let rows = self.0.iter().enumerate();
        Self(rows.map(|(event, &row)| if from >> event & 1 == 1 { row & to } else { 0 }).collect())
    }

    /// Zero steps or one.
    pub(super) fn optional(&self) -> Self {
        Self(self.0.iter().enumerate().map(|(event, &row)| row | 1 << event).collect())
    }

    /// One step or more.
    pub(super) fn closure(&self) -> Self {
        let mut rows = self.0.clone();
        for via in 0..rows.len() {
            let onward = rows[via];
            rows.iter_mut().filter(|row| **row >> via & 1 == 1).for_each(|row| *row |= onward);
        }
        Self(rows)
    }

    /// Of a transitive relation, the pairs with nothing between them.
    pub(crate) fn immediate(&self) -> Self {
        self.combine(&self.then(self), |all, indirect| all & !indirect)
    }

    pub(super) fn is_irreflexive(&self) -> bool {
        (0..self.0.len()).all(|event| !self.contains(event, event))
    }

    pub(super) fn is_acyclic(&self) -> bool {
        self.closure().is_irreflexive()
    }

    /// Whether the two relations order some pair in opposite ways.
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        self.pairs().any(|(from, to)| other.contains(to, from))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(|&row| row == 0)
    }

    /// Tries each least extension of this strict partial order that orders every pair of `pairs`
    /// one way or the other, until `visit` finds something.
    pub(super) fn find_extension<T, E>(
        &self,
        pairs: &Self,
        visit: &mut impl FnMut(&Self) -> Result<Option<T>, E>,
    ) -> Result<Option<T>, E> {
        let is_open = |&(a, b): &_| a != b && !self.contains(a, b) && !self.contains(b, a);
        let Some((a, b)) = pairs.pairs().find(is_open) else { return visit(self) };
        for (first, second) in [(a, b), (b, a)] {
            let mut extended = self.clone();
            extended.insert(first, second);
            if let Some(found) = extended.closure().find_extension(pairs, visit)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn combine(&self, other: &Self, rows: impl Fn(Set, Set) -> Set) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&a, &b)| rows(a, b)).collect())
    }
}

impl BitOr for &Relation {
    type Output = Relation;

    fn bitor(self, other: Self) -> Relation {
        self.combine(other, Set::bitor)
    }
}

impl BitAnd for &Relation {
    type Output = Relation;

    fn bitand(self, other: Self) -> Relation {
        self.combine(other, Set::bitand)
    }
}
