//! The addresses of one access in all its lanes, checked together.

use super::frame::Frame;
use crate::{
    code::Address,
    memory::Object,
    row::{LANES, Lanes, Row},
};

/// The active lanes' addresses, seen from the first of them.
pub(super) struct Addresses<'a> {
    low: &'a Lanes,
    high: &'a Lanes,
    /// All ones in the idle lanes.
    idle: &'a Lanes,
    leader_low: u32,
    leader_high: u32,
    /// The leader's, with the instruction's offset.
    pub(super) first: u64,
}

/// An object's addresses.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) start: u32,
    pub(super) len: u32,
}

impl From<&Object> for Bounds {
    #[inline(always)]
    fn from(object: &Object) -> Self {
        Self { start: object.start, len: object.len }
    }
}

impl Bounds {
    /// The offset of an aligned access that is wholly inside.
    #[inline(always)]
    pub(super) fn offset(self, address: u32, size: u32) -> Option<u32> {
        let offset = address.wrapping_sub(self.start);
        (offset <= self.len.checked_sub(size)? && address & (size - 1) == 0).then_some(offset)
    }
}

static UNIT_STEPS: Row = steps(1);
static WORD_STEPS: Row = steps(4);

const fn steps(step: u32) -> Row {
    let (mut steps, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        steps[lane] = step * lane as u32;
        lane += 1;
    }
    Row(steps)
}

impl<'a> Addresses<'a> {
    #[inline(always)]
    pub(super) fn new(frame: &'a Frame<'_>, address: &Address, mask: u32, idle: &'a Row) -> Self {
        let (low, high) = (frame.row(address.low), frame.row(address.high));
        let leader = mask.trailing_zeros() as usize % LANES;
        let first = frame.address(address, leader);
        Self { low, high, idle: &idle.0, leader_low: low[leader], leader_high: high[leader], first }
    }

    /// Whether each active lane is this far from the leader.
    #[inline(always)]
    fn follow(&self, steps: &Lanes) -> bool {
        let mut differences = 0;
        for (lane, &step) in steps.iter().enumerate() {
            let low = self.low[lane].wrapping_sub(step) ^ self.leader_low;
            differences |= (low | self.high[lane] ^ self.leader_high) & !self.idle[lane];
        }
        differences == 0
    }

    #[inline(always)]
    pub(super) fn are_uniform(&self) -> bool {
        // The last lane rules out most other patterns.
        (self.low[LANES - 1] ^ self.leader_low) & !self.idle[LANES - 1] == 0
            && self.follow(&[0; LANES])
    }

    /// Whether a whole warp has consecutive words.
    #[inline(always)]
    pub(super) fn are_consecutive(&self) -> bool {
        // Knowing the steps, the compiler would build them lane by lane.
        self.leader_low.checked_add(WORD_STEPS.0[LANES - 1]) == Some(self.low[LANES - 1])
            && self.follow(std::hint::black_box(&WORD_STEPS.0))
    }

    /// Each lane's offset, if all are in bounds and aligned. `first` is the leader's, which
    /// inactive lanes get too.
    #[inline(always)]
    pub(super) fn offsets(&self, first: u32, bounds: Bounds, size: u32) -> Option<Row> {
        let (mut offsets, mut strays, last) = (Row::JUNK, 0, bounds.len - size);
        for (lane, offset) in offsets.0.iter_mut().enumerate() {
            let (low, high, ones) = (self.low[lane], self.high[lane], !self.idle[lane]);
            let distance = low.wrapping_sub(self.leader_low) & ones;
            *offset = first.wrapping_add(distance);
            // With equal top bits, the distance between two addresses cannot wrap.
            let far = (high ^ self.leader_high | (low ^ self.leader_low) >> 31) & ones;
            strays |= far | distance & (size - 1) | *offset ^ last.min(*offset);
        }
        (strays == 0).then_some(offsets)
    }
}

/// A whole warp's indices into an array.
pub(super) struct Indices<'a> {
    row: &'a Lanes,
    pub(super) first: u32,
}

impl<'a> Indices<'a> {
    #[inline(always)]
    pub(super) fn new(row: &'a Lanes, mask: u32) -> Self {
        Self { row, first: row[mask.trailing_zeros() as usize % LANES] }
    }

    #[inline(always)]
    fn follow(&self, steps: &Lanes) -> bool {
        let mut differences = 0;
        for (lane, &step) in steps.iter().enumerate() {
            differences |= self.row[lane].wrapping_sub(step) ^ self.first;
        }
        differences == 0
    }

    #[inline(always)]
    pub(super) fn are_uniform(&self) -> bool {
        self.row[LANES - 1] == self.first && self.follow(&[0; LANES])
    }

    /// Whether they count up, and wrap neither as signed nor as unsigned.
    #[inline(always)]
    pub(super) fn are_consecutive(&self) -> bool {
        let last = self.first.wrapping_add(LANES as u32 - 1);
        last == self.row[LANES - 1]
            && (last ^ self.first) >> 31 == 0
            && self.follow(std::hint::black_box(&UNIT_STEPS.0))
    }

    /// Each lane's position in bytes, if all are among `len` words. The first lane's word is `at`.
    #[inline(always)]
    pub(super) fn positions(&self, at: u32, len: u32) -> Option<Row> {
        let (mut positions, mut strays) = (Row::JUNK, 0);
        for (position, &index) in positions.0.iter_mut().zip(self.row) {
            let word = at.wrapping_add(index.wrapping_sub(self.first));
            // With equal top bits, the distance between two indices cannot wrap.
            strays |= (index ^ self.first) >> 31 | word ^ word.min(len - 1);
            *position = word << 2;
        }
        (strays == 0).then_some(positions)
    }
}
