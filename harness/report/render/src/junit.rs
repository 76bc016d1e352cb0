//! `junit.xml`: a test suite for each compiler, target and optimisation level.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::{CaseResult, Failure, Finding, Report, Standing, Verdict};
use std::{
    collections::BTreeMap,
    io::{self, Write},
};

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let findings = report.findings.iter().map(|finding| (finding.id.as_str(), finding)).collect();
    let new = report.new_findings().map(|finding| finding.id.as_str()).collect();
    let mut suites: BTreeMap<String, Vec<TestCase>> = BTreeMap::new();
    for case in &report.cases {
        let suite = format!("{} {} -O{}", case.compiler, case.target, case.opt);
        let mut test = TestCase::new(legal(&case.id), status(case, &findings, &new));
        test.set_classname(legal(&suite));
        suites.entry(suite).or_default().push(test);
    }
    // CI must not show green where the run is not.
    let mut whole = |name: &str, message: String| {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message(legal(&message));
        suites.entry("the run".into()).or_default().push(TestCase::new(legal(name), status));
    };
    for loss in report.lost() {
        let cases = crate::plural(loss.cases, "case");
        whole(
            &loss.example,
            format!("{cases} of {} no longer judged: {}", loss.compiler, loss.reason),
        );
    }
    if let Standing::Empty(gap) = report.standing() {
        whole("judges something", gap.to_string());
    }
    let mut junit = quick_junit::Report::new("warpcheck");
    for (name, tests) in suites {
        let mut suite = TestSuite::new(legal(&name));
        suite.add_test_cases(tests);
        suite.extra.insert("skipped".into(), suite.disabled.to_string().into());
        junit.add_test_suite(suite);
    }
    junit.serialize(out).map_err(io::Error::other)
}

/// A case fails here when it fails the run, so known failures are skipped tests.
fn status(
    case: &CaseResult,
    findings: &FxHashMap<&str, &Finding>,
    new: &FxHashSet<&str>,
) -> TestCaseStatus {
    if case.verdict == Verdict::Pass {
        return TestCaseStatus::success();
    }
    let own = || case.failures.iter().filter_map(|failure| findings.get(failure.finding.as_str()));
    let describe = |it: &&Finding| format!("{}: {} ({})", it.kind, it.title, it.reproducer);
    let described = own().map(describe).collect::<Vec<_>>().join("; ");
    let is_new = |it: &&Failure| it.is_new() && new.contains(it.finding.as_str());
    let fails_the_run = case.failures.iter().find(is_new).and_then(|it| findings.get(&*it.finding));
    let (mut status, message) = match fails_the_run {
        Some(finding) => {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(finding.kind.to_string());
            status.set_description(legal(&finding.command));
            (status, described)
        }
        None if case.verdict == Verdict::Fail => {
            (TestCaseStatus::skipped(), format!("known failure: {described}"))
        }
        None => {
            let reason = case.reason.as_deref().unwrap_or_default();
            (TestCaseStatus::skipped(), format!("{}: {reason}", case.verdict))
        }
    };
    status.set_message(legal(&message));
    status
}

/// XML cannot hold control characters, even escaped.
fn legal(text: &str) -> String {
    crate::escape::one_line(text)
}
