//! Counts the memory that race detection holds. A detector never leaves its host thread, and its
//! clocks share their parts, so only the parts themselves know when they are freed.

use std::cell::Cell;

thread_local! {
    static TOTAL: Cell<usize> = const { Cell::new(0) };
}

/// In bytes.
#[inline]
pub(super) fn total() -> usize {
    TOTAL.get()
}

/// Bytes that count until this is dropped.
#[derive(Default)]
pub(super) struct Charge(usize);

impl Charge {
    pub(super) fn new(bytes: usize) -> Self {
        let mut charge = Self::default();
        charge.add(bytes);
        charge
    }

    pub(super) fn add(&mut self, bytes: usize) {
        self.0 += bytes;
        TOTAL.set(TOTAL.get() + bytes);
    }

    /// For an entry of a hash table or a tree, which may be half empty.
    pub(super) fn add_entry<T>(&mut self) {
        self.add(2 * (size_of::<T>() + size_of::<u64>()));
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        TOTAL.set(TOTAL.get() - self.0);
    }
}
