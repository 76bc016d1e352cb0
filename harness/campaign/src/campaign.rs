//! A campaign: generates batches, judges them on all cores, and accounts for them in order.

use crate::{
    Error, Reduction,
    batch::{Batch, Judged},
    causes::Sighting,
    export,
    lane::Lane,
    reduce_finding, schedule,
    state::{LISTED_CASES, State},
};
use case::{Case, OptLevel};
use catalog::{Platform, Target};
use engine::{DeviceName, Harness, KnownIssues, Outcome, Tally};
use launch::Random;
use rayon::prelude::*;
use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};
use verdict::{Failure, Finding, Report, Shard, Tool};

const USUAL_OPTS: [OptLevel; 6] =
    [OptLevel::O2, OptLevel::O0, OptLevel::O2, OptLevel::O3, OptLevel::O2, OptLevel::O1];
/// Beside the default. The last is left out with a GPU, as few can run it.
const USUAL_TARGETS: [Target; 4] =
    [Target::DEFAULT, Target::new(80, 87), Target::new(75, 87), Target::new(100, 87)];
/// How long reductions may go on when the time is up.
const GRACE: Duration = Duration::from_secs(15);
const SAVE_INTERVAL: Duration = Duration::from_secs(3);
const MOST_PANICS: usize = 20;

/// When to stop, and which part of the cases to take. With no limit it runs until it is stopped.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Over all of the campaign's sittings.
    pub time: Option<Duration>,
    /// For each compiler, over all shards.
    pub cases: Option<u64>,
    pub shard: Option<Shard>,
    /// Each batch draws one of these, or of the usual ones. The harness should name none.
    pub opts: Vec<OptLevel>,
    /// Goes on with a campaign even if it has finished.
    pub resumes: bool,
}

/// How far a campaign has come.
pub struct Status<'a> {
    pub cases: u64,
    pub seconds: f64,
    pub features_used: usize,
    pub features: usize,
    pub findings: usize,
    pub new_finding: Option<&'a Finding>,
}

pub struct Finished {
    pub report: Report,
    /// Cases that warpcheck itself panicked on.
    pub panicked_on: Vec<Case>,
}

pub struct Campaign {
    harness: Harness,
    lanes: Vec<Lane>,
    opts: Vec<OptLevel>,
    compilers: Vec<Tool>,
    seed: u64,
    plan: Plan,
    folder: PathBuf,
    state: State,
    /// When the campaign would have begun had it never been stopped.
    began: Instant,
    saved: Instant,
    panicked_on: Vec<Case>,
}

impl Campaign {
    /// Takes up the campaign in `folder` if it is unfinished and has the same settings.
    pub fn open(
        harness: Harness,
        plan: Plan,
        known: &KnownIssues,
        folder: &Path,
    ) -> Result<Self, Error> {
        let opts = if plan.opts.is_empty() { USUAL_OPTS.into() } else { plan.opts.clone() };
        let blank = harness.blank_report();
        let has_gpu = blank.devices.iter().any(|it| it.name != DeviceName::Sim.to_string());
        let (seed, usual) = (blank.seed, USUAL_TARGETS.map(Platform::from));
        let profiles = harness.profiles(&usual[..usual.len() - usize::from(has_gpu)], known)?;
        let lanes = profiles.into_iter().map(Lane::new).collect::<Result<Vec<_>, _>>()?;
        let settings = settings(&blank, &lanes, &opts, plan.shard);
        let state = match State::read(folder)? {
            Some(state) if state.settings == settings && (plan.resumes || !state.is_finished) => {
                State::resumed(state)
            }
            earlier if plan.resumes => {
                let why = earlier.map_or("there is no campaign to resume".into(), |state| {
                    format!("that campaign has other settings: {}", state.settings)
                });
                return Err(Error::Refused(format!("{}: {why}", State::path(folder).display())));
            }
            _ => State::new(settings),
        };
        let (now, spent) = (Instant::now(), Duration::try_from_secs_f64(state.seconds));
        let began = now.checked_sub(spent.unwrap_or_default()).unwrap_or(now);
        let (compilers, folder, panicked_on) = (blank.compilers, folder.into(), Vec::new());
        Ok(Self {
            harness,
            lanes,
            opts,
            compilers,
            seed,
            plan,
            folder,
            state,
            began,
            saved: now,
            panicked_on,
        })
    }

