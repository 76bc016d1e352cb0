//! `warpcheck run` and `warpcheck replay`.

use crate::{
    Status,
    config::ConfigFile,
    options::{JudgeOptions, SelectOptions},
    session::Session,
    terminal,
};
use anyhow::Result;
use clap::Args;
use engine::{Harness, Selection};
use std::path::PathBuf;

const CORPUS: &str = "corpus";

#[derive(Args)]
#[command(after_help = "\
Examples:
  warpcheck run --compiler llc-22 --suite atomics
  warpcheck run --compiler build/bin/llc --filter '^atomics/cmpxchg/i8/' --target sm_70
  warpcheck run bug.ll --compiler llc-19 --compiler llc-22 --opt 0 --opt full
  warpcheck run --compiler 'cmd:mycc --arch {sm} {in} -o {out}'")]
pub(crate) struct Run {
    /// Case files, folders of them, or bundles [default: the suites]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    select: SelectOptions,
    #[command(flatten)]
    judge: JudgeOptions,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  warpcheck replay --compiler llc-22 --known corpus/known-issues.toml"
)]
pub(crate) struct Replay {
    /// Case files or folders of them
    #[arg(default_value = CORPUS)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    select: SelectOptions,
    #[command(flatten)]
    judge: JudgeOptions,
}

impl Run {
    pub(super) fn run(self) -> Result<Status> {
        let file = ConfigFile::load(self.judge.config.as_deref())?;
        let session = Session::start(&self.judge, &file)?;
        let config = self.judge.engine_config(&file);
        let wanted = self.select.wanted(self.paths, &file.suites, config.seed);
        let harness = Harness::new(config)?;
        let selection = Selection::new(&wanted)?;
        selection.bad_files.iter().for_each(terminal::complain_of);
        let least = if selection.bad_files.is_empty() { Status::Clean } else { Status::Trouble };
        if selection.is_empty() && least == Status::Trouble {
            return Ok(least);
        }
        let folder = session.open_folder(&wanted.paths)?;
        let bar = terminal::progress_bar(harness.work_in(&selection));
        let tally = harness.run(&selection, &|done, tally| {
            bar.set_message(report::plural(tally.findings.len(), "finding"));
            bar.inc(done);
        });
        bar.finish_and_clear();
        let mut tally = tally?;
        let panicked_on = std::mem::take(&mut tally.panicked_on);
        let report = harness.report(tally, Some(&selection), &session.known);
        Ok(session.finish(&folder, report, &panicked_on)?.max(least))
    }
}

impl Replay {
    pub(super) fn run(self) -> Result<Status> {
        Run { paths: self.paths, select: self.select, judge: self.judge }.run()
    }
}
