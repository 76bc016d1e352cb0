//! A word for each lane of a warp, and masks of lanes.

use crate::memory::JUNK;

pub(crate) const LANES: usize = 32;
pub(crate) type Lanes<T = u32> = [T; LANES];

/// The lanes in one machine vector.
pub(crate) const GROUP: usize = 8;
pub(crate) type Group = [u32; GROUP];

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(crate) struct Row(pub(crate) Lanes);

impl Row {
    pub(crate) const JUNK: Self = Self([JUNK; LANES]);

    #[inline(always)]
    pub(crate) fn group(&self, index: usize) -> Group {
        self.0.as_chunks().0[index]
    }

    #[inline(always)]
    pub(crate) fn set_group(&mut self, index: usize, values: Group) {
        self.0.as_chunks_mut().0[index] = values;
    }

    #[inline(always)]
    fn from_groups(values: impl Fn(usize) -> Group) -> Self {
        let mut row = Self([0; LANES]);
        for index in 0..LANES / GROUP {
            row.set_group(index, values(index));
        }
        row
    }

    /// Unlike an array's `map`, this is inlined, and so has its caller's target features.
    #[inline(always)]
    pub(crate) fn from_lanes(value: impl Fn(usize) -> u32) -> Self {
        let mut row = Self::JUNK;
        for (lane, word) in row.0.iter_mut().enumerate() {
            *word = value(lane);
        }
        row
    }

    /// The lanes in which a predicate holds. The compiler does not find `movemask` for the
    /// portable form, whose latency every branch then waits for.
    #[inline(always)]
    pub(crate) fn signs(&self) -> u32 {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE2, and a row is 128 bytes of plain integers.
        unsafe {
            use std::arch::x86_64::{__m128i, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32};
            let q = std::mem::transmute::<Lanes, [__m128i; 8]>(self.0);
            let low = _mm_packs_epi16(_mm_packs_epi32(q[0], q[1]), _mm_packs_epi32(q[2], q[3]));
            let high = _mm_packs_epi16(_mm_packs_epi32(q[4], q[5]), _mm_packs_epi32(q[6], q[7]));
            (_mm_movemask_epi8(low) | _mm_movemask_epi8(high) << 16) as u32
        }
        #[cfg(not(target_arch = "x86_64"))]
        ballot(|lane| (self.0[lane] as i32) < 0)
    }
}

/// A loop this short is always unrolled, and then becomes one vector operation for each step.
#[inline(always)]
pub(crate) fn group(value: impl Fn(usize) -> u32) -> Group {
    [value(0), value(1), value(2), value(3), value(4), value(5), value(6), value(7)]
}

/// Written out, since the compiler might vectorise a loop across the groups instead of along them.
#[inline(always)]
pub(crate) fn each_group(mut step: impl FnMut(usize)) {
    step(0);
    step(1);
    step(2);
    step(3);
}

/// The second values where `ones` is all ones. Going by signs alone would let the compiler use
/// masked stores, which are several times slower on AMD processors.
#[inline(always)]
pub(crate) fn blend(first: Group, second: Group, ones: Group) -> Group {
    group(|i| first[i] ^ (first[i] ^ second[i]) & ones[i])
}

/// The lanes that an operation writes.
#[derive(Clone, Copy)]
pub(crate) struct Active {
    pub(crate) mask: u32,
    /// No other lane of the frame is alive, so whole rows may be written.
    pub(crate) is_all: bool,
}

/// The lanes that are not [`Active`], in the form that vector loops use.
pub(crate) struct Idle {
    /// All ones in each of them.
    pub(crate) lanes: Row,
    /// Some of them are alive, so their registers must be left as they are.
    pub(crate) are_spared: bool,
}

impl Idle {
    pub(crate) const NONE: Self = Self { lanes: Row([0; LANES]), are_spared: false };

    #[inline(always)]
    pub(crate) fn spared(lanes: Row) -> Self {
        Self { lanes, are_spared: true }
    }
}

/// For each byte of a mask, all ones in its lanes.
static EXPANDED: [Expanded; 256] = {
    let mut table = [Expanded([0; GROUP]); 256];
    let mut index = 0;
    while index < 256 * GROUP {
        let (byte, lane) = (index / GROUP, index % GROUP);
        table[byte].0[lane] = truth(byte >> lane & 1 == 1);
        index += 1;
    }
    table
};

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Expanded(Group);

impl Active {
    /// In a frame that has no other lanes.
    pub(crate) fn alone(mask: u32) -> Self {
        Self { mask, is_all: true }
    }

    /// All ones in the active lanes of a group.
    #[inline(always)]
    fn ones(self, index: usize) -> Group {
        EXPANDED[usize::from((self.mask >> (GROUP * index)) as u8)].0
    }

    #[inline(always)]
    pub(crate) fn idle(self) -> Idle {
        let others = Self { mask: !self.mask, ..self };
        Idle { lanes: Row::from_groups(|index| others.ones(index)), are_spared: !self.is_all }
    }

    #[inline(always)]
    pub(crate) fn write(self, row: &mut Row, values: Row) {
        if self.is_all {
            *row = values;
        } else {
            for index in 0..LANES / GROUP {
                row.set_group(
                    index,
                    blend(row.group(index), values.group(index), self.ones(index)),
                );
            }
        }
    }
}

/// The lanes in a mask, lowest first.
pub(crate) fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The lanes for which something holds, as a mask.
pub(crate) fn ballot(holds: impl Fn(usize) -> bool) -> u32 {
    (0..LANES).fold(0, |mask, lane| mask | u32::from(holds(lane)) << lane)
}

/// A predicate's word in a row.
#[inline(always)]
pub(crate) const fn truth(holds: bool) -> u32 {
    (holds as u32).wrapping_neg()
}
