//! The fast path for a plain load or store whose lanes all stay inside one object. Anything else,
//! and every fault, is left to [`access`](super::access).

use super::{frame::Frame, view::View};
use crate::{
    address::Space,
    code::{Access, Effect, Reg},
    memory::{Object, low_bits},
    row::{Active, GROUP, LANES, Lanes, Row, group, lanes},
};
use multiversion::multiversion;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The active lanes' addresses, seen from the first of them.
struct Addresses<'a> {
    low: &'a Row,
    high: &'a Row,
    active: Active,
    leader_low: u32,
    leader_high: u32,
    size: u32,
}

/// An object's addresses.
#[derive(Clone, Copy)]
struct Bounds {
    start: u32,
    len: u32,
}

impl Addresses<'_> {
    /// Whether the active lanes' addresses go up by this much from each lane to the next.
    #[inline(always)]
    fn have_stride(&self, stride: u32) -> bool {
        let mut differences = [0; GROUP];
        for index in 0..LANES / GROUP {
            let (low, high, ones) =
                (self.low.group(index), self.high.group(index), self.active.ones(index));
            let expected =
                group(|i| self.leader_low.wrapping_add(stride * (GROUP * index + i) as u32));
            differences = group(|i| {
                differences[i] | (low[i] ^ expected[i] | high[i] ^ self.leader_high) & ones[i]
            });
        }
        differences.into_iter().fold(0, |all, bits| all | bits) == 0
    }

    /// Whether a whole warp has consecutive words.
    #[inline(always)]
    fn are_consecutive(&self) -> bool {
        self.size == 4
            && self.active.mask == u32::MAX
            && self.leader_low < u32::MAX - 128
            && self.have_stride(4)
    }

    /// Each lane's offset, if all are in bounds and aligned. `first` is the leader's, which
    /// inactive lanes get too.
    #[inline(always)]
    fn offsets(&self, first: u32, bounds: Bounds) -> Option<Lanes> {
        let (mut offsets, mut strays, last) = (Row::JUNK, [0; GROUP], bounds.len - self.size);
        for index in 0..LANES / GROUP {
            let (low, high, ones) =
                (self.low.group(index), self.high.group(index), self.active.ones(index));
            let offset =
                group(|i| first.wrapping_add(low[i].wrapping_sub(self.leader_low) & ones[i]));
            // With equal top bits, the distance between two addresses cannot wrap.
            let far = group(|i| {
                (high[i] ^ self.leader_high | (low[i] ^ self.leader_low) >> 31) & ones[i]
            });
            let misaligned = group(|i| (offset[i] ^ first) & (self.size - 1));
            strays =
                group(|i| strays[i] | far[i] | misaligned[i] | offset[i] ^ offset[i].min(last));
            offsets.set_group(index, offset);
        }
        (strays.into_iter().fold(0, |all, bits| all | bits) == 0).then_some(offsets.0)
    }
}