    pub fn status(&self) -> Status<'static> {
        Status {
            cases: self.state.cases(),
            seconds: self.began.elapsed().as_secs_f64(),
            features_used: self.state.features.len(),
            features: generator::features().count(),
            findings: self.state.causes.len(),
            new_finding: None,
        }
    }

    /// Runs until the plan is met or [`subprocess::interrupt`] is called.
    pub fn run(
        mut self,
        known: &KnownIssues,
        watch: &mut dyn FnMut(&Status<'_>),
    ) -> Result<Finished, Error> {
        let ended = self.save().and_then(|()| self.run_batches(watch));
        self.state.is_finished = ended.is_ok();
        self.state.seconds = self.began.elapsed().as_secs_f64();
        self.state.note_progress();
        let saved = self.save();
        match ended {
            Ok(()) | Err(Error::Engine(engine::Error::Interrupted)) => saved?,
            Err(error) => return Err(error),
        }
        Ok(Finished { report: self.report(known), panicked_on: self.panicked_on })
    }

    fn deadline(&self) -> Option<Instant> {
        self.began.checked_add(self.plan.time?)
    }

    fn is_out_of_time(&self) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= Instant::now())
    }

    fn run_batches(&mut self, watch: &mut dyn FnMut(&Status<'_>)) -> Result<(), Error> {
        let (last_case, shard) = (self.plan.cases.unwrap_or(u64::MAX), self.plan.shard);
        let is_wanted = |batch: &u64| schedule::cases_of(*batch).start < last_case;
        while is_wanted(&self.state.next_batch) && !self.is_out_of_time() {
            if subprocess::interrupted() {
                return Err(engine::Error::Interrupted.into());
            }
            let round = schedule::round_of(self.state.next_batch);
            for lane in &mut self.lanes {
                lane.avoid(self.state.causes.to_avoid(&lane.profile.name, round.start));
            }
            let wave: Vec<u64> = (self.state.next_batch..round.end)
                .take_while(is_wanted)
                .filter(|batch| shard.is_none_or(|shard| shard.holds(*batch)))
                .take(2 * rayon::current_num_threads())
                .collect();
            if wave.is_empty() {
                self.state.next_batch = round.end;
            }
            let judge = |&number: &u64| {
                let all = schedule::cases_of(number);
                let positions = all.start..all.end.min(last_case);
                let batch = Batch { seed: self.seed, number, positions, opts: &self.opts };
                (!self.is_out_of_time())
                    .then(|| batch.judge(&self.harness, &self.lanes))
                    .transpose()
            };
            let judged: Vec<_> = wave.par_iter().map(judge).collect::<Result<_, _>>()?;
            for (batch, judged) in wave.into_iter().zip(judged.into_iter().map_while(|it| it)) {
                self.account_for(batch, judged, watch)?;
                watch(&self.status());
            }
        }
        Ok(())
    }

    /// Counts the whole batch or none of it, so that one which is interrupted can be done again.
    fn account_for(
        &mut self,
        batch: u64,
        mut judged: Judged,
        watch: &mut dyn FnMut(&Status<'_>),
    ) -> Result<(), Error> {
        for (outcome, case) in &mut judged.outcomes {
            let Some(case) = case else { continue };
            outcome.result.failures.clear();
            for finding in &outcome.findings {
                let id = self.cause_of(&Sighting { case, finding, batch }, watch)?;
                let failure = Failure { kind: finding.kind, finding: id };
                if !outcome.result.failures.contains(&failure) {
                    outcome.result.failures.push(failure);
                }
            }
        }
        for (Outcome { result, panicked_on, .. }, _) in judged.outcomes {
            result.failures.iter().for_each(|failure| self.state.causes.count(&failure.finding));
            self.state.count(result);
            self.panicked_on.extend(panicked_on);
        }
        self.panicked_on.truncate(MOST_PANICS);
        for feature in judged.features {
            *self.state.features.entry(feature.into()).or_default() += 1;
        }
        self.state.next_batch = batch + 1;
        self.state.seconds = self.began.elapsed().as_secs_f64();
        self.state.note_progress();
        if self.saved.elapsed() > SAVE_INTERVAL { self.save() } else { Ok(()) }
    }

    /// The id of the failure's finding, which is on disk when this returns.
    fn cause_of(
        &mut self,
        sighting: &Sighting<'_>,
        watch: &mut dyn FnMut(&Status<'_>),
    ) -> Result<String, Error> {
        if let Some(id) = self.state.causes.recognise(sighting) {
            return Ok(id.into());
        }
        let (earlier, reduction) = (self.state.causes.len(), self.reduce(sighting)?);
        let lane = self.lanes.iter().find(|it| it.profile.name == sighting.finding.compiler);
        let lane = lane.expect("a finding is one of the campaign's compilers'");
        let id = self.state.causes.add(lane, sighting, reduction);
        if let Some(finding) = self.state.causes.finding(&id) {
            report::write_own(
                &self.folder,
                &finding.reproducer,
                finding.reproducer_text.as_bytes(),
            )?;
            export::write_exports(&self.folder, &finding, &self.compilers)?;
            export::write_known_issue(&self.folder, &finding, self.state.causes.forms(&id))?;
            if self.state.causes.len() > earlier {
                self.save()?;
                watch(&Status { new_finding: Some(&finding), ..self.status() });
            }
        }
        Ok(id)
    }

    /// A finding is kept as it is if there is no time to reduce it, or if that panics.
    fn reduce(
        &mut self,
        Sighting { case, finding, .. }: &Sighting<'_>,
    ) -> Result<Reduction, Error> {
        let deadline = self.deadline().map(|it| it + GRACE);
        if deadline.is_some_and(|it| it <= Instant::now()) {
            return Ok(Reduction::skipped(finding));
        }
        let reduce = || reduce_finding(&self.harness, case, finding, deadline, &mut |_| {});
        engine::contain_panic(reduce).unwrap_or_else(|message| {
            let source = format!("; The reducer panicked: {message}\n{}", case.source);
            self.panicked_on.push(Case { source, ..(*case).clone() });
            Ok(Reduction::skipped(finding))
        })
    }

    fn save(&mut self) -> Result<(), Error> {
        self.saved = Instant::now();
        self.state.write(&self.folder)
    }

    fn report(&mut self, known: &KnownIssues) -> Report {
        let Status { cases, seconds, features_used, features, .. } = self.status();
        let findings = self.state.causes.findings().map(|finding| (finding.id.clone(), finding));
        let tally = Tally {
            findings: findings.collect(),
            cases: std::mem::take(&mut self.state.listed),
            was_interrupted: !self.state.is_finished,
            ..Tally::default()
        };
        let mut report = self.harness.report(tally, None, known);
        let unsharded = settings(&report, &self.lanes, &self.opts, None);
        report.selection = format!("{:016x}", Random::named(self.seed, &unsharded).u64());
        (report.shard, report.progress) = (self.plan.shard, self.state.progress.clone());
        report.notes.push(format!(
            "the campaign ran {} in {seconds:.0} s, used {features_used} of {features} features, \
             and threw away {:.1}% as invalid or unchecked",
            report::plural(cases, "kernel"),
            100.0 * self.state.thrown_away() as f64 / cases.max(1) as f64,
        ));
        if cases > report.cases.len() as u64 {
            let counts =
                self.state.verdicts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
            report.notes.push(format!(
                "after the first {LISTED_CASES} kernels only failures are listed; in all there were {}",
                counts.collect::<Vec<_>>().join(", ")
            ));
        }
        if report.partial {
            report.notes.push("the same command resumes the campaign".into());
        }
        report
    }
}

fn settings(report: &Report, lanes: &[Lane], opts: &[OptLevel], shard: Option<Shard>) -> String {
    let mut words =
        vec![format!("warpcheck {}", report.warpcheck), format!("seed {}", report.seed)];
    let tools = report.compilers.iter().chain(&report.assemblers);
    words.extend(tools.map(|tool| format!("{} ({})", tool.name, tool.version)));
    words.extend(lanes.iter().flat_map(|lane| &lane.profile.platforms).map(ToString::to_string));
    words.extend(opts.iter().map(|opt| format!("opt {opt}")));
    words.extend(report.devices.iter().map(|device| device.name.clone()));
    words.extend(shard.map(|shard| format!("shard {shard}")));
    words.join(", ")
}
