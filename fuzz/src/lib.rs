//! What the fuzz targets share.

use campaign::{FuzzTarget, Tried};
use libfuzzer_sys::Corpus;

/// Panics if the bytes show a fault. libFuzzer keeps only those that could have shown one.
pub fn run(target: FuzzTarget, bytes: &[u8]) -> Corpus {
    match target.fuzz(bytes) {
        Tried::Judged => Corpus::Keep,
        Tried::Discarded => Corpus::Reject,
    }
}
