//! Random kernels through the built-in lowering, against the interpreter.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    warpcheck_fuzz::run(campaign::FuzzTarget::Lowering, bytes)
});
