//! The simulator behind the CUDA driver API: load this library as `libcuda.so` to run PTX with no
//! GPU.
//!
//! Work is done during the call that asks for it, so streams and events have nothing to wait for.
//! A kernel's fault is still reported as the real driver does: by every later call.

mod api;
mod attributes;
mod driver;
mod errors;
mod ffi;
mod jit;
