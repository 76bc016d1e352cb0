//! Phrases that every form of a report shares.

use schema::{Changes, Report, Verdict};
use strum::VariantArray;

/// `1 case`, `2 cases`.
pub fn plural(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// The outcome of a run in a few words.
pub fn headline(report: &Report) -> String {
    let new = report.new_findings().count();
    let old = report.findings.len() - new;
    let outcome = match (new, old) {
        (0, 0) if report.count(Verdict::Pass) == 0 => "No findings, but no case passed".into(),
        (0, 0) => "No findings".into(),
        (0, old) => format!("Nothing new; {}", plural(old, "known finding")),
        (new, 0) if report.changes.is_none() => plural(new, "finding"),
        (new, 0) => plural(new, "new finding"),
        (new, old) => format!("{}; {old} known", plural(new, "new finding")),
    };
    if report.partial { format!("{outcome} (partial run)") } else { outcome }
}

/// `12 cases: 10 pass, 2 fail`.
pub fn verdict_counts(report: &Report) -> String {
    let counts = Verdict::VARIANTS.iter().map(|&verdict| (report.count(verdict), verdict));
    let counts: Vec<_> =
        counts.filter(|(n, _)| *n > 0).map(|(n, verdict)| format!("{n} {verdict}")).collect();
    match counts.is_empty() {
        true => "no cases".into(),
        false => format!("{}: {}", plural(report.cases.len(), "case"), counts.join(", ")),
    }
}

/// `1 new failure, 0 fixed, 3 still failing`.
pub fn change_counts(changes: &Changes) -> String {
    let [new, fixed, still] = [&changes.new, &changes.fixed, &changes.still_failing]
        .map(|list| list.iter().map(|change| change.cases).sum::<u64>());
    format!("{}, {fixed} fixed, {still} still failing", plural(new, "new failure"))
}
