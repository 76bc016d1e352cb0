//! `warpcheck gen`.

use crate::{Status, options::SelectOptions, terminal};
use anyhow::Result;
use catalog::Platform;
use clap::Args;
use judge::Selection;
use rayon::iter::ParallelIterator;
use std::path::PathBuf;
use suites::Setting;

#[derive(Args)]
#[command(
    after_help = "Example:\n  warpcheck gen --suite atomics --filter '^atomics/fence/' --out cases"
)]
pub(crate) struct Generate {
    /// The folder to write to; each case's id is its path there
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
        selection.cases(setting).try_for_each(|case| {
            let mut case = case?.into_owned();
            case.target = self.target.or(case.target);
            let path = self.out.join(format!("{}.{}", case.id, case.language.extension()));
            anyhow::Ok(render::write_atomically(&path, case.to_string().as_bytes())?)
        })?;
        let files = render::plural(selection.len(), "case file");
        terminal::print(&format!("Wrote {files} to {}\n", self.out.display()))?;
        Ok(Status::Clean)
    }
}
