//! A campaign: generates batches, judges them on all cores, and accounts for them in order.

mod accounting;
mod head_start;
mod opening;

use crate::{
    Error,
    batch::Batch,
    schedule,
    share::Share,
    state::{LISTED_CASES, State},
};
use case::{Case, OptLevel};
use catalog::{Platform, Target};
use judge::{DeviceName, Harness, Tally};
use opening::Opening;
use random::Original;
use rayon::{iter::Either, prelude::*};
use schema::{Finding, Report, Shard, Tool};
use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};
use triage::KnownIssues;

const USUAL_OPTS: [OptLevel; 6] =
    [OptLevel::O2, OptLevel::O0, OptLevel::O2, OptLevel::O3, OptLevel::O2, OptLevel::O1];
/// Beside the default. The last is left out with a GPU, as few can run it.
const USUAL_TARGETS: [Target; 4] =
    [Target::DEFAULT, Target::new(80, 87), Target::new(75, 87), Target::new(100, 87)];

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
    /// If there are any, the kernels are mutants of these.
    pub originals: Vec<Case>,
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
    harness: Arc<Harness>,
    shares: Vec<Share>,
    opts: Vec<OptLevel>,
    compilers: Vec<Tool>,
    seed: u64,
    plan: Plan,
    folder: PathBuf,
    state: State,
    /// When the campaign would have begun had it never been stopped.
    began: Instant,
    saved: Instant,
    opened: Instant,
    /// Since it was opened.
    spent_reducing: Duration,
    /// Failures of the batches that time ran out on. They are reported, but not in the state.
    unreduced: Tally,
    notes: Vec<String>,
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
        let profiles = harness.profiles(&usual[..usual.len() - usize::from(has_gpu)])?;
        let shares = profiles.into_iter().map(|it| Share::new(&harness, it, known));
        let mut shares = shares.collect::<Result<Vec<_>, _>>()?;
        let mut notes = deal_originals(&harness, &plan.originals, &mut shares)?;
        let settings = settings(&blank, &shares, &opts, plan.shard);
        let Opening { state, kept_in } = opening::open(folder, settings, plan.resumes)?;
        let note = |place: PathBuf| {
            format!("the folder's earlier campaign is kept whole in {}", place.display())
        };
        notes.extend(kept_in.map(note));
        let (now, spent) = (Instant::now(), Duration::try_from_secs_f64(state.seconds));
        let began = now.checked_sub(spent.unwrap_or_default()).unwrap_or(now);
        let (compilers, folder) = (blank.compilers, folder.into());
        Ok(Self {
            harness: Arc::new(harness),
            shares,
            opts,
            compilers,
            seed,
            plan,
            folder,
            state,
            began,
            saved: now,
            opened: now,
            spent_reducing: Duration::ZERO,
            unreduced: Tally::default(),
            notes,
        })
    }

    pub fn status(&self) -> Status<'static> {
        Status {
            cases: self.state.cases(),
            seconds: self.began.elapsed().as_secs_f64(),
            features_used: self.state.features.len(),
            features: if self.plan.originals.is_empty() {
                random::features().count()
            } else {
                random::edits().count()
            },
            findings: self.state.causes.len(),
            new_finding: None,
        }
    }

    /// Runs until the plan is met or [`toolchain::interrupt`] is called.
    pub fn run(mut self, watch: &mut dyn FnMut(&Status<'_>)) -> Result<Finished, Error> {
        // The state may come from a kept copy, or another command may have replaced a file.
        self.state.causes.findings().try_for_each(|finding| self.publish(&finding))?;
        let ended = self.save().and_then(|()| self.run_batches(watch));
        self.state.is_finished = ended.is_ok();
        self.state.seconds = self.began.elapsed().as_secs_f64();
        self.state.note_progress();
        let saved = self.save();
        match ended {
            Ok(()) | Err(Error::Judge(judge::Error::Interrupted)) => saved?,
            Err(error) => return Err(error),
        }
        Ok(Finished { report: self.report(), panicked_on: self.state.panicked_on() })
    }

    fn deadline(&self) -> Option<Instant> {
        self.began.checked_add(self.plan.time?)
    }

    fn is_out_of_time(&self) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= Instant::now())
    }

    /// The cases of a batch that are wanted, and have not been accounted for.
    fn positions(&self, batch: u64) -> Range<u64> {
        let all = schedule::cases_of(batch);
        all.start.max(self.state.next_case)..all.end.min(self.plan.cases.unwrap_or(u64::MAX))
    }

    fn run_batches(&mut self, watch: &mut dyn FnMut(&Status<'_>)) -> Result<(), Error> {
        while !self.positions(self.state.next_batch).is_empty() && !self.is_out_of_time() {
            if toolchain::interrupted() {
                return Err(judge::Error::Interrupted.into());
            }
            let round = schedule::round_of(self.state.next_batch);
            for share in &mut self.shares {
                share.avoid(self.state.causes.to_avoid(&share.profile.tool.name, round.start));
                if self.state.next_batch == round.start {
                    share.avoided_passes =
                        self.state.causes.tiresome_passes(&share.profile.tool.name);
                }
            }
            let wave: Vec<u64> = (self.state.next_batch..round.end)
                .take_while(|batch| !self.positions(*batch).is_empty())
                .filter(|batch| self.plan.shard.is_none_or(|shard| shard.holds(*batch)))
                .take(2 * rayon::current_num_threads())
                .collect();
            if wave.is_empty() {
                self.state.next_batch += 1;
            }
            let judge = |&number: &u64| {
                let positions = self.positions(number);
                let varies_pipeline = self.plan.opts.is_empty();
                let batch =
                    Batch { seed: self.seed, number, positions, opts: &self.opts, varies_pipeline };
                (!self.is_out_of_time())
                    .then(|| batch.judge(&self.harness, &self.shares))
                    .transpose()
            };
            let judged: Vec<_> = wave.par_iter().map(judge).collect::<Result<_, _>>()?;
            self.take_in(wave.into_iter().zip(judged).collect(), watch)?;
        }
        Ok(())
    }

    fn save(&mut self) -> Result<(), Error> {
        self.saved = Instant::now();
        self.state.write(&self.folder)
    }

    fn report(&mut self) -> Report {
        let Status { cases, seconds, features_used, features, .. } = self.status();
        let mut tally = std::mem::take(&mut self.unreduced);
        let unreduced = tally.cases.len();
        tally.findings.extend(self.state.causes.findings().map(|it| (it.id.clone(), it)));
        tally.cases.append(&mut self.state.listed);
        tally.was_interrupted = !self.state.is_finished;
        for share in &mut self.shares {
            let own =
                tally.findings.values_mut().filter(|it| it.compiler == share.profile.tool.name);
            own.for_each(|finding| share.known.mark(finding));
        }
        for failure in tally.cases.iter_mut().flat_map(|case| &mut case.failures) {
            failure.known =
                tally.findings.get(&failure.finding).is_some_and(|it| it.known.is_some());
        }
        self.shares
            .iter_mut()
            .flat_map(|share| share.changed.drain(..))
            .for_each(|it| tally.add(it));
        let mut report = self.harness.report(tally, None);
        let unsharded = settings(&report, &self.shares, &self.opts, None);
        report.selection = format!("{:016x}", schema::digest([unsharded]));
        (report.shard, report.progress) = (self.plan.shard, self.state.progress.clone());
        report.notes.push(format!(
            "the campaign ran {} in {seconds:.0} s, used {features_used} of {features} features, \
             and threw away {:.1}% as invalid or unchecked",
            render::plural(cases, "kernel"),
            100.0 * self.state.thrown_away() as f64 / cases.max(1) as f64,
        ));
        if !self.spent_reducing.is_zero() {
            let share = self.spent_reducing.div_duration_f64(self.opened.elapsed());
            report.notes.push(format!("reduction took {:.0}% of this run's time", 100.0 * share));
        }
        if cases > report.cases.len() as u64 {
            let counts =
                self.state.verdicts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
            report.notes.push(format!(
                "after the first {LISTED_CASES} kernels only failures are listed; in all there were {}",
                counts.collect::<Vec<_>>().join(", ")
            ));
        }
        if unreduced > 0 {
            report.notes.push(format!(
                "time ran out before {} could be reduced: use --resume with a larger --time",
                render::plural(unreduced, "failing kernel")
            ));
        }
        report.notes.append(&mut self.notes);
        if report.partial {
            report.notes.push("the same command resumes the campaign".into());
        }
        report
    }
}

