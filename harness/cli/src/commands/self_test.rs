//! `warpcheck self-test`.

use crate::{Status, session, terminal};
use anyhow::{Result, bail};
use campaign::{Fate, FaultKind, SelfTest};
use case::Suite;
use clap::Args;
use indicatif::ProgressBar;
use rayon::prelude::*;
use regex::Regex;
use std::num::NonZeroUsize;
use strum::VariantArray;

const WANTED_PERCENT: f64 = 98.0;

#[derive(Args)]
#[command(after_help = "\
The exit status is 1 if the suites catch less than 98% of the faults.

Example:
  warpcheck self-test --faults 1000 --seed 3")]
pub(crate) struct SelfTestOptions {
    /// How many faults to draw from all that are possible
    #[arg(long, value_name = "N", default_value = "270")]
    faults: NonZeroUsize,
    /// The suites to test; repeatable [default: all]
    #[arg(long = "suite", value_name = "SUITE")]
    suites: Vec<Suite>,
    /// Only the cases whose ids match
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Picks the faults and the inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many cores to use [default: all]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl SelfTestOptions {
    pub(super) fn run(self) -> Result<Status> {
        session::prepare_process(self.jobs)?;
        let suites = if self.suites.is_empty() { Suite::VARIANTS } else { &self.suites };
        let is_selected = |id: &str| self.filter.as_ref().is_none_or(|filter| filter.is_match(id));
        let test = SelfTest::new(suites, is_selected, self.seed);
        let faults = test.faults(self.faults.get());
        let bar = ProgressBar::new(faults.len() as u64);
        let fates = faults.par_iter().map(|fault| test.fate_of(fault).inspect(|_| bar.inc(1)));
        let fates: Result<Vec<Fate>, _> = fates.collect();
        bar.finish_and_clear();
        let results: Vec<_> = faults.iter().zip(fates?).collect();

        let mut text = String::new();
        for (fault, _) in results.iter().filter(|(_, fate)| *fate == Fate::Missed) {
            text += &format!("missed: {fault}\n");
        }
        let (mut caught, mut planted) = (0, 0);
        for kind in FaultKind::VARIANTS {
            let own = results.iter().filter(|it| it.0.kind == *kind && it.1 != Fate::Malformed);
            let (hits, all) = (own.clone().filter(|it| it.1 != Fate::Missed).count(), own.count());
            text += &format!("{:14}{hits:5} of {all}\n", kind.to_string());
            (caught, planted) = (caught + hits, planted + all);
        }
        if planted == 0 {
            bail!("the selected cases have no instruction in which to plant a fault");
        }
        let (percent, malformed) =
            (100.0 * caught as f64 / planted as f64, results.len() - planted);
        text += &format!("The suites caught {caught} of {planted} planted faults ({percent:.1}%).");
        terminal::print(&format!("{text} {malformed} more did not run and were left out.\n"))?;
        Ok(if percent < WANTED_PERCENT { Status::Findings } else { Status::Clean })
    }
}
