//! The `warpcheck` command: arguments and terminal output.

mod commands;
mod config;
mod options;
mod session;
mod summary;
mod terminal;

use clap::Parser;
use std::process::ExitCode;

/// A quarter of a run goes to the system allocator otherwise.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(name = "warpcheck", version, about, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "\
Examples:
  warpcheck run                              every suite, on the built-in lowering
  warpcheck run --compiler llc-22            the same on your llc
  warpcheck run bug.ll --compiler llc-22     one file
  warpcheck doctor                           the tools and devices that were found

Exit status: 0 nothing new failed; 1 findings; 2 bad usage, bad input, or warpcheck could not go on.";

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean,
    Findings,
    Trouble,
}

fn main() -> ExitCode {
    subprocess::survive_file_size_limit();
    let filecheck = commands::filecheck::Filecheck::from_command_line();
    let command = filecheck.map_or_else(|| Cli::parse().command, commands::Command::Filecheck);
    let status = command.run().unwrap_or_else(|error| {
        terminal::complain(&error);
        Status::Trouble
    });
    ExitCode::from(status as u8)
}
