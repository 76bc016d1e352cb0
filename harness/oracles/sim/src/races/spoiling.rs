//! Finds out whether a racing load matters.
//!
//! LLVM may widen a load, or make it early on a path that does not need it. Such a load can race
//! where the source does not, and is right all the same, since nothing uses the racing bytes. So
//! the launch is run again with junk in just those bytes, to see whether anything changes.

use super::{Detector, Knowledge, Race, clock::Time, seats::Agent};
use rustc_hash::FxHashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A byte as one execution of a load read it. A launch that goes the same way has the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LoadedByte {
    pub(super) agent: Agent,
    pub(super) time: Time,
    pub(super) line: u32,
    pub(super) location: u64,
}

/// What becomes of each racing byte.
#[derive(Clone, Copy)]
pub(crate) enum Junk {
    Flip(u8),
    Fill(u8),
}

impl Junk {
    /// Far and near values, zero, and the large and small ones that win a maximum or a minimum.
    pub(crate) const ALL: [Self; 5] =
        [Self::Flip(0xff), Self::Flip(1), Self::Fill(0), Self::Fill(0x7f), Self::Fill(0xfe)];
}

pub(crate) struct Spoiling<'a> {
    bytes: &'a FxHashSet<LoadedByte>,
    line: u32,
    junk: Junk,
    has_struck: AtomicBool,
}

impl<'a> Spoiling<'a> {
    /// `None` if neither access is a load.
    pub(crate) fn new(race: &'a Race, junk: Junk) -> Option<Self> {
        let line = race.loaded.iter().next()?.line;
        Some(Self { bytes: &race.loaded, line, junk, has_struck: false.into() })
    }

    /// Whether some load got the junk. Copies and matrix loads never do.
    pub(crate) fn has_struck(&self) -> bool {
        self.has_struck.load(Relaxed)
    }
}

impl Detector<'_> {
    #[inline]
    pub(crate) fn spoils(&self, line: u32) -> bool {
        self.spoiling.is_some_and(|spoiling| spoiling.line == line)
    }

    /// What a lane gets of the `size` bytes that it loads, on a line that is spoiled.
    pub(crate) fn spoil(
        &self,
        warp: &Knowledge,
        lane: usize,
        (location, size): (u64, u32),
        bits: u128,
    ) -> u128 {
        let Some(Spoiling { bytes: racing, line, junk, has_struck }) = self.spoiling else {
            return bits;
        };
        let (agent, mut bytes) = (warp.agent(lane), bits.to_le_bytes());
        for (location, byte) in (location..).zip(&mut bytes[..size as usize]) {
            if racing.contains(&LoadedByte { agent, time: self.now, line: *line, location }) {
                has_struck.store(true, Relaxed);
                *byte = match *junk {
                    Junk::Flip(bits) => *byte ^ bits,
                    Junk::Fill(bits) => bits,
                };
            }
        }
        u128::from_le_bytes(bytes)
    }
}
