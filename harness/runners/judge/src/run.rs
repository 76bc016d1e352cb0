//! Spreads a selection over the cores, and gathers the outcomes into a report.

use crate::{
    Error, Harness, KnownIssues, Outcome, Selection,
    harness::{Lane, tool},
    oracles::{ordering, stages::PORTABILITY, stress},
    panics,
    selection::Item,
};
use case::Case;
use catalog::Platform;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schema::{CaseResult, Finding, Report, Verdict};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Mutex, PoisonError},
};
use suites::Setting;
use toolchain::Compiler;

/// Cases that are built, compiled and judged together. It does not depend on the number of cores,
/// so neither do the results.
pub(crate) const BATCH: usize = 240;

/// The outcomes so far, with their failures grouped by cause.
#[derive(Debug, Default)]
pub struct Tally {
    pub cases: Vec<CaseResult>,
    pub findings: BTreeMap<String, Finding>,
    /// The cases that warpcheck itself panicked on.
    pub panicked_on: Vec<Case>,
    pub was_interrupted: bool,
}

impl Tally {
    pub fn add(&mut self, outcome: Outcome) {
        self.cases.push(outcome.result);
        self.panicked_on.extend(outcome.panicked_on);
        outcome.findings.into_iter().for_each(|finding| finding.join(&mut self.findings));
    }
}

impl Harness {
    /// How many items [`Harness::run`] will report to its `progress`.
    pub fn work_in(&self, selection: &Selection) -> u64 {
        (selection.len() + selection.items.len() * self.lanes.len().saturating_sub(1)) as u64
    }

    /// Judges the selection. After each batch, `progress` is told how many items it had.
    pub fn run(
        &self,
        selection: &Selection,
        progress: &(dyn Fn(u64, &Tally) + Sync),
    ) -> Result<Tally, Error> {
        let tally = Mutex::new(Tally::default());
        let is_large = |item: &Item| matches!(item, Item::Large { .. });
        let stretches = selection.items.chunk_by(|a, b| !is_large(a) && !is_large(b));
        let (large, usual): (Vec<_>, Vec<_>) =
            stretches.flat_map(|items| items.chunks(BATCH)).partition(|items| is_large(&items[0]));
        let gather = |count: usize, outcomes: Vec<Outcome>| {
            let mut tally = tally.lock().unwrap_or_else(PoisonError::into_inner);
            outcomes.into_iter().for_each(|outcome| tally.add(outcome));
            progress(count as u64, &tally);
        };
        let judge = |(lane, items): (Lane, &[Item])| {
            self.judge_items(lane, items).map(|outcomes| gather(items.len(), outcomes))
        };
        // Large cases go one at a time, so that memory does not grow with the number of cores.
        let compiled = (self.in_every_lane(&usual).par_bridge().try_for_each(judge))
            .and_then(|()| self.in_every_lane(&large).try_for_each(judge));
        let finished = compiled.and_then(|()| {
            selection.packed.iter().par_bridge().try_for_each(|(part, positions)| {
                self.judge_packed(part, positions).map(|outcomes| gather(positions.len(), outcomes))
            })
        });
        let mut tally = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        match finished {
            Err(Error::Interrupted) => tally.was_interrupted = true,
            other => other?,
        }
        Ok(tally)
    }

    fn in_every_lane<T: Copy>(&self, batches: &[T]) -> impl Iterator<Item = (Lane, T)> {
        self.lanes.iter().flat_map(|&lane| batches.iter().map(move |&batch| (lane, batch)))
    }

