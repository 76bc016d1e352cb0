//! Compiles cases, judges them and groups the failures into findings.
