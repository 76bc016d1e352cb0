//! Runs the programs that the engine needs.

use crate::Error;
use std::{process::Command, time::Duration};
use subprocess::{End, Finished, Limits, Scratch};

pub(crate) fn scratch() -> Result<Scratch, Error> {
    Scratch::new().map_err(Error::io("cannot make a temporary folder"))
}

/// Runs a tool that warpcheck cannot do without.
pub(crate) fn run_tool(
    scratch: &Scratch,
    command: &mut Command,
    timeout: Duration,
) -> Result<Finished, Error> {
    // Symbolising a stack trace makes an abort five times slower.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let action = format!("cannot run {}", command.get_program().display());
    match scratch.run(command, Limits::with_time(timeout)).map_err(Error::io(action))? {
        Finished { end: End::Interrupted, .. } => Err(Error::Interrupted),
        finished => Ok(finished),
    }
}
