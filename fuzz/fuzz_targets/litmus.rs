//! The parser and printer of litmus tests.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| campaign::FuzzTarget::Litmus.fuzz(bytes));
