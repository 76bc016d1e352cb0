//! The fast path for a plain load or store whose lanes all stay inside one object. Anything else,
//! and every fault, is left to [`access`](super::access).

use super::{
    alu::{Active, each},
    frame::{Frame, LANES, Lanes, lanes},
    view::View,
};
use crate::{
    address::Space,
    code::{Access, Effect, Reg},
    memory::{Object, low_bits},
};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// How the active lanes' addresses relate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    Uniform,
    /// Consecutive words, in a full warp.
    Consecutive,
    Scattered,
}

/// Each lane's offset in an object. An inactive lane has that of the first active one.
struct Offsets {
    bytes: Lanes,
    pattern: Pattern,
}

impl Offsets {
    /// `None` unless all are inside the object and aligned. `address` is the first active lane's.
    #[inline(always)]
    fn new(
        frame: &Frame<'_>,
        access: &Access,
        active: &Active,
        address: u32,
        start: u32,
        len: u32,
    ) -> Option<Self> {
        let (low, high) = (frame.row(access.address.low), frame.row(access.address.high));
        let leader = active.mask.trailing_zeros() as usize % LANES;
        let (leader_low, leader_high) = (low[leader], high[leader]);
        let (first, last) = (address.wrapping_sub(start), len.checked_sub(access.size)?);
        let mut bytes = [0; LANES];
        let (mut stray, mut spread, mut gaps) = (0, 0, 0);
        for lane in 0..LANES {
            let ones = active.ones.0[lane];
            let distance = low[lane].wrapping_sub(leader_low) & ones;
            let offset = first.wrapping_add(distance);
            // With equal top bits, a distance cannot wrap.
            stray |= ((high[lane] ^ leader_high) | (low[lane] ^ leader_low) >> 31) & ones;
            stray |= offset ^ offset.min(last);
            spread |= distance;
            gaps |= distance ^ (4 * lane as u32);
            bytes[lane] = offset;
        }
        let pattern = match (spread, gaps) {
            (0, _) => Pattern::Uniform,
            (_, 0) => Pattern::Consecutive,
            _ => Pattern::Scattered,
        };
        (stray | (address | spread) & (access.size - 1) == 0).then_some(Self { bytes, pattern })
    }
}

/// The position and the register row of each word of the data. A narrow element counts as a word.
#[inline(always)]
fn data_rows(access: &Access) -> impl Iterator<Item = (u32, Reg)> {
    let elements = if access.results.is_empty() { &access.operands[..] } else { &access.results };
    let (step, shift) = (access.element.min(4), access.element.trailing_zeros());
    (0..access.size >> shift.min(2)).map(move |index| {
        let byte = index * step;
        (byte, elements[(byte >> shift) as usize] + (byte & (access.element - 1)) / 4)
    })
}

/// Whether other warps can see the memory, or `None` if nothing was done.
#[inline(always)]
pub(super) fn access(
    frame: &mut Frame<'_>,
    view: &View<'_>,
    access: &Access,
    active: &Active,
) -> Option<bool> {
    let is_load = match access.effect {
        Effect::Load if access.is_weak() => true,
        Effect::Store if access.is_weak() => false,
        _ => return None,
    };
    let leader = active.mask.trailing_zeros() as usize % LANES;
    let (space, address) = access.address.space.resolve(frame.address(&access.address, leader));
    if space == Space::Local {
        return on_stack(frame, view, access, active, address as u32).map(|()| false);
    }
    let object = view.near(space, address)?;
    let is_visible = !object.is_read_only();
    if if is_visible { view.grid.is_observed } else { !is_load } {
        return None;
    }
    let offsets = Offsets::new(frame, access, active, address as u32, object.start, object.len)?;
    for (byte, reg) in data_rows(access) {
        let part =
            Part { object, offsets: &offsets, skew: object.start % 4 + byte, size: access.element };
        let row = &mut frame.rows[reg as usize];
        if is_load {
            active.write(row, part.load());
        } else {
            part.store(&row.0, active.mask, view.grid.lock.is_some());
        }
    }
    Some(is_visible)
}

/// One word or narrow element for each lane.
struct Part<'a> {
    object: &'a Object,
    offsets: &'a Offsets,
    /// What turns an offset into a position in the object's words.
    skew: u32,
    size: u32,
}

impl Part<'_> {
    #[inline(always)]
    fn position(&self, lane: usize) -> u32 {
        self.offsets.bytes[lane] + self.skew
    }

    #[inline(always)]
    fn word(&self, lane: usize) -> &AtomicU32 {
        &self.object.words[self.position(lane) as usize / 4]
    }

    #[inline(always)]
    fn consecutive(&self) -> &[AtomicU32] {
        &self.object.words[self.position(0) as usize / 4..][..LANES]
    }

    #[inline(always)]
    fn load(&self) -> Lanes {
        let words = match self.offsets.pattern {
            Pattern::Uniform => [self.word(0).load(Relaxed); LANES],
            Pattern::Consecutive => {
                let words = self.consecutive();
                each(|lane| words[lane].load(Relaxed))
            }
            Pattern::Scattered => each(|lane| self.word(lane).load(Relaxed)),
        };
        if self.size >= 4 {
            return words;
        }
        let mask = low_bits(8 * self.size) as u32;
        each(|lane| words[lane] >> (self.position(lane) % 4 * 8) & mask)
    }

    #[inline(never)]
    fn store(&self, values: &Lanes, mask: u32, contended: bool) {
        if self.size < 4 {
            for lane in lanes(mask) {
                let address = self.object.start / 4 * 4 + self.position(lane);
                let new = u128::from(u64::from(values[lane]) & low_bits(8 * self.size));
                self.object.flip(address, self.object.load(address, self.size) ^ new, contended);
            }
        } else if self.offsets.pattern == Pattern::Consecutive {
            self.consecutive()
                .iter()
                .zip(values)
                .for_each(|(word, &value)| word.store(value, Relaxed));
        } else {
            lanes(mask).for_each(|lane| self.word(lane).store(values[lane], Relaxed));
        }
    }
}

/// Whole words of a variable in the running function's own frame.
#[inline(always)]
fn on_stack(
    frame: &mut Frame<'_>,
    view: &View<'_>,
    access: &Access,
    active: &Active,
    address: u32,
) -> Option<()> {
    let (extent, _) = frame.variable_near(address, view.grid.options.alignment)?;
    if access.element < 4 || !extent.start.is_multiple_of(4) {
        return None;
    }
    let offsets = Offsets::new(frame, access, active, address, extent.start, extent.len)?;
    let is_load = !access.results.is_empty();
    for (byte, reg) in data_rows(access) {
        let rows = |lane: usize| {
            let (memory, register) =
                ((extent.row + (offsets.bytes[lane] + byte) / 4) as usize, reg as usize);
            if is_load { (register, memory) } else { (memory, register) }
        };
        if offsets.pattern == Pattern::Uniform {
            let (to, from) = rows(0);
            let values = frame.rows[from].0;
            active.write(&mut frame.rows[to], values);
        } else {
            for lane in lanes(active.mask) {
                let (to, from) = rows(lane);
                frame.rows[to].0[lane] = frame.rows[from].0[lane];
            }
        }
    }
    Some(())
}