impl Bounds {
    /// The offset of an aligned access that is wholly inside.
    #[inline(always)]
    fn offset(self, address: u32, size: u32) -> Option<u32> {
        let offset = address.wrapping_sub(self.start);
        (offset <= self.len.checked_sub(size)? && address & (size - 1) == 0).then_some(offset)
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
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
pub(super) fn access(
    frame: &mut Frame,
    view: &View,
    access: &Access,
    active: Active,
) -> Option<bool> {
    let is_load = match access.effect {
        Effect::Load if access.is_weak() => true,
        Effect::Store if access.is_weak() => false,
        _ => return None,
    };
    let (low, high, size) = (
        &frame.rows[access.address.low as usize],
        &frame.rows[access.address.high as usize],
        access.size,
    );
    let leader = active.mask.trailing_zeros() as usize % LANES;
    let addresses = Addresses {
        low,
        high,
        active,
        leader_low: low.0[leader],
        leader_high: high.0[leader],
        size,
    };
    let (space, address) = access.address.space.resolve(frame.address(&access.address, leader));

    if space == Space::Local {
        let (extent, _) = frame.variable_near(address as u32, view.grid.options.alignment)?;
        let bounds = Bounds { start: extent.start, len: extent.len };
        let first = bounds
            .offset(address as u32, size)
            .filter(|first| (first | access.element).is_multiple_of(4))?;
        if addresses.have_stride(0) {
            for (byte, reg) in data_rows(access) {
                let memory = extent.row + (first + byte) / 4;
                let (to, from) = if is_load { (reg, memory) } else { (memory, reg) };
                let values = frame.rows[from as usize];
                active.write(&mut frame.rows[to as usize], values);
            }
        } else {
            let offsets = addresses.offsets(first, bounds)?;
            scattered_on_stack(frame, access, extent.row, &offsets, active.mask);
        }
        return Some(false);
    }

    let object = view.near(space, address)?;
    let is_visible = !object.is_read_only();
    if if is_visible { view.grid.is_observed } else { !is_load } {
        return None;
    }
    let bounds = Bounds { start: object.start, len: object.len };
    let first = bounds.offset(address as u32, size)?;
    let (skew, contended) = (object.start % 4, view.grid.lock.is_some());
    let is_uniform =
        is_load && (active.mask & 3 != 3 || low.0[0] == low.0[1]) && addresses.have_stride(0);
    if is_uniform {
        for (byte, reg) in data_rows(access) {
            let value = element(object, first + skew + byte, access.element);
            active.write(&mut frame.rows[reg as usize], Row([value; LANES]));
        }
    } else if access.element == 4 && addresses.are_consecutive() {
        let words = object.words.get((first + skew) as usize / 4..)?.first_chunk();
        let words = words.filter(|_| bounds.len - first >= 4 * LANES as u32)?;
        if is_load {
            frame.rows[access.results[0] as usize].0 = load_row(words, contended);
        } else {
            words
                .iter()
                .zip(frame.row(access.operands[0]))
                .for_each(|(word, &value)| word.store(value, Relaxed));
        }
    } else {
        let offsets = addresses.offsets(first, bounds)?;
        scattered(frame, access, object, &offsets, active.mask, contended);
    }
    Some(is_visible)
}

/// A word or narrow element, by its position in an object's words.
#[inline(always)]
fn element(object: &Object, position: u32, size: u32) -> u32 {
    let word = object.words[position as usize / 4].load(Relaxed);
    if size >= 4 { word } else { word >> (position % 4 * 8) & low_bits(8 * size) as u32 }
}

#[inline(always)]
fn load_row(words: &[AtomicU32; LANES], contended: bool) -> Lanes {
    if contended {
        return words.each_ref().map(|word| word.load(Relaxed));
    }
    // SAFETY: `AtomicU32` has the layout of `u32`. A launch has its memory to itself, and this is
    // its only host thread, so nothing writes meanwhile. Atomic loads are never vectorised.
    unsafe { words.as_ptr().cast::<Lanes>().read() }
}

#[inline(never)]
fn scattered(
    frame: &mut Frame<'_>,
    access: &Access,
    object: &Object,
    offsets: &Lanes,
    mask: u32,
    contended: bool,
) {
    let size = access.element;
    for (byte, reg) in data_rows(access) {
        let row = &mut frame.rows[reg as usize].0;
        let positions = lanes(mask).map(|lane| (lane, offsets[lane] + object.start % 4 + byte));
        if !access.results.is_empty() {
            positions.for_each(|(lane, position)| row[lane] = element(object, position, size));
        } else if size >= 4 {
            positions.for_each(|(lane, position)| {
                object.words[position as usize / 4].store(row[lane], Relaxed)
            });
        } else {
            for (lane, position) in positions {
                let flipped =
                    element(object, position, size) ^ row[lane] & low_bits(8 * size) as u32;
                object.flip(object.start / 4 * 4 + position, flipped.into(), contended);
            }
        }
    }
}

/// Whole words of a variable in the running function's own frame, from this row on.
#[inline(never)]
fn scattered_on_stack(
    frame: &mut Frame<'_>,
    access: &Access,
    variable: Reg,
    offsets: &Lanes,
    mask: u32,
) {
    for (byte, reg) in data_rows(access) {
        for lane in lanes(mask) {
            let memory = variable + (offsets[lane] + byte) / 4;
            let (to, from) = if access.results.is_empty() { (memory, reg) } else { (reg, memory) };
            frame.rows[to as usize].0[lane] = frame.row(from)[lane];
        }
    }
}
