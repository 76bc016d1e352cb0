//! One call of a tool, in this process or in another.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;
use toolchain::{End, Limits, Scratch};

pub(crate) type Environment = BTreeMap<OsString, OsString>;

pub(crate) struct Call<'a> {
    /// Without the tool's name.
    pub arguments: &'a [OsString],
    pub directory: PathBuf,
    pub environment: Environment,
    pub stdin: File,
    pub stdout: File,
    pub stderr: File,
    pub scratch: &'a Scratch,
    pub deadline: Instant,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    #[error("it was not found")]
    NotFound,
    /// A limit of warpcheck's own. It is no exit status, so that `not` cannot turn it into a pass.
    #[error("{0}")]
    Refused(String),
    /// No exit status either, for the same reason.
    #[error("a bug in warpcheck: {0}")]
    Panicked(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Something that a RUN line can call.
pub(crate) trait Tool: Send + Sync {
    fn run(&self, call: &mut Call) -> Result<End, ToolError>;
}

impl Call<'_> {
    /// Runs a program with the streams, folder, environment and deadline of this call.
    pub(crate) fn spawn(&self, command: &mut Command) -> Result<End, ToolError> {
        command.current_dir(&self.directory).env_clear().envs(&self.environment);
        command.stdout(self.stdout.try_clone()?).stderr(self.stderr.try_clone()?);
        let limits = Limits::with_time(self.deadline.saturating_duration_since(Instant::now()));
        let end = self.scratch.run_redirected(command, self.stdin.try_clone()?, limits);
        end.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ToolError::NotFound,
            _ => error.into(),
        })
    }

    /// Reads a file, or for `-` the standard input.
    pub(crate) fn read(&mut self, path: &OsStr) -> io::Result<Vec<u8>> {
        if path != "-" {
            return files::read_bytes(&self.directory.join(path), files::Mib::TEXT);
        }
        files::read_stream(&self.stdin, files::Mib::TEXT)
    }

    /// Writes a file, or for `-` the standard output.
    pub(crate) fn write(&mut self, path: &OsStr, bytes: &[u8]) -> io::Result<()> {
        if path == "-" {
            self.stdout.write_all(bytes)
        } else {
            std::fs::write(self.directory.join(path), bytes)
        }
    }

    /// Ends an in-process tool as a program ends on bad input.
    pub(crate) fn fail(
        &mut self,
        tool: &str,
        message: impl std::fmt::Display,
    ) -> Result<End, ToolError> {
        writeln!(self.stderr, "{tool}: error: {message}")?;
        Ok(End::Exit(1))
    }
}