/// Gives each compiler the cases that it can get mutants of. Returns notes on those left out.
fn deal_originals(
    harness: &Harness,
    cases: &[Case],
    shares: &mut [Share],
) -> Result<Vec<String>, Error> {
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let (originals, unfit): (Vec<_>, Vec<_>) = cases.par_iter().partition_map(|case| {
        Original::new(case)
            .map_or_else(|| Either::Right(case.id.clone()), |it| Either::Left(Arc::new(it)))
    });
    if originals.is_empty() {
        return Err(Error::NothingToMutate("is defined and has a result".into()));
    }
    let note = |ids: &[String], why: &str| {
        let count = render::plural(ids.len(), "case");
        Some(format!("{count}, such as {}, had no mutants: {why}", ids.first()?))
    };
    let mut notes = Vec::from_iter(note(&unfit, "only LLVM IR with a defined result has any"));
    for share in shares {
        let others = share.mutate(harness, &originals)?;
        notes.extend(note(
            &others,
            &format!("only what passes with {} has any", share.profile.tool.name),
        ));
    }
    Ok(notes)
}

fn settings(report: &Report, shares: &[Share], opts: &[OptLevel], shard: Option<Shard>) -> String {
    let mut words =
        vec![format!("warpcheck {}", report.warpcheck), format!("seed {}", report.seed)];
    let tools = report.compilers.iter().chain(&report.assemblers);
    words.extend(tools.map(|tool| format!("{} ({})", tool.name, tool.version)));
    words.extend(shares.iter().flat_map(|share| &share.profile.platforms).map(ToString::to_string));
    words.extend(opts.iter().map(|opt| format!("opt {opt}")));
    words.extend(report.devices.iter().map(|device| device.name.clone()));
    let originals =
        Vec::from_iter(shares.iter().flat_map(|it| &it.originals).map(|it| it.case().to_string()));
    words.extend(
        (!originals.is_empty()).then(|| format!("mutants of {:016x}", schema::digest(&originals))),
    );
    words.extend(shard.map(|shard| format!("shard {shard}")));
    words.join(", ")
}
