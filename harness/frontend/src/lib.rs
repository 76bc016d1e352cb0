//! Builtin calls in C, CUDA and OpenCL C, lowered through CIR to LLVM IR.
