//! The fastest path to memory: a whole warp's plain load of words that lie in one object.

use super::{
    addresses::{Addresses, Indices},
    frame::Frame,
    gather,
    view::View,
};
use crate::{
    address::Space,
    code::{Index, WordLoad},
    memory::Object,
    row::{Idle, LANES, Lanes, Row},
};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Says whether loads of an object need no attention.
pub(super) trait Admission {
    /// Whether lanes may go to any words at all.
    const ADMITS_ALL: bool;

    /// For the `len` bytes from the lower half of an address on.
    fn admits(&mut self, load: (&WordLoad, u32), object: &Object, first: u32, len: u32) -> bool;
}

/// Races are not looked for.
pub(super) struct Unwatched;

impl Admission for Unwatched {
    const ADMITS_ALL: bool = true;

    #[inline(always)]
    fn admits(&mut self, _: (&WordLoad, u32), _: &Object, _: u32, _: u32) -> bool {
        true
    }
}

/// An object's whole words, as the instructions of one space name them.
#[derive(Clone, Copy)]
struct Window<'a> {
    space: Space,
    start: u64,
    words: &'a [AtomicU32],
    object: &'a Object,
    is_visible: bool,
}

impl<'a> Window<'a> {
    #[inline(never)]
    fn around(view: &View<'a>, space: Space, address: u64) -> Option<Self> {
        let (meant, resolved) = space.resolve(address);
        let object = view.near(meant, resolved)?;
        let first = object.start.next_multiple_of(4);
        let len = (object.start + object.len).saturating_sub(first) / 4;
        let words = &object.words[usize::from(first > object.start)..][..len as usize];
        let start = address.wrapping_sub(u64::from(resolved as u32)).wrapping_add(first.into());
        Some(Self { space, start, words, object, is_visible: !object.is_read_only() })
    }

    /// The index of the word at an address.
    #[inline(always)]
    fn find(&self, space: Space, address: u64) -> Option<usize> {
        // A misaligned address comes out too large.
        let index = address.wrapping_sub(self.start).rotate_right(2);
        (index < self.words.len() as u64 && space == self.space).then_some(index as usize)
    }
}

pub(super) struct Loader<'a> {
    view: View<'a>,
    /// The last two that were used, the later first.
    recent: [Option<Window<'a>>; 2],
    /// All lanes. If the compiler knew, it would leave the first out of the vectors.
    mask: u32,
}

impl<'a> Loader<'a> {
    #[inline(always)]
    pub(super) fn new(view: View<'a>) -> Self {
        Self { view, recent: [None; 2], mask: std::hint::black_box(u32::MAX) }
    }

    #[inline(always)]
    fn locate(&mut self, space: Space, address: u64) -> Option<(&Window<'a>, usize)> {
        let find = |window: &Option<Window<'_>>| window.as_ref()?.find(space, address);
        if let Some(index) = find(&self.recent[0]) {
            return Some((self.recent[0].as_ref()?, index));
        }
        if let Some(index) = find(&self.recent[1]) {
            return Some((self.recent[1].as_ref()?, index));
        }
        self.recent = [Window::around(&self.view, space, address), self.recent[0]];
        Some((self.recent[0].as_ref()?, find(&self.recent[0])?))
    }

    /// Whether other warps can see the memory, or `None` if nothing was done. The load is at `pc`.
    #[inline(always)]
    pub(super) fn load<A: Admission>(
        &mut self,
        frame: &mut Frame<'_>,
        (load, pc): (&WordLoad, u32),
        admission: &mut A,
    ) -> Option<bool> {
        let addresses = Addresses::new(frame, &load.base, self.mask, &Idle::NONE.lanes);
        let (mut first, mut is_uniform) = (addresses.first, addresses.are_uniform());
        if !is_uniform && !addresses.are_consecutive() {
            return None;
        }
        if let Some(Index { reg, shift, is_signed, .. }) = load.index {
            let indices = Indices::new(frame.row(reg), self.mask);
            let index = if is_signed { indices.first as i32 as u64 } else { indices.first.into() };
            first = first.wrapping_add(index << shift);
            if !indices.are_uniform() {
                if !is_uniform || shift != 2 {
                    return None;
                }
                is_uniform = false;
                if !indices.are_consecutive() {
                    let (window, at) =
                        self.locate(load.base.space, first).filter(|_| A::ADMITS_ALL)?;
                    let positions = indices.positions(at as u32, window.words.len() as u32)?;
                    frame.rows[load.result as usize] = gather::load(window.words, &positions, 4);
                    return Some(window.is_visible);
                }
            }
        }
        let (window, at) = self.locate(load.base.space, first)?;
        let Window { words, object, is_visible, .. } = *window;
        let address = object.start.next_multiple_of(4) + 4 * at as u32;
        let mut admits = |len| !is_visible || admission.admits((load, pc), object, address, len);
        if is_uniform {
            admits(4).then_some(())?;
            frame.rows[load.result as usize].0 = [words[at].load(Relaxed); LANES];
        } else {
            let words = words[at..].first_chunk::<LANES>()?;
            admits(size_of::<Row>() as u32).then_some(())?;
            // SAFETY: `AtomicU32` is a `u32` in a cell. A launch has its memory to itself, and a
            // loader is only for its one host thread, so nothing else uses the words meanwhile.
            // Atomic accesses are never vectorised.
            frame.rows[load.result as usize].0 = unsafe { words.as_ptr().cast::<Lanes>().read() };
        }
        Some(is_visible)
    }
}
