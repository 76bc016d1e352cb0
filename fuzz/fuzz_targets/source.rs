//! The front end, for C, CUDA and OpenCL C.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| campaign::FuzzTarget::Source.fuzz(bytes));
