//! All that is wrong in a launch's outputs, where a comparison stops at the first.

use launch::Outputs;

/// For each byte of each buffer, a value that tells how it is wrong, if it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrongBytes(Vec<Vec<Option<u8>>>);

impl WrongBytes {
    /// Nothing is wrong in these outputs.
    pub fn none_of(outputs: &Outputs) -> Self {
        Self(outputs.iter().map(|it| vec![None; it.as_ref().map_or(0, Vec::len)]).collect())
    }

    /// Adds that a byte is wrong, and has these bits.
    pub fn add(&mut self, arg: usize, offset: usize, bits: u8) {
        if let Some(byte) = self.0.get_mut(arg).and_then(|buffer| buffer.get_mut(offset)) {
            *byte = Some(byte.unwrap_or(0) | bits);
        }
    }

    /// Keeps the bytes that are wrong in the same way in both, and says whether any went.
    pub fn intersect(&mut self, other: &Self) -> bool {
        let mut has_shrunk = false;
        for (own, other) in self.0.iter_mut().flatten().zip(other.0.iter().flatten()) {
            has_shrunk |= own.take_if(|bits| Some(*bits) != *other).is_some();
        }
        has_shrunk
    }

    /// The argument, offset and bits of each wrong byte, in order.
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize, u8)> {
        self.0.iter().enumerate().flat_map(|(arg, buffer)| {
            buffer
                .iter()
                .enumerate()
                .filter_map(move |(offset, bits)| Some((arg, offset, (*bits)?)))
        })
    }
}
