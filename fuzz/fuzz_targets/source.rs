//! The front end, for C, CUDA and OpenCL C.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    warpcheck_fuzz::run(campaign::FuzzTarget::Source, bytes)
});
