//! Which failures of a run the known issues cover.

use super::{Issue, KnownIssues, Record};
use rustc_hash::FxHashMap;
use schema::{Basis, CaseResult, Finding, FixedIssue, Kind, Oracle, Origin, Report, Tool, Verdict};

/// The known issues of each compiler in a run.
#[derive(Default)]
pub struct Coverage<'a>(FxHashMap<String, (Tool, Vec<&'a Issue>)>);

impl<'a> Coverage<'a> {
    /// For a run with these compilers.
    pub fn new(known: &'a KnownIssues, compilers: &[Tool]) -> Self {
        let entry = |tool: &Tool| (tool.name.clone(), (tool.clone(), known.of(tool).collect()));
        Self(compilers.iter().map(entry).collect())
    }

    /// The issue that was recorded for this case, failing as the finding says.
    pub fn covering(&self, case: &CaseResult, finding: &Finding) -> Option<&'a Issue> {
        let (tool, issues) = self.0.get(&case.compiler)?;
        issues.iter().copied().find(|issue| {
            let mut records = issue.records(tool).peekable();
            match records.peek() {
                Some(_) => records
                    .any(|it| it.symptom_of(case).is_some_and(|it| Some(it) == finding.symptom)),
                // All that a first-version entry records is its example and a signature, which
                // does not say how a value was wrong.
                None => {
                    finding.kind != Kind::WrongValue
                        && issue.describes(finding)
                        && issue.has_example(case)
                }
            }
        })
    }

    /// An issue that someone might take the finding for.
    pub(crate) fn resembling(&self, case: &CaseResult, finding: &Finding) -> Option<&'a Issue> {
        let (tool, issues) = self.0.get(&case.compiler)?;
        let is_path = case.origin() == Origin::File && finding.basis == Basis::Topic;
        issues.iter().copied().find(|issue| {
            let has_case = issue.has_example(case)
                || issue.records(tool).any(|record| record.symptom_of(case).is_some());
            (has_case && issue.kind.shares_an_oracle_with(finding.kind))
                || (!is_path && issue.describes(finding))
        })
    }

    /// The issues whose example, or else all whose cases, ran without them.
    pub(crate) fn fixed_in(&self, report: &Report) -> Vec<FixedIssue> {
        let mut fixed = Vec::new();
        for (tool, issues) in report.compilers.iter().filter_map(|it| self.0.get(&it.name)) {
            let results = Vec::from_iter(report.cases.iter().filter(|it| it.compiler == tool.name));
            let is_seen = |issue: &Issue| {
                report.findings.iter().any(|it| it.compiler == tool.name && issue.describes(it))
            };
            for issue in issues.iter().filter(|issue| !is_seen(issue)) {
                fixed.extend(issue.cleared_by(tool, &results).map(|case| FixedIssue {
                    compiler: tool.name.clone(),
                    signature: issue.signature.clone(),
                    reason: issue.reason.clone(),
                    example: case.id.clone(),
                }));
            }
        }
        fixed
    }
}

impl Issue {
    /// A case that shows that the compiler no longer has the issue.
    pub(super) fn cleared_by<'a>(
        &self,
        compiler: &Tool,
        results: &[&'a CaseResult],
    ) -> Option<&'a CaseResult> {
        let records: Vec<&Record> = self.records(compiler).collect();
        let record_of = |case| records.iter().find(|it| it.symptom_of(case).is_some());
        let is_own = |case: &&'a CaseResult| match records[..] {
            [] => self.has_example(case),
            _ => record_of(case).is_some(),
        };
        let own: Vec<&CaseResult> = results.iter().copied().filter(is_own).collect();
        let is_clear = |case: &&'a CaseResult| {
            !case.failures.iter().any(|it| it.kind.shares_an_oracle_with(self.kind))
                && self.would_show_in(case, record_of(case).is_some_and(|it| it.gpu))
        };
        let recorded: usize = records.iter().map(|it| it.cases.len() + it.files.len()).sum();
        let example = own.iter().find(|case| self.has_example(case));
        let witness = example.or(own.first().filter(|_| own.len() >= recorded));
        witness.copied().filter(|_| own.iter().all(is_clear))
    }

    /// Whether the case was judged by an oracle that would have shown this issue.
    pub(super) fn would_show_in(&self, case: &CaseResult, needs_gpu: bool) -> bool {
        let got_far_enough = match self.kind {
            Kind::WrongValue | Kind::Fault if needs_gpu => case.oracles.contains(&Oracle::Gpu),
            Kind::Crash | Kind::Timeout => {
                case.verdict == Verdict::Pass || !case.oracles.is_empty()
            }
            // A fix may well leave nothing for these oracles to look at.
            Kind::WeakOrdering | Kind::Directive if case.verdict == Verdict::Pass => true,
            kind => case.oracles.iter().any(|oracle| oracle.finds(kind)),
        };
        case.is_judged() && got_far_enough
    }
}
