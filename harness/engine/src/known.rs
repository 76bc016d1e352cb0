//! Known issues: faults that are still run and reported, but do not fail a run.

use crate::{Error, input};
use serde::Deserialize;
use std::path::Path;
use verdict::{Finding, FixedIssue, Kind, Known, Report, Verdict};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownIssues {
    version: Option<u32>,
    #[serde(default, rename = "issue")]
    issues: Vec<Issue>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Issue {
    kind: Kind,
    /// As in the finding; `*` stands for any text.
    signature: String,
    /// Releases such as `llc-22`, or `--compiler` options as given.
    compilers: Vec<String>,
    reason: String,
    link: Option<String>,
    /// The id of a case that shows it. When that case runs without it, the issue is fixed.
    example: Option<String>,
}

impl KnownIssues {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let known: Self = input::read_toml(path)?;
        match known.version {
            Some(version) if version > VERSION => Err(Error::Usage(format!(
                "{}: known-issues version {version} is newer than {VERSION}, which this warpcheck reads",
                path.display()
            ))),
            _ => Ok(known),
        }
    }

    pub(crate) fn signatures(&self, compiler: &str, release: &str) -> Vec<String> {
        self.of(compiler, release).map(|issue| issue.signature.clone()).collect()
    }

    fn of(&self, compiler: &str, release: &str) -> impl Iterator<Item = &Issue> {
        let names = move |it: &String| it == compiler || it == release;
        self.issues.iter().filter(move |issue| issue.compilers.iter().any(names))
    }

    /// Marks one compiler's known findings, and lists the issues that it no longer has.
    pub(crate) fn apply(&self, report: &mut Report, compiler: &str, release: &str) {
        for issue in self.of(compiler, release) {
            let own = report.findings.iter_mut().filter(|finding| finding.compiler == compiler);
            let mut was_seen = false;
            for finding in own.filter(|finding| issue.covers(finding)) {
                finding.known =
                    Some(Known { reason: issue.reason.clone(), link: issue.link.clone() });
                was_seen = true;
            }
            let mut results = report.cases.iter().filter(|case| case.compiler == compiler);
            if let Some(example) = issue.example.as_ref().filter(|_| !was_seen)
                && results.any(|case| case.id == *example && issue.is_cleared_by(case))
            {
                report.fixed_known_issues.push(FixedIssue {
                    compiler: compiler.into(),
                    signature: issue.signature.clone(),
                    reason: issue.reason.clone(),
                    example: example.clone(),
                });
            }
        }
    }
}

impl Issue {
    fn covers(&self, finding: &Finding) -> bool {
        finding.kind == self.kind && matches(&self.signature, &finding.signature)
    }

    /// Whether the case passed an oracle that would have shown this issue.
    fn is_cleared_by(&self, case: &verdict::CaseResult) -> bool {
        let needs_ptxas = self.signature.starts_with("ptxas:");
        case.verdict == Verdict::Pass
            && (!needs_ptxas || case.oracles.contains(&verdict::Oracle::Ptxas))
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}
