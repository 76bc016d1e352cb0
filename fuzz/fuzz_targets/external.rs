//! Random kernels through the compiler that `WARPCHECK_COMPILER` names.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    warpcheck_fuzz::run(campaign::FuzzTarget::External, bytes)
});
