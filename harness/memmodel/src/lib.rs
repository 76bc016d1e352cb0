//! The PTX memory model, litmus tests and the ordering check.
