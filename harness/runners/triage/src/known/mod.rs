//! The known-issues file: faults that are still run and reported, but do not fail a run.

mod coverage;
mod document;
mod update;

pub use coverage::Coverage;
pub use document::entry_for;
pub use update::{Edit, Effect, UpdateError, update};

use schema::{CaseResult, Finding, Kind, Known, Origin, Symptom, Tool};
use serde::{Deserialize, Deserializer, de};
use std::{collections::BTreeMap, path::Path};
use wildmatch::WildMatchPattern;

const VERSION: u32 = 2;

/// The contents of a known-issues file. Every version is read as the newest, which only adds keys,
/// so that entries can be appended to any file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownIssues {
    #[serde(default, rename = "version", deserialize_with = "check_version")]
    _version: (),
    #[serde(default, rename = "issue")]
    issues: Vec<Issue>,
}

fn check_version<'de, D: Deserializer<'de>>(from: D) -> Result<(), D::Error> {
    match u32::deserialize(from)? {
        ..=VERSION => Ok(()),
        version => Err(de::Error::custom(format!(
            "known-issues version {version} is newer than {VERSION}, which this warpcheck reads"
        ))),
    }
}

/// One fault that people know of.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Issue {
    /// As in the finding.
    pub kind: Kind,
    /// As in the finding; `*` stands for any text.
    pub signature: String,
    /// Releases such as `llc-22`, or `--compiler` options as given.
    compilers: Vec<String>,
    /// The compilers that no longer have it.
    #[serde(default)]
    fixed: Vec<String>,
    reason: String,
    link: Option<String>,
    /// The id of a case that shows it.
    example: Option<String>,
    /// What a random kernel must have to show it, beside what the signature may say.
    #[serde(default)]
    pub operations: Vec<String>,
    #[serde(default)]
    recorded: Vec<Record>,
    #[serde(default, rename = "reproducer")]
    reproducers: Vec<Reproducer>,
}

/// The cases that had an issue with one compiler, target and level, and the symptom of each.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    compiler: String,
    /// Without a PTX version.
    pub target: String,
    /// As in `--opt`.
    pub opt: String,
    /// They were recorded with a GPU, so only a run with one can show that they are fixed.
    #[serde(default)]
    gpu: bool,
    /// Cases of the suites, by id.
    #[serde(default)]
    pub cases: BTreeMap<String, Symptom>,
    /// Cases in files, by the end of their id.
    #[serde(default)]
    files: BTreeMap<String, Symptom>,
}

/// A case that a campaign runs first, to see that an issue is still as it was recorded.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reproducer {
    compiler: String,
    /// Of its failure together with its opcodes, as a reduced case has too few inputs to tell one
    /// wrong instruction from another by its values.
    symptom: Symptom,
    /// A case file in LLVM IR.
    pub case: String,
}

impl KnownIssues {
    /// The issues of one compiler.
    pub fn of<'a>(&'a self, compiler: &Tool) -> impl Iterator<Item = &'a Issue> {
        self.issues.iter().filter(|issue| issue.is_of(compiler))
    }

    /// Whether the file has no issue, or there is no file.
    pub fn is_empty(&self) -> bool {
        self.issues.is_empty()
    }
}

impl Issue {
    /// What a report says of it.
    pub fn known(&self) -> Known {
        Known { reason: self.reason.clone(), link: self.link.clone() }
    }

    /// Whether the finding has its kind and signature.
    pub fn describes(&self, finding: &Finding) -> bool {
        self.kind == finding.kind
            && WildMatchPattern::<'*', '\0'>::new(&self.signature).matches(&finding.signature)
    }

    /// Its recorded cases with one compiler.
    pub fn records<'a>(&'a self, compiler: &Tool) -> impl Iterator<Item = &'a Record> {
        self.recorded.iter().filter(|record| names(compiler, &record.compiler))
    }

    /// Its reproducer with one compiler.
    pub fn reproducer(&self, compiler: &Tool) -> Option<&Reproducer> {
        self.reproducers.iter().find(|it| names(compiler, &it.compiler))
    }

    fn is_of(&self, compiler: &Tool) -> bool {
        self.compilers.iter().any(|name| names(compiler, name))
    }

    fn has_example(&self, case: &CaseResult) -> bool {
        self.example.as_ref().is_some_and(|example| match case.origin() {
            Origin::File => {
                // A file without a launch has a case for each function.
                let is_file = |path: &Path| path.extension().is_some() && path.ends_with(example);
                Path::new(&case.id).ancestors().take(2).any(is_file)
                    || (example.contains('.') && case.id == *example)
            }
            _ => case.id == *example,
        })
    }
}

impl Record {
    fn is_for(&self, case: &CaseResult) -> bool {
        self.target == case.arch() && self.opt == case.opt
    }

    /// The symptom that was recorded for this case.
    fn symptom_of(&self, case: &CaseResult) -> Option<Symptom> {
        let found = match case.origin() {
            _ if !self.is_for(case) => None,
            Origin::File => path_endings(&case.id).find_map(|ending| self.files.get(ending)),
            Origin::Fuzz => None,
            _ => self.cases.get(&case.id),
        };
        found.copied()
    }
}

impl Reproducer {
    /// Whether the finding that it gives now is the one that was recorded.
    pub fn is_shown_by(&self, finding: &Finding) -> bool {
        self.symptom == symptom_with_opcodes(finding)
    }
}

fn symptom_with_opcodes(finding: &Finding) -> Symptom {
    let symptom = finding.symptom.map(|it| it.to_string()).unwrap_or_default();
    let opcodes = finding.evidence.ptx.iter().flat_map(|listing| listing.computing_opcodes());
    Symptom::of([symptom.as_str()].into_iter().chain(opcodes))
}

fn names(compiler: &Tool, name: &str) -> bool {
    compiler.name == name || compiler.release.as_deref() == Some(name)
}

/// A path, and each shorter one that names the same file from a folder further down.
fn path_endings(path: &str) -> impl Iterator<Item = &str> {
    [path].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]))
}
