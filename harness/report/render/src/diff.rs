//! What changed between two reports.

use rustc_hash::{FxHashMap, FxHashSet};
use schema::{CaseResult, Change, Changes, Finding, Kind, Oracle, Report, Verdict};
use std::collections::BTreeMap;

/// A failure is new if its case did not fail in that way in the baseline. For a case that the
/// baseline does not have, it is new if no case there did.
pub fn diff(baseline: &Report, current: &Report) -> Changes {
    // Two builds of one compiler are often known by different names.
    let by_compiler = [baseline, current]
        .iter()
        .any(|report| report.cases.windows(2).any(|pair| pair[0].compiler != pair[1].compiler));
    let (old, now) = (Index::of(baseline, by_compiler), Index::of(current, by_compiler));
    let old_causes: FxHashSet<_> = baseline.findings.iter().map(|it| old.cause(it)).collect();
    let [mut new, mut still_failing, mut fixed, mut not_judged] = Default::default();
    for (case, finding) in now.failures() {
        let failed_before = match old.counterpart(case) {
            Some(before) => old.has_cause(before, now.cause(finding)),
            None => old_causes.contains(&now.cause(finding)),
        };
        count(if failed_before { &mut still_failing } else { &mut new }, case, finding);
    }
    for (case, finding) in old.failures() {
        match now.counterpart(case) {
            Some(after) if now.has_cause(after, old.cause(finding)) => {}
            Some(after) if would_show(after, finding.kind, case) => {
                count(&mut fixed, case, finding)
            }
            _ => count(&mut not_judged, case, finding),
        }
    }
    let [new, still_failing, fixed, not_judged] =
        [new, still_failing, fixed, not_judged].map(|group| group.into_values().collect());
    Changes { baseline_started: baseline.started.clone(), new, fixed, still_failing, not_judged }
}

/// Whether `after` was judged by the oracles that found this kind of failure in `before`. A
/// failure that vanished with its oracle, or behind a crash, is not fixed.
fn would_show(after: &CaseResult, kind: Kind, before: &CaseResult) -> bool {
    let witnesses: &[Oracle] = match kind {
        Kind::WrongValue | Kind::Fault => &[Oracle::Interp, Oracle::Sim, Oracle::Gpu],
        Kind::WeakOrdering => &[Oracle::Ordering],
        Kind::InvalidPtx => &[Oracle::Ptxas, Oracle::SpirvVal],
        Kind::Directive => &[Oracle::Directives],
        Kind::Crash | Kind::Timeout => &[],
    };
    matches!(after.verdict, Verdict::Pass | Verdict::Fail)
        && (after.verdict == Verdict::Pass || !after.oracles.is_empty())
        && witnesses.iter().all(|it| !before.oracles.contains(it) || after.oracles.contains(it))
}

type Group<'a> = BTreeMap<(Kind, &'a str), Change>;

fn count<'a>(group: &mut Group<'a>, case: &CaseResult, finding: &'a Finding) {
    let change = group.entry((finding.kind, &finding.id)).or_insert_with(|| Change {
        finding: finding.id.clone(),
        kind: finding.kind,
        compiler: case.compiler.clone(),
        title: finding.title.clone(),
        cases: 0,
        example: case.id.clone(),
    });
    change.cases += 1;
}

type Cause<'a> = (&'a str, Kind, &'a str);

struct Index<'a> {
    report: &'a Report,
    by_compiler: bool,
    cases: FxHashMap<[&'a str; 4], &'a CaseResult>,
    findings: FxHashMap<&'a str, &'a Finding>,
}

impl<'a> Index<'a> {
    fn of(report: &'a Report, by_compiler: bool) -> Self {
        let cases = report.cases.iter().map(|case| (key(case, by_compiler), case)).collect();
        let findings =
            report.findings.iter().map(|finding| (finding.id.as_str(), finding)).collect();
        Self { report, by_compiler, cases, findings }
    }

    fn counterpart(&self, case: &'a CaseResult) -> Option<&'a CaseResult> {
        self.cases.get(&key(case, self.by_compiler)).copied()
    }

    fn cause(&self, finding: &'a Finding) -> Cause<'a> {
        let signature = if finding.signature.is_empty() { &finding.id } else { &finding.signature };
        (if self.by_compiler { &finding.compiler } else { "" }, finding.kind, signature)
    }

    fn findings_of(&self, case: &'a CaseResult) -> impl Iterator<Item = &'a Finding> {
        case.failures
            .iter()
            .filter_map(|failure| self.findings.get(failure.finding.as_str()).copied())
    }

    fn has_cause(&self, case: &'a CaseResult, cause: Cause<'_>) -> bool {
        self.findings_of(case).any(|finding| self.cause(finding) == cause)
    }

    fn failures(&self) -> impl Iterator<Item = (&'a CaseResult, &'a Finding)> {
        let of_case = |case| self.findings_of(case).map(move |finding| (case, finding));
        self.report.cases.iter().flat_map(of_case)
    }
}

fn key(case: &CaseResult, by_compiler: bool) -> [&str; 4] {
    let [id, compiler, target, opt] = case.key();
    [id, if by_compiler { compiler } else { "" }, target, opt]
}
