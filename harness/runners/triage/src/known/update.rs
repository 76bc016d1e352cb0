//! Brings a known-issues file up to date with a report.

use super::{Issue, KnownIssues, Record, Reproducer, document, names, path_endings};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::{Basis, CaseResult, Failure, Finding, Kind, Oracle, Origin, Report, Symptom, Tool};
use std::{collections::BTreeMap, path::Path};

/// A larger case would swamp the file. Its issue is then not taken for known in a campaign.
const MOST_REPRODUCER_BYTES: usize = 32 << 10;

/// Why a file cannot be updated.
#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    /// The report has no symptoms.
    #[error("a report does not say how its cases fail: make it again with `run` or `fuzz`")]
    OldReport,
    /// The text is not TOML.
    #[error(transparent)]
    Syntax(#[from] toml_edit::TomlError),
}

/// What an update did to one issue, for one compiler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// What became of the issue as a whole.
    pub effect: Effect,
    /// The issue's.
    pub kind: Kind,
    /// The issue's.
    pub signature: String,
    /// As the file names it.
    pub compiler: String,
    /// The cases that were not recorded before.
    pub added: Vec<String>,
    /// The cases that now fail in another way.
    pub changed: Vec<String>,
    /// The cases that no longer have the issue.
    pub removed: Vec<String>,
}

/// What became of an issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The file did not have it.
    New,
    /// Its cases, operations or reproducer changed.
    Updated,
    /// The compiler no longer has it. Its entry stays, for its reason and link.
    Fixed,
}

/// The new text of a file, and what changed. `known` is what `text` holds. The paths of cases are
/// recorded from `folder` if they are under it.
pub fn update(
    text: &str,
    known: &KnownIssues,
    reports: &[Report],
    folder: &Path,
) -> Result<(String, Vec<Edit>), UpdateError> {
    let (mut issues, mut edits) = (known.issues.clone(), Vec::new());
    for report in reports {
        if report.compilers.iter().any(|compiler| compiler.release.is_none()) {
            return Err(UpdateError::OldReport);
        }
        for tool in &report.compilers {
            // Two builds of one release are told apart by their names.
            let builds = report.compilers.iter().filter(|it| it.release == tool.release).count();
            let tool =
                Tool { release: tool.release.clone().filter(|_| builds == 1), ..tool.clone() };
            let mut refresh = Refresh::new(&mut issues, report, &tool, folder);
            refresh.remove_what_is_gone();
            refresh.add_what_is_new();
            edits.extend(refresh.finish());
        }
    }
    Ok((document::rewrite(text, &known.issues, &issues)?, edits))
}

/// The update for one compiler of one report.
struct Refresh<'a> {
    issues: &'a mut Vec<Issue>,
    before: Vec<Issue>,
    report: &'a Report,
    tool: &'a Tool,
    /// As the file names the compiler.
    name: &'a str,
    results: Vec<&'a CaseResult>,
    folder: &'a Path,
}

impl<'a> Refresh<'a> {
    fn new(
        issues: &'a mut Vec<Issue>,
        report: &'a Report,
        tool: &'a Tool,
        folder: &'a Path,
    ) -> Self {
        let name = tool.release.as_deref().unwrap_or(&tool.name);
        let is_own =
            |case: &&CaseResult| case.compiler == tool.name && case.origin() != Origin::Fuzz;
        let results = report.cases.iter().filter(is_own).collect();
        Self { before: issues.clone(), issues, report, tool, name, results, folder }
    }

    fn remove_what_is_gone(&mut self) {
        let mut by_id: FxHashMap<(bool, &str), Vec<&CaseResult>> = FxHashMap::default();
        for &case in &self.results {
            let is_file = case.origin() == Origin::File;
            for id in path_endings(&case.id).take(if is_file { usize::MAX } else { 1 }) {
                by_id.entry((is_file, id)).or_default().push(case);
            }
        }
        for (issue, old) in self.issues.iter_mut().zip(&self.before) {
            let records = issue.recorded.iter_mut().zip(&old.recorded);
            for (record, old_record) in records.filter(|(it, _)| names(self.tool, &it.compiler)) {
                for (is_file, cases) in [(false, &mut record.cases), (true, &mut record.files)] {
                    cases.retain(|id, symptom| {
                        let results = by_id.get(&(is_file, id.as_str())).into_iter().flatten();
                        let mut results = results.filter(|case| old_record.is_for(case)).peekable();
                        let seed = self.report.seed;
                        results.peek().is_none()
                            || !results.all(|case| is_gone(old, old_record, *symptom, case, seed))
                    });
                }
            }
        }
    }

