//! The parser and matcher of check files.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| campaign::FuzzTarget::Checks.fuzz(bytes));
