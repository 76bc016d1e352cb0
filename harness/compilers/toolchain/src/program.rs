//! Finds outside programs, asks them what they are, and runs them.

use crate::{End, Error, Finished, Limits, Scratch};
use std::{
    collections::BTreeSet,
    env, fs,
    path::{self, Path, PathBuf},
    process::Command,
    time::Duration,
};

/// How long a program may take to say what it is or what it has.
pub(crate) const PROBE_TIME: Duration = Duration::from_secs(60);

/// An outside program, and what it says that it is.
#[derive(Clone, Debug)]
pub struct Program {
    /// Absolute, so that it can be run from any folder.
    pub(crate) path: PathBuf,
    /// Its answer to `--version`.
    pub(crate) banner: Finished,
}

impl Program {
    /// The program with this name on `PATH`, or at this path, if there is one.
    pub(crate) fn find(name: &Path, timeout: Duration) -> Result<Option<Self>, Error> {
        let Some(path) = locate(name) else { return Ok(None) };
        let banner = run(&scratch()?, Command::new(&path).arg("--version"), timeout)?;
        Ok(Some(Self { path, banner }))
    }

    /// What it printed for `--version`, which must have succeeded.
    pub(crate) fn version_text(&self) -> Result<&str, Error> {
        answer(&self.path, "--version", &self.banner)
    }

    /// The word of its banner after `words`, and the major version with which that starts.
    pub(crate) fn version_after(&self, words: &str) -> Option<(&str, u32)> {
        let version = self.banner.log.split_once(words)?.1.split_whitespace().next()?;
        Some((version, version.split('.').next()?.parse().ok()?))
    }

    pub(crate) fn has_in_name(&self, word: &str) -> bool {
        self.path.file_name().is_some_and(|name| name.to_string_lossy().contains(word))
    }
}

pub(crate) fn locate(name: &Path) -> Option<PathBuf> {
    path::absolute(which::which(name).ok()?).ok()
}

/// The names on `PATH` that are `tool`, a dash and a version: `llc-22`, `ptxas-12.9`.
pub(crate) fn versions_on_path(tool: &str) -> BTreeSet<String> {
    let is_version =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '.');
    let folders = env::var_os("PATH").unwrap_or_default();
    let entries = env::split_paths(&folders).flat_map(fs::read_dir).flatten().flatten();
    let names = entries.flat_map(|entry| entry.file_name().into_string());
    let prefix = format!("{tool}-");
    names.filter(|name| name.strip_prefix(&prefix).is_some_and(is_version)).collect()
}

/// What a program prints for one flag.
pub(crate) fn ask(program: &Path, flag: &'static str) -> Result<String, Error> {
    let finished = run(&scratch()?, Command::new(program).arg(flag), PROBE_TIME)?;
    answer(program, flag, &finished).map(String::from)
}

fn answer<'a>(program: &Path, flag: &'static str, said: &'a Finished) -> Result<&'a str, Error> {
    let silent = || Error::NoAnswer { program: program.into(), flag, end: said.end };
    said.succeeded().then_some(said.log.as_str()).ok_or_else(silent)
}

pub(crate) fn scratch() -> Result<Scratch, Error> {
    Scratch::new().map_err(Error::Scratch)
}

/// Writes a file for a program to read, and returns its path.
pub(crate) fn write(scratch: &Scratch, name: &str, bytes: &[u8]) -> Result<PathBuf, Error> {
    let path = scratch.path().join(name);
    let folder = path.parent().filter(|folder| *folder != scratch.path());
    match folder.map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, bytes)) {
        Ok(()) => Ok(path),
        Err(cause) => Err(Error::Write { path, cause }),
    }
}

/// Runs a program that warpcheck cannot do without.
pub(crate) fn run(
    scratch: &Scratch,
    command: &mut Command,
    timeout: Duration,
) -> Result<Finished, Error> {
    // Symbolising a stack trace makes an abort five times slower.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    match scratch.run(command, Limits::with_time(timeout)) {
        Ok(Finished { end: End::Interrupted, .. }) => Err(Error::Interrupted),
        Ok(finished) => Ok(finished),
        Err(cause) => Err(Error::Start { program: command.get_program().into(), cause }),
    }
}
