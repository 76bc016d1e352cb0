//! The IR parser, verifier and printer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| campaign::FuzzTarget::Ir.fuzz(bytes));
