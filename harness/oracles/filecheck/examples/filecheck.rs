//! A `FileCheck` program made of the library alone.

use std::io::{stderr, stdin, stdout};
use std::process::ExitCode;
use warpcheck_filecheck::Command;

fn main() -> ExitCode {
    Command::new(std::env::args_os().skip(1))
        .run(&mut stdin().lock(), &mut stdout(), &mut stderr())
        .into()
}
