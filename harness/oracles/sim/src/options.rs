//! What a caller chooses about a run, and what it gets back.

use crate::Race;
use launch::{Environment, Outputs, trace::ThreadTrace};

#[derive(Clone, Debug)]
pub struct Options {
    /// Picks the order in which threads run.
    pub seed: u64,
    pub environment: Environment,
    /// How much work may pass with no thread finishing. A warp's simple instruction is one unit,
    /// and slower ones count for more, so that a unit takes a few nanoseconds.
    pub fuel: u64,
    /// Record each thread's memory events.
    pub trace: bool,
    /// Look for data races, and for read-only loads of memory that the launch writes.
    pub races: bool,
    pub alignment: Alignment,
    /// An argument position and a byte offset in that buffer; see [`Run::watched_line`].
    pub watch: Option<(usize, u64)>,
    /// Asked whenever a thread finishes, as fuel does not limit how many do.
    pub should_stop: fn() -> bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 0,
            environment: Environment::default(),
            fuel: 400_000_000,
            trace: false,
            races: false,
            alignment: Alignment::Declared,
            watch: None,
            should_stop: || false,
        }
    }
}

/// Where variables are placed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Alignment {
    /// At an address no more aligned than declared: for judging a compiler.
    #[default]
    Declared,
    /// At a multiple of 16 bytes or more, as hand-written kernels expect.
    Sixteen,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub outputs: Outputs,
    /// The name and the final contents of each `.global` variable that the kernel can reach.
    pub variables: Vec<(std::sync::Arc<str>, Vec<u8>)>,
    /// One for each thread, in grid order, if [`Options::trace`] was set.
    pub traces: Vec<ThreadTrace>,
    /// The PTX line of the last store to the byte that [`Options::watch`] names.
    pub watched_line: Option<u32>,
    /// One for each pair of lines that race, if [`Options::races`] was set.
    pub races: Vec<Race>,
    /// The last line of a function, if some thread ran past it. That thread returned.
    pub ran_off: Option<u32>,
    /// The most that one thread had at once in registers, variables and `alloca`s, over all its
    /// frames. It is 0 if no thread made a call or an `alloca`.
    pub stack_bytes: u64,
    /// All that the warps did, in units of [`Options::fuel`].
    pub work: u64,
}
