//! The reference lowering of LLVM IR to PTX.
