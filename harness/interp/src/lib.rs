//! The reference interpreter of LLVM IR.
