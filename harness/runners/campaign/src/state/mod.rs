//! All that a campaign needs to go on after it was stopped.

mod stored;

use crate::causes::Causes;
use case::{Case, Language};
use schema::{CaseResult, Progress, Verdict};
use std::{collections::BTreeMap, path::Path};

/// Beyond this many, a report lists only cases that failed, and at most as many again.
pub(crate) const LISTED_CASES: usize = 10_000;
const MOST_PANICS: usize = 20;
const MOST_PROGRESS_POINTS: usize = 400;

#[derive(Debug, Default)]
pub(crate) struct State {
    /// The options that decide which cases there are and how they are judged.
    pub settings: String,
    /// It reached its time or its number of cases.
    pub is_finished: bool,
    /// Those before it are accounted for below.
    pub next_batch: u64,
    /// If a limit on cases cut that batch short, those before this are accounted for too.
    pub next_case: u64,
    pub seconds: f64,
    pub verdicts: BTreeMap<Verdict, u64>,
    /// How often each of the generator's features was used.
    pub features: BTreeMap<String, u64>,
    pub progress: Vec<Progress>,
    pub causes: Causes,
    pub listed: Vec<CaseResult>,
    /// The id and text of cases that warpcheck itself panicked on.
    panics: Vec<(String, String)>,
}

impl State {
    pub(crate) fn new(settings: String) -> Self {
        Self { settings, ..Self::default() }
    }

    pub(crate) fn resumed(self) -> Self {
        Self { is_finished: false, ..self }
    }

    pub(crate) fn cases(&self) -> u64 {
        self.verdicts.values().sum()
    }

    /// Those that were undefined, or that warpcheck could not judge.
    pub(crate) fn thrown_away(&self) -> u64 {
        [Verdict::Invalid, Verdict::Unchecked].iter().filter_map(|it| self.verdicts.get(it)).sum()
    }

    pub(crate) fn count(&mut self, result: CaseResult) {
        *self.verdicts.entry(result.verdict).or_default() += 1;
        let room = if result.verdict == Verdict::Fail { 2 * LISTED_CASES } else { LISTED_CASES };
        if self.listed.len() < room {
            self.listed.push(result);
        }
    }

    pub(crate) fn note_panic(&mut self, case: &Case) {
        if self.panics.len() < MOST_PANICS && self.panics.iter().all(|(id, _)| *id != case.id) {
            self.panics.push((case.id.clone(), case.to_string()));
        }
    }

    pub(crate) fn panicked_on(&self) -> Vec<Case> {
        let case = |(id, text): &(String, String)| {
            Case::parse(id, Language::Llvm, text, Path::new(""))
                .unwrap_or_else(|_| Case::llvm(id, text.clone(), []))
        };
        self.panics.iter().map(case).collect()
    }

    /// The last point is always the present. The others thin out as the campaign grows.
    pub(crate) fn note_progress(&mut self) {
        let (cases, findings) = (self.cases(), self.causes.len() as u64);
        if let [.., before, last] = self.progress[..]
            && last.findings == before.findings
            && last.seconds - before.seconds < self.seconds / MOST_PROGRESS_POINTS as f64
        {
            self.progress.pop();
        }
        if self.progress.len() >= MOST_PROGRESS_POINTS {
            self.progress = self.progress.iter().copied().step_by(2).collect();
        }
        self.progress.push(Progress { seconds: self.seconds, cases, findings });
    }
}
