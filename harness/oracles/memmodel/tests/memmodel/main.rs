//! Tests of the memory model, through its public interface.

mod alignment;
mod litmus;
mod mappings;
mod notation;
mod reading;
mod stress;
