//! Random calls of builtins through CIR.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| campaign::FuzzTarget::Builtins.fuzz(bytes));
