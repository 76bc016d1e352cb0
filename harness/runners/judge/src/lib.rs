//! Compiles cases, judges them and groups the failures into findings.
//!
//! A [`Harness`] holds the compilers, assemblers and devices of a run. Every case takes the path
//! of [`Harness::judge`]; [`Harness::run`] spreads a [`Selection`] over the cores.

mod archive;
mod bundle;
mod compilers;
mod devices;
mod error;
mod gates;
mod harness;
mod input;
mod judgement;
mod known;
mod oracles;
mod panics;
mod profile;
mod ptx_join;
mod ptx_text;
mod recording;
mod run;
mod selection;
mod source;
mod source_drivers;
mod subject;
mod targets;
mod tools;

pub use devices::{DeviceName, open_gpu};
pub use error::Error;
pub use harness::{Config, Harness};
pub use input::{judge_litmus, read_case, read_ir, read_ptx, read_toml};
pub use judgement::Outcome;
pub use known::{KnownCause, KnownIssues};
pub use oracles::ptxas::{PtxasDepth, default_ptxas};
pub use panics::contain as contain_panic;
pub use profile::CompilerProfile;
pub use recording::{Agreement, Recording, check_recording};
pub use run::Tally;
pub use selection::{Selection, Wanted};
pub use source::{compile_source, complete_source, source_options};
pub use targets::TargetChoice;
