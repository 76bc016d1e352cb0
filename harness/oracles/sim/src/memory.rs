//! Global, constant, shared and kernel parameter memory: separate objects, each with its bounds.
//!
//! The words are relaxed atomics, so that several host threads can run one grid.

use crate::{
    address::{self, Cells, GLOBAL, NARROW_GLOBAL},
    heap::Heap,
};
use launch::Invented;
use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

/// What anything holds before it is first written.
pub(crate) const JUNK: u32 = 0xbaad_c0de;
/// An address this far before an object is still taken to mean it.
const REACH: u32 = 256;

#[derive(Clone, Debug)]
pub(crate) enum Identity {
    /// The buffer at this argument position.
    Argument(usize),
    Allocation,
    /// It has no bytes of its own, and stands for these addresses.
    Multimem(Arc<[u64]>),
    /// From `malloc`, or from a stand-in.
    Heap,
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
            Self::Multimem(_) => f.write_str("a multimem address"),
            Self::Allocation => f.write_str("an allocation"),
            Self::Heap => f.write_str("memory from malloc"),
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

    /// The `N` words from an address on, if it is aligned and they are wholly inside.
    #[inline(always)]
    pub(crate) fn aligned_words<const N: usize>(&self, address: u32) -> Option<&[AtomicU32; N]> {
        let offset = u64::from(address.wrapping_sub(self.start));
        if !address.is_multiple_of(4) || offset + 4 * N as u64 > self.len.into() {
            return None;
        }
        let first = offset.div_ceil(4) as usize;
        self.words[first..first + N].first_chunk()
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
    let after = items.partition_point(|item| start(item) <= address.saturating_add(REACH));
    items.get(after.checked_sub(1)?)
}

/// The global objects. A slot is never used twice, so a dangling address stays unmapped.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    /// By handle, and by the address of an opaque variable.
    pub(crate) images: rustc_hash::FxHashMap<u64, crate::Image>,
    pub(crate) images_made: u64,
    slots: Vec<Option<Object>>,
    bytes: u64,
    heap: Heap,
    /// If addresses have 32 bits: the slots that have one, in order.
    narrow: Option<Vec<(u32, usize)>>,
}

impl Memory {
    /// With global addresses of 32 bits, or of 64.
    pub(crate) fn new(is_narrow: bool) -> Self {
        Self { narrow: is_narrow.then(Vec::new), ..Self::default() }
    }

    /// The object's global address. It is 0 if 32 bits have no room for it.
    pub(crate) fn insert(&mut self, mut object: Object) -> u64 {
        let wide = address::in_slot(self.slots.len(), object.start);
        let mut address = wide;
        if let Some(narrow) = self.narrow.as_mut().filter(|_| GLOBAL.contains(&object.start)) {
            let last = narrow.last().and_then(|&(_, slot)| self.slots[slot].as_ref());
            let free = last.map_or(GLOBAL.start, |it| it.start + it.len + 2 * REACH);
            let skew = object.start - GLOBAL.start;
            let Some(cell) = Cells::new(free..NARROW_GLOBAL.end).take(object.len, skew) else {
                return 0;
            };
            object.start = cell + skew;
            address = object.start.into();
            narrow.push((object.start, self.slots.len()));
        }
        self.bytes += u64::from(object.len);
        self.slots.push(Some(Object { region: (wide >> 32) as u32, ..object }));
        address
    }

    /// The size of a generic address.
    pub(crate) fn pointer_bytes(&self) -> usize {
        if self.narrow.is_some() { 4 } else { 8 }
    }

    /// `malloc`. `None` if the simulator has no room.
    pub(crate) fn allocate(&self, len: u64) -> Option<u64> {
        self.heap.allocate(len, self.narrow.is_some())
    }

    /// `free`. Whether the address was that of live memory from [`Self::allocate`].
    pub(crate) fn free(&self, address: u64) -> bool {
        self.heap.free(address, self.narrow.is_some())
    }

    /// The bytes of a value, once there is memory behind its pointers.
    pub(crate) fn realise(&self, value: &Invented) -> Option<Vec<u8>> {
        let (mut bytes, size) = (value.bytes.clone(), self.pointer_bytes());
        for (offset, contents) in &value.pointers {
            let address = self.allocate(contents.len() as u64)?;
            self.near(address)?.write(0, contents);
            let room = bytes.iter_mut().skip(*offset as usize).take(size);
            room.zip(address.to_le_bytes()).for_each(|(to, byte)| *to = byte);
        }
        Some(bytes)
    }

    pub(crate) fn remove(&mut self, address: u64) {
        let slot = address::slot(address).and_then(|slot| self.slots.get_mut(slot));
        self.bytes -= slot.and_then(Option::take).map_or(0, |object| object.len.into());
    }

    #[inline(always)]
    pub(crate) fn near(&self, address: u64) -> Option<&Object> {
        match address::slot(address).and_then(|slot| self.slots.get(slot)) {
            Some(object) => object.as_ref(),
            None => self.elsewhere(address),
        }
    }

    #[inline(never)]
    fn elsewhere(&self, address: u64) -> Option<&Object> {
        match (&self.narrow, u32::try_from(address)) {
            (Some(narrow), Ok(short)) if NARROW_GLOBAL.contains(&short) => {
                self.slots[nearest(narrow, short, |&(start, _)| start)?.1].as_ref()
            }
            _ => self.heap.near(address, self.narrow.is_some()),
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }
}
