//! The fast path for a plain load or store whose lanes all stay inside one object. Anything else,
//! and every fault, is left to [`access`](super::access).

use super::{
    addresses::{Addresses, Bounds},
    frame::Frame,
    gather,
    view::View,
};
use crate::{
    address::Space,
    code::{Access, Effect, Reg},
    memory::Object,
    row::{Active, LANES, Lanes, Row},
};
use multiversion::multiversion;
use std::sync::atomic::Ordering::Relaxed;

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

/// Where an access to memory that other warps can see is about to go.
pub(super) struct Target<'a> {
    pub(super) object: &'a Object,
    pub(super) addresses: &'a Addresses<'a>,
    /// The lower half of the leader's address.
    pub(super) first: u32,
}

/// [`access`] where races are not looked for.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
pub(super) fn unwatched(
    frame: &mut Frame,
    view: &View,
    access: &Access,
    active: Active,
    idle: &Row,
) -> Option<bool> {
    self::access(frame, view, access, (active, idle), |_| Some(()))
}

/// Whether other warps can see the memory, or `None` if nothing was done. `idle` is all ones in the
/// idle lanes. `admit` may turn an access
/// away.
#[inline(always)]
pub(super) fn access(
    frame: &mut Frame<'_>,
    view: &View<'_>,
    access: &Access,
    (active, idle): (Active, &Row),
    admit: impl FnOnce(Target<'_>) -> Option<()>,
) -> Option<bool> {
    let is_load = match access.effect {
        _ if access.is_only_global => return None,
        Effect::Load if access.is_weak() => true,
        Effect::Store if access.is_weak() && !access.is_async => false,
        _ => return None,
    };
    let addresses = Addresses::new(frame, &access.address, active.mask, idle);
    let (space, address) = access.address.space.resolve(addresses.first);
    if space == Space::Local {
        return on_stack(frame, view, access, address as u32, active, idle).map(|()| false);
    }
    let object = view.near(space, address)?;
    let is_visible = !object.is_read_only();
    if if is_visible { view.grid.is_observed } else { !is_load } {
        return None;
    }
    let contended = view.grid.lock.is_some();
    if is_visible {
        admit(Target { object, addresses: &addresses, first: address as u32 })?;
    }
    let is_word_store = !is_load && access.size == 4 && access.element == 4;
    if is_word_store && active.mask == u32::MAX && !contended && addresses.are_consecutive() {
        let words = object.aligned_words::<LANES>(address as u32)?;
        // SAFETY: as in `word_load`.
        unsafe { words.as_ptr().cast::<Lanes>().cast_mut().write(*frame.row(access.operands[0])) };
        return Some(is_visible);
    }
    in_object(frame, access, object, address as u32, active, idle, contended).map(|()| is_visible)
}

/// Any shape of access. `address` is the leader's.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn in_object(
    frame: &mut Frame,
    access: &Access,
    object: &Object,
    address: u32,
    active: Active,
    idle: &Row,
    contended: bool,
) -> Option<()> {
    let addresses = Addresses::new(frame, &access.address, active.mask, idle);
    let first = Bounds::from(object).offset(address, access.size)?;
    let (size, words) = (access.element, &object.words[..]);
    if !access.results.is_empty() && addresses.are_uniform() {
        for (byte, reg) in data_rows(access) {
            let position = first + object.start % 4 + byte;
            let value = gather::narrow(words[position as usize / 4].load(Relaxed), position, size);
            active.write(&mut frame.rows[reg as usize], Row([value; LANES]));
        }
        return Some(());
    }
    let offsets = addresses.offsets(first, object.into(), access.size)?;
    for (byte, reg) in data_rows(access) {
        let positions = Row::from_lanes(|lane| offsets.0[lane] + object.start % 4 + byte);
        let row = &mut frame.rows[reg as usize];
        if access.results.is_empty() {
            gather::store(words, &positions, size, row, active.mask, contended);
        } else {
            active.write(row, gather::load(words, &positions, size));
        }
    }
    Some(())
}

/// In a variable of the running function's own frame. `address` is the leader's.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn on_stack(
    frame: &mut Frame,
    view: &View,
    access: &Access,
    address: u32,
    active: Active,
    idle: &Row,
) -> Option<()> {
    let (extent, _) = frame.variable_near(address, view.grid.options.alignment)?;
    let (bounds, size) = (Bounds { start: extent.start, len: extent.len }, access.element);
    // A variable starts a row whatever its address, so an aligned element may lie in two.
    let first =
        bounds.offset(address, access.size).filter(|first| first & (size.min(4) - 1) == 0)?;
    let addresses = Addresses::new(frame, &access.address, active.mask, idle);
    let is_load = !access.results.is_empty();
    if size >= 4 && addresses.are_uniform() {
        for (byte, reg) in data_rows(access) {
            let memory = extent.row + (first + byte) / 4;
            let (to, from) = if is_load { (reg, memory) } else { (memory, reg) };
            let values = frame.rows[from as usize];
            active.write(&mut frame.rows[to as usize], values);
        }
        return Some(());
    }
    let offsets = addresses.offsets(first, bounds, access.size)?;
    for (byte, reg) in data_rows(access) {
        let positions = Row::from_lanes(|lane| {
            let offset = offsets.0[lane] + byte;
            (offset / 4 * LANES as u32 + lane as u32) * 4 + offset % 4
        });
        if is_load {
            let words = gather::words(&mut frame.rows[extent.row as usize..]);
            let values = gather::load(words, &positions, size);
            active.write(&mut frame.rows[reg as usize], values);
        } else {
            let values = frame.rows[reg as usize];
            let words = gather::words(&mut frame.rows[extent.row as usize..]);
            gather::store(words, &positions, size, &values, active.mask, false);
        }
    }
    Some(())
}
