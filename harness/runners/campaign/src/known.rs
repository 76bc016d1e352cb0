//! The known issues of a campaign's compiler, and the evidence that a failure is one of them.
//!
//! No random kernel was ever recorded, so the evidence is of another sort. A compiler's or an
//! assembler's message names its cause. Any other issue must first be confirmed: its recorded cases
//! are run, and must fail exactly as they did. A failure is then put down to it if an oracle names
//! the same cause, or if the reduced kernel still needs the issue's operations.

use crate::{Error, Reduction, naming::cause_in};
use case::{Case, Language};
use catalog::Platform;
use judge::{Harness, Outcome};
use random::Ingredients;
use rayon::prelude::*;
use schema::{Basis, Finding, Kind, Origin, Tool};
use std::path::Path;
use suites::Setting;
use triage::{Coverage, Issue, KnownIssues, Record};

/// Of an issue's recorded cases, at most this many are run, evenly spread.
const MOST_CASES: usize = 128;

pub(crate) struct KnownCauses(Vec<KnownCause>);

struct KnownCause {
    issue: Issue,
    /// The ways in which it appears in a kernel.
    forms: Vec<Ingredients>,
    status: Status,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Confirmed,
    /// It has no recorded case, or none of them fails any more.
    Unconfirmed,
    /// A recorded case fails in another way, so its operations have a new fault.
    Changed,
}

impl KnownCauses {
    /// Runs the recorded cases. Also returns the outcomes of those that fail in another way.
    pub(crate) fn check(
        harness: &Harness,
        compiler: &Tool,
        known: &KnownIssues,
    ) -> Result<(Self, Vec<Outcome>), Error> {
        let coverage = Coverage::new(known, std::slice::from_ref(compiler));
        let issues: Vec<&Issue> = known.of(compiler).collect();
        let checked = issues.into_par_iter().map(|issue| {
            let (status, changed) = match issue.kind {
                Kind::Crash | Kind::InvalidPtx | Kind::Directive => (Status::Confirmed, Vec::new()),
                _ => confirm(issue, harness, compiler, &coverage)?,
            };
            let texts = [&issue.signature].into_iter().chain(&issue.operations);
            let forms = texts.map(|text| cause_in(text)).collect();
            Ok((KnownCause { issue: issue.clone(), forms, status }, changed))
        });
        let (causes, changed): (_, Vec<_>) = checked.collect::<Result<_, Error>>()?;
        Ok((Self(causes), changed.concat()))
    }

    /// What the generator should leave out.
    pub(crate) fn to_avoid(&self) -> impl Iterator<Item = (Kind, Ingredients)> {
        self.forms(|status| status != Status::Changed)
    }

    /// What is certain to go wrong, so that a failure of a kernel that has it is no news.
    pub(crate) fn confirmed(&self) -> impl Iterator<Item = (Kind, Ingredients)> {
        self.forms(|status| status == Status::Confirmed)
    }

    fn forms(&self, is_wanted: fn(Status) -> bool) -> impl Iterator<Item = (Kind, Ingredients)> {
        let causes = self.0.iter().filter(move |cause| is_wanted(cause.status));
        causes.flat_map(|cause| cause.forms.iter().map(|form| (cause.issue.kind, form.clone())))
    }

    /// The signature of the issue whose operations `failure` still needs when it is reduced.
    pub(crate) fn signature_for(&self, failure: &Finding, reduction: &Reduction) -> Option<&str> {
        let fits = |KnownCause { issue, forms, status }: &&KnownCause| {
            *status != Status::Changed
                && issue.kind == failure.kind
                && (failure.basis == Basis::Topic
                    || issue.signature.starts_with(&failure.signature))
                && forms.iter().any(|form| form.are_in(&reduction.remains))
        };
        let cause = self.0.iter().filter(fits).min_by_key(|it| it.status != Status::Confirmed);
        cause.map(|it| it.issue.signature.as_str())
    }

    /// Says whether a finding is known. One that needs reduction to tell its cause must have had it.
    pub(crate) fn mark(&self, finding: &mut Finding) {
        let alike = || self.0.iter().filter(|cause| cause.issue.describes(finding));
        let is_evident = |cause: &&KnownCause| {
            cause.status == Status::Confirmed
                && match finding.basis {
                    Basis::Message => true,
                    Basis::Reduction => cause.issue.signature == finding.signature,
                    Basis::Effect | Basis::Topic => false,
                }
        };
        let known = alike().find(is_evident).map(|cause| cause.issue.known());
        let resembles = alike().next().filter(|_| known.is_none()).map(|it| it.issue.known());
        (finding.known, finding.resembles) = (known, resembles);
    }
}

/// An issue's status, with the outcomes of the cases that fail in another way than was recorded.
fn confirm(
    issue: &Issue,
    harness: &Harness,
    compiler: &Tool,
    coverage: &Coverage<'_>,
) -> Result<(Status, Vec<Outcome>), Error> {
    let mut cases = recorded_cases(issue, compiler);
    let reproducer = issue.reproducer(compiler);
    if let Some(reproducer) = reproducer {
        let id = format!("the reproducer of {}", issue.signature);
        let case = Case::parse(&id, Language::Llvm, &reproducer.case, Path::new(""));
        cases.push(case.map_err(|cause| Error::BadReproducer { case: id, cause })?);
    }
    let (mut status, mut changed) = (Status::Unconfirmed, Vec::new());
    for Outcome { mut result, mut findings, .. } in harness.judge_with(&compiler.name, &cases)? {
        findings.retain(|it| it.kind.shares_an_oracle_with(issue.kind));
        let is_as_recorded = match reproducer.filter(|_| result.origin() == Origin::File) {
            Some(reproducer) => findings.iter().any(|it| reproducer.is_shown_by(it)),
            None => findings.iter().all(|it| coverage.covering(&result, it).is_some()),
        };
        if findings.is_empty() {
            continue;
        } else if is_as_recorded {
            status = Status::Confirmed;
            continue;
        }
        findings.iter_mut().for_each(|it| it.resembles = Some(issue.known()));
        result.failures = findings.iter().map(Finding::failure).collect();
        changed.push(Outcome { findings, ..result.into() });
    }
    Ok((if changed.is_empty() { status } else { Status::Changed }, changed))
}

/// The suites' cases that were recorded, each for its target and level.
fn recorded_cases(issue: &Issue, compiler: &Tool) -> Vec<Case> {
    let records = issue.records(compiler);
    let all = Vec::from_iter(records.flat_map(|it| it.cases.keys().map(move |id| (it, id))));
    let build = |(record, id): &(&Record, &String)| {
        let target: Platform = record.target.parse().ok()?;
        let named = Some(target).filter(|it| *it != Platform::DEFAULT);
        let case = suites::find(id)?.build(Setting { seed: 0, target: named });
        let is_recorded =
            |own: &Platform| own.nvptx().map(|it| it.arch) == target.nvptx().map(|it| it.arch);
        let target = case.target.filter(is_recorded).unwrap_or(target);
        Some(Case { target: Some(target), opt: record.opt.parse().ok(), ..case })
    };
    all.iter().step_by(all.len().div_ceil(MOST_CASES).max(1)).filter_map(build).collect()
}
