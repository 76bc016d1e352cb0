//! The fastest path, inlined in the inner loop: a plain load of one word by all lanes, or of
//! consecutive words by a whole warp. Anything else is left to [`coalesced`](super::coalesced).

use super::{
    addresses::{Addresses, Indices},
    frame::Frame,
    view::View,
};
use crate::{
    code::{Index, WordLoad},
    memory::Object,
    row::{Active, LANES, Lanes, Row},
};
use std::sync::atomic::Ordering::Relaxed;

/// Whether other warps can see the memory, or `None` if nothing was done. `admit` may turn a load
/// of such memory away. It gets the lower half of the first address, and the number of bytes.
#[inline(always)]
pub(super) fn load(
    frame: &mut Frame<'_>,
    view: &View<'_>,
    WordLoad { base, index, result, .. }: &WordLoad,
    (active, idle): (Active, &Row),
    admit: impl FnOnce(&Object, u32, u32) -> bool,
) -> Option<bool> {
    let addresses = Addresses::new(frame, base, active.mask, idle);
    let (mut first, mut is_uniform) = (addresses.first, addresses.are_uniform());
    if !is_uniform && !addresses.are_consecutive() {
        return None;
    }
    if let Some(Index { reg, shift, is_signed, .. }) = *index {
        let indices = Indices::new(frame.row(reg), active.mask, idle);
        if !indices.are_uniform() {
            if !is_uniform || shift != 2 || !indices.are_consecutive() {
                return None;
            }
            is_uniform = false;
        }
        let index = if is_signed { indices.first as i32 as u64 } else { indices.first.into() };
        first = first.wrapping_add(index << shift);
    }
    let (space, first) = base.space.resolve(first);
    let object = view.near(space, first)?;
    let (first, is_visible) = (first as u32, !object.is_read_only());
    if is_uniform {
        let [word] = object.aligned_words(first)?;
        if is_visible && !admit(object, first, 4) {
            return None;
        }
        active.write(&mut frame.rows[*result as usize], Row([word.load(Relaxed); LANES]));
    } else {
        let words = object.aligned_words::<LANES>(first)?;
        let is_possible = active.mask == u32::MAX && view.grid.lock.is_none();
        if !is_possible || is_visible && !admit(object, first, 4 * LANES as u32) {
            return None;
        }
        // SAFETY: `AtomicU32` is a `u32` in a cell. A launch has its memory to itself, and this is
        // its only host thread, so nothing else uses the words meanwhile. Atomic accesses are never
        // vectorised.
        frame.rows[*result as usize].0 = unsafe { words.as_ptr().cast::<Lanes>().read() };
    }
    Some(is_visible)
}