    fn add_what_is_new(&mut self) {
        let own = self.report.findings.iter().filter(|it| it.compiler == self.tool.name);
        let findings: BTreeMap<&str, &Finding> = own.map(|it| (it.id.as_str(), it)).collect();
        let mut recorded = FxHashSet::default();
        for case in self.results.clone() {
            for failure in &case.failures {
                let Some(finding) = findings.get(&*failure.finding) else { continue };
                self.record(case, failure, finding);
                recorded.insert(&finding.id);
            }
        }
        // A campaign's kernels do not come again, so its findings are recorded instead.
        let is_open = |it: &&&Finding| !recorded.contains(&it.id) && it.known.is_none();
        for finding in findings.values().filter(is_open).filter(|it| it.basis != Basis::Topic) {
            let position = self.issue_for(None, finding);
            let issue = &mut self.issues[position];
            issue.add_operations_of(finding);
            issue.set_reproducer(self.tool, self.name, finding);
        }
    }

    fn record(&mut self, case: &CaseResult, failure: &Failure, finding: &Finding) {
        let Some(symptom) = failure.symptom else { return };
        let has_it = |issue: &Issue| {
            issue.is_of(self.tool)
                && issue.records(self.tool).any(|it| it.symptom_of(case) == Some(symptom))
        };
        let is_file = case.origin() == Origin::File;
        let position = self.issues.iter().position(has_it).unwrap_or_else(|| {
            let position = self.issue_for(Some(case), finding);
            let id = if is_file { self.shortened(&case.id) } else { case.id.clone() };
            let record = self.issues[position].record_for(self.name, case);
            if is_file { &mut record.files } else { &mut record.cases }.insert(id, symptom);
            position
        });
        // A campaign can make a suite's case again by itself, but may not have the file.
        let issue = &mut self.issues[position];
        let is_only_a_path = finding.basis == Basis::Topic && issue.operations.is_empty() && {
            let mut spellings = path_endings(&finding.signature);
            spellings.any(|path| path == issue.signature)
        };
        let has_suite_case = issue.records(self.tool).any(|it| !it.cases.is_empty());
        if is_file && finding.evidence.case == case.id && !is_only_a_path && !has_suite_case {
            issue.set_reproducer(self.tool, self.name, finding);
        }
    }

    /// The position of the issue that a failure belongs to, which then names this compiler.
    fn issue_for(&mut self, case: Option<&CaseResult>, finding: &Finding) -> usize {
        let is_file = case.is_some_and(|it| it.origin() == Origin::File);
        let rank = |(position, issue): (usize, &Issue)| {
            let old = self.before.get(position).unwrap_or(issue);
            let is_example = case.is_some_and(|case| old.has_example(case));
            let is_recorded = |case| old.recorded.iter().any(|it| it.symptom_of(case).is_some());
            let has_case = is_example || case.is_some_and(is_recorded);
            // A file's failure is not reduced, so it lacks the signature that a campaign gave.
            let is_unnamed =
                is_file && finding.basis != Basis::Message && issue.kind == finding.kind;
            let fits = issue.describes(finding) || (has_case && is_unnamed);
            fits.then_some((!issue.is_of(self.tool), !is_example, !has_case, position))
        };
        let best = self.issues.iter().enumerate().filter_map(rank).min();
        let position = best.map_or(self.issues.len(), |(.., position)| position);
        if best.is_none() {
            let mut issue = Issue::new(finding);
            issue.example = case.map(|_| self.shortened(&finding.evidence.case));
            if is_file && finding.basis == Basis::Topic {
                issue.signature = self.shortened(&issue.signature);
            }
            self.issues.push(issue);
        }
        let issue = &mut self.issues[position];
        if !issue.is_of(self.tool) {
            issue.compilers.push(self.name.into());
            issue.fixed.retain(|name| !names(self.tool, name));
        }
        position
    }

    fn shortened(&self, path: &str) -> String {
        let inside = Path::new(path).strip_prefix(self.folder).ok().and_then(Path::to_str);
        inside.unwrap_or(path).trim_start_matches("./").into()
    }

