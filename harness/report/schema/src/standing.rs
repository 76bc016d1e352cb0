//! Whether a run is green. The exit status, the banner and the summary all follow from this.

use crate::{Finding, Loss, Oracle, Report, Verdict};
use std::fmt;

/// What a run amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Cases were judged, and nothing got worse.
    Green,
    /// There are new findings, or cases that are no longer judged.
    Red,
    /// It stopped early.
    Partial,
    /// Nothing failed, but that says nothing.
    Empty(Gap),
}

/// The part of a run that judged nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// No case passed or failed.
    Everything,
    /// No case of one compiler did.
    Compiler,
    /// The run names a GPU, and compared no value from it.
    Gpu,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everything => f.write_str("Nothing was judged"),
            Self::Compiler => f.write_str("Nothing was judged with one of the compilers"),
            Self::Gpu => f.write_str("Nothing was judged on the GPU"),
        }
    }
}

impl Report {
    /// Whether the run is green, and if not, why.
    pub fn standing(&self) -> Standing {
        if self.partial {
            Standing::Partial
        } else if self.new_findings().next().is_some() || !self.lost().is_empty() {
            Standing::Red
        } else {
            self.gap().map_or(Standing::Green, Standing::Empty)
        }
    }

    /// The findings that fail the run: those with a case that neither a known issue nor the
    /// baseline covers, or that passed in the baseline.
    pub fn new_findings(&self) -> impl Iterator<Item = &Finding> {
        let is_new = |finding: &Finding| match &self.changes {
            Some(changes) => changes.new.iter().any(|it| it.finding == finding.id && !it.known),
            None => true,
        };
        self.findings.iter().filter(move |finding| finding.known.is_none() && is_new(finding))
    }

    /// The cases of the baseline that this run should have judged, and did not.
    pub fn lost(&self) -> &[Loss] {
        self.changes.as_ref().map_or(&[], |changes| &changes.lost)
    }

    fn gap(&self) -> Option<Gap> {
        if !self.cases.iter().any(|case| case.is_judged()) {
            return Some(Gap::Everything);
        }
        // An older release beside a newer one may rightly lack all that a filter picks.
        let is_idle = |name: &String| {
            let own = || self.cases.iter().filter(|case| case.compiler == *name);
            !own().any(|case| case.is_judged()) && own().any(|it| it.verdict == Verdict::Unchecked)
        };
        let idle = self.compilers.iter().any(|tool| is_idle(&tool.name));
        let has_gpu = self.devices.iter().any(|device| device.name != "sim");
        let used_gpu = || self.cases.iter().any(|case| case.oracles.contains(&Oracle::Gpu));
        idle.then_some(Gap::Compiler).or((has_gpu && !used_gpu()).then_some(Gap::Gpu))
    }
}
