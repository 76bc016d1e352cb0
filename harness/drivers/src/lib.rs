//! Kernels and inputs that drive the functions of an IR file.
