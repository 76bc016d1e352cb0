//! Shows each command as a line that a shell can run again.

use std::{
    env,
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
};
use tracing::{Level, debug};

/// Whether commands are shown. Their files must then outlive them.
pub(super) fn is_on() -> bool {
    tracing::enabled!(Level::DEBUG)
}

/// The folder that holds the files of the commands that are shown.
pub(super) fn folder() -> io::Result<PathBuf> {
    static FOLDER: Mutex<Option<PathBuf>> = Mutex::new(None);
    let mut folder = FOLDER.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(made) = &*folder {
        return Ok(made.clone());
    }
    let made = tempfile::Builder::new().prefix("warpcheck-commands-").tempdir()?.keep();
    debug!("# The files of these commands are kept in {}", quote(made.as_os_str()));
    Ok(folder.insert(made).clone())
}

/// `stdin` is a file with what the command reads, if it reads anything.
pub(super) fn show(command: &Command, stdin: Option<&Path>) {
    debug!("{}", line(command, stdin));
}

fn line(command: &Command, stdin: Option<&Path>) -> String {
    let changed = command.get_envs().filter_map(|(name, value)| {
        let value = value.filter(|value| env::var_os(name).as_deref() != Some(value))?;
        Some(format!("{}={}", quote(name), quote(value)))
    });
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(quote);
    let input = stdin.map(|path| format!("< {}", quote(path.as_os_str())));
    let call = changed.chain(words).chain(input).collect::<Vec<_>>().join(" ");
    match command.get_current_dir() {
        Some(folder) => format!("(cd {} && {call})", quote(folder.as_os_str())),
        None => call,
    }
}

fn quote(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    // No argument of a process can hold the one character that cannot be quoted.
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}
