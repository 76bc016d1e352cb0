//! Known issues: faults that are still run and reported, but do not fail a run.

use crate::{Error, input};
use case::Language;
use rustc_hash::FxHashMap;
use schema::{Finding, FixedIssue, Kind, Known, Report, Verdict};
use serde::Deserialize;
use std::path::Path;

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
    /// What a random kernel must have to show it, beside what the signature may say.
    #[serde(default)]
    operations: Vec<String>,
}

/// What a fuzzer needs to steer round a known issue, and to recognise it.
#[derive(Clone, Debug)]
pub struct KnownCause {
    pub kind: Kind,
    pub signature: String,
    pub operations: Vec<String>,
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

    pub(crate) fn causes(&self, compiler: &str, release: &str) -> Vec<KnownCause> {
        let cause = |Issue { kind, signature, operations, .. }: &Issue| KnownCause {
            kind: *kind,
            signature: signature.clone(),
            operations: operations.clone(),
        };
        self.of(compiler, release).map(cause).collect()
    }

    fn of(&self, compiler: &str, release: &str) -> impl Iterator<Item = &Issue> {
        let names = move |it: &String| it == compiler || it == release;
        self.issues.iter().filter(move |issue| issue.compilers.iter().any(names))
    }

    /// Marks one compiler's known findings, and lists the issues that it no longer has.
    pub(crate) fn apply(&self, report: &mut Report, compiler: &str, release: &str) {
        let mut cases_of: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for case in report.cases.iter().filter(|case| case.compiler == compiler) {
            for failure in &case.failures {
                cases_of.entry(&failure.finding).or_default().push(&case.id);
            }
        }
        // A file's failure is not reduced, so its signature is not the one that a campaign gave.
        let has_only_known_files = |finding: &Finding| {
            let is_known = |id: &&str| {
                self.of(compiler, release).any(|it| it.kind == finding.kind && it.is_in_file(id))
            };
            cases_of.get(finding.id.as_str()).is_some_and(|cases| cases.iter().all(is_known))
        };
        for issue in self.of(compiler, release) {
            let own = report.findings.iter_mut().filter(|finding| finding.compiler == compiler);
            let mut was_seen = false;
            for finding in own.filter(|finding| {
                finding.kind == issue.kind
                    && (matches(&issue.signature, &finding.signature)
                        || issue.is_in_file(&finding.evidence.case)
                            && has_only_known_files(finding))
            }) {
                finding.known =
                    Some(Known { reason: issue.reason.clone(), link: issue.link.clone() });
                was_seen = true;
            }
            let mut results = report.cases.iter().filter(|case| case.compiler == compiler);
            if let Some(example) = issue.example.as_ref().filter(|_| !was_seen)
                && results.any(|case| {
                    (case.id == *example || issue.is_in_file(&case.id)) && issue.is_cleared_by(case)
                })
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
    /// Whether the example is a file, and this id is a path to it.
    fn is_in_file(&self, id: &str) -> bool {
        let example = self.example.as_deref().map(Path::new);
        example.is_some_and(|it| Language::of(it).is_some() && Path::new(id).ends_with(it))
    }

    /// Whether the case passed an oracle that would have shown this issue.
    fn is_cleared_by(&self, case: &schema::CaseResult) -> bool {
        let needs_ptxas = self.signature.starts_with("ptxas:");
        case.verdict == Verdict::Pass
            && (!needs_ptxas || case.oracles.contains(&schema::Oracle::Ptxas))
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
