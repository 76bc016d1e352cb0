//! `warpcheck filecheck`, and the whole program when it is called `FileCheck`.

use crate::{Status, terminal};
use clap::Args;
use std::{ffi::OsString, io, path::Path};

#[derive(Args)]
#[command(after_help = "`warpcheck filecheck --help` lists the options.")]
pub(crate) struct Filecheck {
    /// The check file, and FileCheck's options
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Filecheck {
    /// This command, if it is the one called for. Its words bypass clap, whose syntax is not LLVM's.
    pub(crate) fn from_command_line() -> Option<Self> {
        let mut words = std::env::args_os();
        let program = words.next()?;
        let name = Path::new(&program).file_name()?.to_string_lossy().to_ascii_lowercase();
        (name.starts_with("filecheck") || words.next()? == "filecheck")
            .then(|| Self { arguments: words.collect() })
    }

    pub(super) fn run(self) -> Status {
        let command = filecheck::Command::new(self.arguments);
        let mut messages = Vec::new();
        let status = command.run(&mut io::stdin().lock(), &mut io::stdout(), &mut messages);
        terminal::remark_verbatim(&messages);
        match status {
            0 => Status::Clean,
            1 => Status::Findings,
            _ => Status::Trouble,
        }
    }
}