    fn judge_items(&self, lane: Lane, items: &[Item]) -> Result<Vec<Outcome>, Error> {
        if toolchain::interrupted() {
            return Err(Error::Interrupted);
        }
        let is_plain_default = lane.is_default && lane.platform == Platform::DEFAULT;
        let target = Some(lane.platform).filter(|_| !is_plain_default);
        let setting = Setting { seed: self.config.seed, target };
        let (mut cases, mut outcomes) = (Vec::new(), Vec::new());
        let mut excuses = FxHashMap::default();
        for item in items {
            let settled =
                |verdict, reason: &str| self.settled(lane, item.id(), None, verdict, reason);
            let panicked = |case: &Case, message: &str| {
                let results = settled(Verdict::Unchecked, "").into_iter();
                results.map(|result| Outcome::panicked(result, case, message)).collect::<Vec<_>>()
            };
            match (item, panics::contain(|| item.case(setting))) {
                (_, Err(message)) => {
                    outcomes.extend(panicked(&Case::llvm(item.id(), String::new(), []), &message));
                }
                (_, Ok(Err(unreadable))) => {
                    let results = settled(Verdict::Unchecked, &unreadable.to_string());
                    outcomes.extend(results.into_iter().map(Outcome::from));
                }
                (Item::Panicked { case, message }, _) => outcomes.extend(panicked(case, message)),
                (Item::Excused { verdict, reason, .. }, Ok(Ok(None))) => {
                    outcomes.extend(settled(*verdict, reason).into_iter().map(Outcome::from));
                }
                (Item::Excused { id, verdict, reason, .. }, Ok(Ok(case))) => {
                    excuses.insert(id.as_str(), (*verdict, reason));
                    cases.extend(case);
                }
                (_, Ok(Ok(case))) => cases.extend(case),
            }
        }
        let judge_whole = |item: &Item| match item {
            Item::Whole(file) => self.judge_whole(lane, file),
            _ => Ok(Vec::new()),
        };
        let wholes: Result<Vec<_>, _> = items.par_iter().map(judge_whole).collect();
        outcomes.extend(wholes?.into_iter().flatten());
        let cases: Vec<&Case> = cases.iter().map(|case| &**case).collect();
        for mut outcome in self.judge_in(lane, &cases)? {
            let result = &mut outcome.result;
            if let Some(&(verdict, reason)) = excuses.get(result.id.as_str())
                && matches!(result.verdict, Verdict::Pass | Verdict::Unchecked)
                && outcome.panicked_on.is_none()
            {
                (result.verdict, result.reason) = (verdict, Some(reason.clone()));
            }
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }

    /// The report of a tally, with known issues marked.
    pub fn report(
        &self,
        tally: Tally,
        selection: Option<&Selection>,
        known: &KnownIssues,
    ) -> Report {
        let mut report = self.blank_report();
        report.partial = tally.was_interrupted;
        let remarks = tally.cases.iter().flat_map(|case| &case.notes);
        let on_portability: BTreeSet<_> =
            remarks.filter(|note| note.starts_with(PORTABILITY)).collect();
        report.notes.extend(on_portability.into_iter().cloned());
        report.cases = tally.cases;
        report.findings = tally.findings.into_values().collect();
        if let Some(selection) = selection {
            let config = &self.config;
            let options = (&config.compilers, &config.targets, &config.opts, &config.devices);
            let digest = schema::digest([selection.digest.to_string(), format!("{options:?}")]);
            (report.selection, report.shard) = (format!("{digest:016x}"), selection.shard);
            let skipped = selection.bad_files.iter().map(|error| format!("not run: {error}"));
            report.notes.extend(skipped);
            report.notes.extend(ordering::summarize_unreached(&report.cases));
        }
        let packed = selection.iter().flat_map(|selection| &selection.packed);
        let stored: Vec<_> = packed.map(|(part, _)| part.compiler()).collect();
        let has_own_cases = stored.is_empty() || selection.is_some_and(|it| !it.items.is_empty());
        let own = self.compilers.iter().filter(|_| has_own_cases).map(|compiler| &**compiler);
        report.compilers.clear();
        for compiler in own.chain(stored.iter().map(|it| it as &dyn Compiler)) {
            if !report.compilers.contains(&tool(compiler)) {
                report.compilers.push(tool(compiler));
                known.apply(&mut report, compiler.name(), &compiler.release().label);
            }
        }
        if let Some(gpu) = self.gpus.first().filter(|_| !report.partial) {
            stress::observe(&mut report, gpu, self.config.timeout);
        }
        report.sort();
        report
    }
}
