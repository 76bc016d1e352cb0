//! `warpcheck gen`.

use crate::{Status, options::SelectOptions, terminal};
use anyhow::Result;
use catalog::Platform;
use clap::Args;
use judge::Selection;
use rayon::iter::ParallelIterator;
use render::{Ledger, Written, plural};
use std::path::PathBuf;
use suites::Setting;

const MOST_NAMED: usize = 20;

#[derive(Args)]
#[command(
    after_help = "Example:\n  warpcheck gen --suite atomics --filter '^atomics/fence/' --out cases"
)]
pub(crate) struct Generate {
    /// The folder to write to; each case's id is its path there. Files that were edited are kept
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The target to write into each case [default: the case's own, if it has one]
    #[arg(long)]
    target: Option<Platform>,
    /// Picks the inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    select: SelectOptions,
}

impl Generate {
    pub(super) fn run(self) -> Result<Status> {
        let selection = Selection::new(&self.select.wanted(Vec::new(), &[], self.seed))?;
        let setting = Setting { seed: self.seed, target: self.target };
        let ledger = Ledger::open(&self.out)?;
        let written = selection.cases(setting).map(|case| {
            let mut case = case?.into_owned();
            case.target = self.target.or(case.target);
            let name = format!("{}.{}", case.id, case.language.extension());
            Ok((ledger.write_unless_edited(&name, case.to_string().as_bytes())?, name))
        });
        let mut kept = written.collect::<Result<Vec<_>>>()?;
        kept.retain(|(written, _)| *written == Written::KeptTheirs);
        for (_, name) in kept.iter().take(MOST_NAMED) {
            let path = self.out.join(name);
            terminal::remark(&format!("note: kept {}, which was edited", path.display()));
        }
        let files = plural(selection.len() - kept.len(), "case file");
        let mut text = format!("Wrote {files} to {}", self.out.display());
        if !kept.is_empty() {
            let files = plural(kept.len(), "edited file");
            text += &format!(", and kept {files}. Delete a file to have it written again");
        }
        terminal::print(&(text + "\n")).map(|()| Status::Clean)
    }
}
