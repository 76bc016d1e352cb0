//! A strict SIMT simulator of PTX.
