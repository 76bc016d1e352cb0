//! Global, constant, shared and kernel parameter memory: separate objects, each with its bounds.
//!
//! The words are relaxed atomics, so that several host threads can run one grid.

use crate::address;
use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

/// What anything holds before it is first written.
pub(crate) const JUNK: u32 = 0xbaad_c0de;

#[derive(Clone, Debug)]
pub(crate) enum Identity {
    /// The buffer at this argument position.
    Argument(usize),
    Allocation,
    Global(Arc<str>),
    Const(Arc<str>),
    Shared(Arc<str>),
    Param(Arc<str>),
    /// An `.extern` variable that nothing defines.
    Undefined(Arc<str>),
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(position) => write!(f, "the buffer of argument {position}"),
            Self::Allocation => f.write_str("an allocation"),
            Self::Global(name) | Self::Undefined(name) => write!(f, "global variable {name}"),
            Self::Const(name) => write!(f, "constant {name}"),
            Self::Shared(name) => write!(f, "shared variable {name}"),
            Self::Param(name) => write!(f, "parameter {name}"),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Object {
    pub(crate) identity: Identity,
    /// Sets it apart from objects whose addresses have the same lower half.
    pub(crate) region: u32,
    /// The lower half of its address.
    pub(crate) start: u32,
    pub(crate) len: u32,
    /// Every aligned word that holds a byte of it.
    pub(crate) words: Box<[AtomicU32]>,
}

pub(crate) fn low_bits(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

impl Object {
    pub(crate) fn new(identity: Identity, start: u32, len: u32, fill: u32) -> Self {
        let words = (0..(start % 4 + len).div_ceil(4)).map(|_| AtomicU32::new(fill)).collect();
        Self { identity, region: 0, start, len, words }
    }

    pub(crate) fn with_bytes(identity: Identity, start: u32, bytes: &[u8]) -> Self {
        let object = Self::new(identity, start, bytes.len() as u32, JUNK);
        object.write(0, bytes);
        object
    }

    /// Names a global or shared byte in the whole launch.
    #[inline(always)]
    pub(crate) fn location(&self, address: u32) -> u64 {
        u64::from(self.region) << 32 | u64::from(address)
    }

    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.identity, Identity::Shared(_))
    }

    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self.identity, Identity::Const(_) | Identity::Param(_))
    }

    fn word(&self, address: u32) -> Option<&AtomicU32> {
        self.words.get((address / 4).wrapping_sub(self.start / 4) as usize)
    }

    /// Up to 16 naturally aligned bytes. Those outside the object are junk.
    #[inline]
    pub(crate) fn load(&self, address: u32, size: u32) -> u128 {
        let word = |at| self.word(at).map_or(JUNK, |word| word.load(Relaxed));
        if size <= 4 {
            return (u64::from(word(address) >> (address % 4 * 8)) & low_bits(size * 8)).into();
        }
        (0..size / 4).rfold(0, |high, index| high << 32 | u128::from(word(address + 4 * index)))
    }

    /// Inverts these bits of up to 16 naturally aligned bytes. With `contended`, a store by
    /// another host thread to the rest of a word is not lost.
    #[inline]
    pub(crate) fn flip(&self, address: u32, bits: u128, contended: bool) {
        let (mut bits, mut address) = (bits << (address % 4 * 8), address);
        while bits != 0 {
            match self.word(address) {
                Some(word) if contended => drop(word.fetch_xor(bits as u32, Relaxed)),
                Some(word) => word.store(word.load(Relaxed) ^ bits as u32, Relaxed),
                None => {}
            }
            (bits, address) = (bits >> 32, address + 4);
        }
    }

    /// The bytes before the first whole word in a range, and the index of that word.
    fn split(&self, offset: u32, len: usize) -> (usize, usize) {
        let position = self.start % 4 + offset;
        ((position.wrapping_neg() as usize % 4).min(len), position.div_ceil(4) as usize)
    }

    pub(crate) fn read(&self, offset: u32, bytes: &mut [u8]) {
        let (head, first) = self.split(offset, bytes.len());
        let (chunks, _) = bytes[head..].as_chunks_mut::<4>();
        let tail = head + 4 * chunks.len();
        for (chunk, word) in chunks.iter_mut().zip(self.words.iter().skip(first)) {
            *chunk = word.load(Relaxed).to_le_bytes();
        }
        for index in (0..head).chain(tail..bytes.len()) {
            bytes[index] = self.load(self.start + offset + index as u32, 1) as u8;
        }
    }

    pub(crate) fn write(&self, offset: u32, bytes: &[u8]) {
        let (head, first) = self.split(offset, bytes.len());
        let (chunks, _) = bytes[head..].as_chunks::<4>();
        for (chunk, word) in chunks.iter().zip(self.words.iter().skip(first)) {
            word.store(u32::from_le_bytes(*chunk), Relaxed);
        }
        for index in (0..head).chain(head + 4 * chunks.len()..bytes.len()) {
            let address = self.start + offset + index as u32;
            self.flip(address, self.load(address, 1) ^ u128::from(bytes[index]), true);
        }
    }
}

/// In a list sorted by address, the item that an address is in or just beside.
#[inline]
pub(crate) fn nearest<T>(items: &[T], address: u32, start: impl Fn(&T) -> u32) -> Option<&T> {
    const REACH: u32 = 256;
    let after = items.partition_point(|item| start(item) <= address.saturating_add(REACH));
    items.get(after.checked_sub(1)?)
}

/// The global objects. A slot is never used twice, so a dangling address stays unmapped.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    slots: Vec<Option<Object>>,
    bytes: u64,
}

impl Memory {
    /// The object's global address.
    pub(crate) fn insert(&mut self, object: Object) -> u64 {
        let address = address::in_slot(self.slots.len(), object.start);
        self.bytes += u64::from(object.len);
        self.slots.push(Some(Object { region: (address >> 32) as u32, ..object }));
        address
    }

    pub(crate) fn remove(&mut self, address: u64) {
        let slot = address::slot(address).and_then(|slot| self.slots.get_mut(slot));
        self.bytes -= slot.and_then(Option::take).map_or(0, |object| object.len.into());
    }

    #[inline]
    pub(crate) fn near(&self, address: u64) -> Option<&Object> {
        self.slots.get(address::slot(address)?)?.as_ref()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }
}
