//! Tells new failures from old ones.
//!
//! A failure is old only if the same case failed with the same [`Symptom`](schema::Symptom) before:
//! in a baseline, or when a known issue was recorded. A signature is never enough, as a new fault
//! in an operation has the signature of the old one. A case that passed in the baseline and fails
//! now is new whatever is known.
//!
//! A [`Triage`] marks each result as it is judged, so that a finding keeps the evidence of a new
//! failure. [`compare`] then sums up the changes since the baseline, and [`update`] records a
//! report's failures in a known-issues file.

#![deny(missing_docs)]

mod baseline;
mod known;

pub use baseline::{carried_over, compare};
pub use known::{
    Coverage, Edit, Effect, Issue, KnownIssues, Record, Reproducer, UpdateError, entry_for, update,
};

use baseline::Baseline;
use schema::{Before, CaseResult, Finding, Report};

/// What is known of the cases of one run.
#[derive(Default)]
pub struct Triage<'a> {
    coverage: Coverage<'a>,
    baseline: Option<Baseline<'a>>,
}

impl<'a> Triage<'a> {
    /// `heading` is the run's report without its cases.
    pub fn new(known: &'a KnownIssues, baseline: Option<&'a Report>, heading: &Report) -> Self {
        let baseline = baseline.map(|report| Baseline::new(report, heading));
        Self { coverage: Coverage::new(known, &heading.compilers), baseline }
    }

    /// Marks the failures of one case, and the finding that each has made.
    pub fn mark(&self, case: &mut CaseResult, findings: &mut [Finding]) {
        for (position, finding) in findings.iter_mut().enumerate() {
            finding.known = self.coverage.covering(case, finding).map(Issue::known);
            case.failures[position].known = finding.known.is_some();
            if finding.known.is_none() {
                finding.resembles = self.coverage.resembling(case, finding).map(Issue::known);
            }
            let failure = &case.failures[position];
            match self.baseline.as_ref().and_then(|it| it.before(case, failure, finding)) {
                Some(Before::Passed) => finding.mark_as_new(),
                Some(Before::FailedAlike) => finding.is_in_baseline = true,
                Some(Before::FailedOtherwise) | None => {}
            }
        }
    }

    /// Lists the known issues that the run no longer has.
    pub fn conclude(&self, report: &mut Report) {
        report.fixed_known_issues = self.coverage.fixed_in(report);
    }
}