    fn finish(self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (position, issue) in self.issues.iter_mut().enumerate() {
            let old = self.before.get(position);
            let (was, is) = (old.map(|it| it.symptoms(self.tool)), issue.symptoms(self.tool));
            let was = was.unwrap_or_default();
            let is_seen = |it: &Finding| it.compiler == self.tool.name && issue.describes(it);
            let is_fixed = issue.is_of(self.tool)
                && is.is_empty()
                && !self.report.findings.iter().any(is_seen)
                && (!was.is_empty() || issue.cleared_by(self.tool, &self.results).is_some());
            let effect = match old {
                None => Effect::New,
                Some(_) if is_fixed => Effect::Fixed,
                Some(old) if old == issue => continue,
                Some(_) => Effect::Updated,
            };
            let is_changed = |key: &&[&str; 3]| was.get(*key).is_some_and(|then| *then != is[*key]);
            let id = |key: &[&str; 3]| key[0].to_owned();
            edits.push(Edit {
                effect,
                kind: issue.kind,
                signature: issue.signature.clone(),
                compiler: self.name.into(),
                added: is.keys().filter(|key| !was.contains_key(*key)).map(id).collect(),
                changed: is.keys().filter(is_changed).map(id).collect(),
                removed: was.keys().filter(|key| !is.contains_key(*key)).map(id).collect(),
            });
            if is_fixed {
                let gone = issue.compilers.extract_if(.., |name| names(self.tool, name));
                issue.fixed.extend(gone);
                issue.reproducers.retain(|it| !names(self.tool, &it.compiler));
            }
        }
        edits
    }
}

/// Whether the result shows that the case no longer has the symptom that was recorded.
fn is_gone(issue: &Issue, record: &Record, symptom: Symptom, case: &CaseResult, seed: u64) -> bool {
    let mut alike =
        case.failures.iter().filter(|it| it.kind.shares_an_oracle_with(issue.kind)).peekable();
    if symptom == Symptom::OF_OTHER_SEEDS {
        false
    } else if alike.peek().is_some() {
        record.gpu == has_gpu(case) && alike.all(|it| it.symptom != Some(symptom))
    } else {
        // Symptoms are those of the default seed, and a case that passes with another may still fail.
        issue.would_show_in(case, record.gpu) && (seed == 0 || !issue.kind.is_of_execution())
    }
}

fn has_gpu(case: &CaseResult) -> bool {
    case.oracles.contains(&Oracle::Gpu)
}

/// By id, target and level.
type Symptoms<'a> = BTreeMap<[&'a str; 3], Vec<Symptom>>;

impl Issue {
    /// Of no compiler yet.
    pub(super) fn new(finding: &Finding) -> Self {
        let (compilers, fixed, link, example, operations, recorded, reproducers) =
            Default::default();
        let Finding { kind, signature, title: reason, .. } = finding.clone();
        Self {
            kind,
            signature,
            compilers,
            fixed,
            reason,
            link,
            example,
            operations,
            recorded,
            reproducers,
        }
    }

    pub(super) fn add_operations_of(&mut self, finding: &Finding) {
        for operation in &finding.operations {
            if !self.operations.contains(operation) {
                self.operations.push(operation.clone());
            }
        }
    }

    /// A compiler's or an assembler's own message needs no reproducer to back it.
    pub(super) fn set_reproducer(&mut self, tool: &Tool, name: &str, finding: &Finding) {
        let text = &finding.reproducer_text;
        if matches!(self.kind, Kind::Crash | Kind::InvalidPtx | Kind::Directive)
            || finding.symptom.is_none()
            || !(1..=MOST_REPRODUCER_BYTES).contains(&text.len())
            || Path::new(&finding.reproducer).extension().is_none_or(|it| it != "ll")
        {
            return;
        }
        let symptom = super::symptom_with_opcodes(finding);
        // Its first line is a remark, which may hold a path of this machine.
        let text = text.split_once('\n').map_or("", |(_, case)| case);
        let new = Reproducer { compiler: name.into(), symptom, case: text.into() };
        match self.reproducers.iter_mut().find(|it| names(tool, &it.compiler)) {
            Some(old) if old.symptom == symptom => {}
            Some(old) => *old = new,
            None => self.reproducers.push(new),
        }
    }

    /// A record of the case's target and level that has no symptom for it yet.
    fn record_for(&mut self, compiler: &str, case: &CaseResult) -> &mut Record {
        let gpu = has_gpu(case);
        let has_room = |it: &Record| {
            it.compiler == compiler
                && it.gpu == gpu
                && it.is_for(case)
                && it.symptom_of(case).is_none()
        };
        let position = self.recorded.iter().position(has_room).unwrap_or_else(|| {
            let (compiler, target, opt) = (compiler.into(), case.arch().into(), case.opt.clone());
            self.recorded.push(Record { compiler, target, opt, gpu, ..Record::default() });
            self.recorded.len() - 1
        });
        &mut self.recorded[position]
    }

    fn symptoms(&self, compiler: &Tool) -> Symptoms<'_> {
        let mut all = Symptoms::new();
        for record in self.records(compiler) {
            for (id, symptom) in record.cases.iter().chain(&record.files) {
                all.entry([id, &record.target, &record.opt]).or_default().push(*symptom);
            }
        }
        all
    }
}
