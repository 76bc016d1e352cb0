//! The PTX parser and printer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| campaign::FuzzTarget::Ptx.fuzz(bytes));
