//! LLVM IR: types, layout, parser, printer and verifier.
