//! `junit.xml`: a test suite for each compiler, target and optimisation level.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::{CaseResult, Finding, Report, Verdict};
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
    let (mut status, message) = match own().find(|finding| new.contains(finding.id.as_str())) {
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
