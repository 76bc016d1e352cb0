//! `warpcheck artifact`.

use crate::{Status, terminal};
use anyhow::{Context, Result};
use campaign::FuzzTarget;
use clap::Args;
use std::path::PathBuf;

/// libFuzzer's own limit on an input.
const MOST_BYTES: u64 = 1 << 20;

#[derive(Args)]
#[command(after_help = "\
For the target `external`, set WARPCHECK_COMPILER and WARPCHECK_KNOWN as they were for cargo-fuzz.

Example:
  warpcheck artifact lowering fuzz/artifacts/lowering/crash-1f0c > case.ll")]
pub(crate) struct Artifact {
    /// lowering, builtins, external, ir, ptx, source, litmus or checks
    target: FuzzTarget,
    /// What cargo-fuzz saved
    file: PathBuf,
}

impl Artifact {
    pub(super) fn run(self) -> Result<Status> {
        let bytes = files::read_start(&self.file, MOST_BYTES)
            .with_context(|| format!("cannot read {}", self.file.display()))?;
        terminal::print_verbatim(&String::from_utf8_lossy(&self.target.file(&bytes)?))?;
        Ok(Status::Clean)
    }
}
