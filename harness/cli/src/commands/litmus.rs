//! `warpcheck litmus`.

use crate::{Status, terminal};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "Example:\n  warpcheck litmus message-passing.litmus\n\n\
    Prints `holds`, `fails` or `unchecked (why)` for each file. Each is an answer, so the exit \
    status is 0 unless a file cannot be read.")]
pub(crate) struct Litmus {
    /// Tests in the PTX dialect of herd's format
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl Litmus {
    pub(super) fn run(self) -> Result<Status> {
        let mut status = Status::Clean;
        for file in &self.files {
            match judge::judge_litmus(file) {
                Ok(verdict) => {
                    let name = terminal::plain(&file.to_string_lossy());
                    terminal::print(&format!("{name}: {verdict}\n"))?
                }
                Err(error) => {
                    terminal::complain_of(&error);
                    status = Status::Trouble;
                }
            }
        }
        Ok(status)
    }
}
