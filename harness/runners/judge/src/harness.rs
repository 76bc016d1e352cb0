//! The one path that every case takes: compiler, then oracles.

use crate::{
    Error, Outcome,
    bundle::{Packer, Part, Unpacked},
    devices::{DeviceName, SharedGpu},
    gates,
    judgement::{Judgement, with_origin},
    oracles::{
        directives,
        gpu::GpuOracle,
        ordering, output, ptxas,
        simulator::{self, Purpose},
    },
    panics,
    recording::{Recorder, Recording},
    reproducer,
    subject::{Subject, Unfit},
    targets,
};
use case::{Case, OptLevel, Origin};
use catalog::Platform;
use rayon::prelude::*;
use schema::{CaseResult, Device, Kind, Report, Tool, Verdict};
use std::{collections::BTreeMap, path::PathBuf, time::Duration};
use toolchain::{Assemblers, Compiler, Flags, Journal, Output, PtxasDepth, targets::TargetChoice};

/// The options of `run` that say how cases are judged.
#[derive(Clone, Debug)]
pub struct Config {
    pub compilers: Vec<String>,
    /// If empty, each case's own.
    pub targets: Vec<TargetChoice>,
    /// For a case that has none of its own.
    pub default_target: Platform,
    /// If empty, each case's own.
    pub opts: Vec<OptLevel>,
    pub devices: Vec<DeviceName>,
    pub ptxas: Vec<PathBuf>,
    pub ptxas_depth: PtxasDepth,
    pub seed: u64,
    /// For a compiler to finish one small case, and for a GPU to finish one launch.
    pub timeout: Duration,
    /// Keep what [`Harness::bundle`] needs.
    pub packs_bundle: bool,
    /// Keep what [`Harness::recording`] needs.
    pub records: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            compilers: vec!["builtin".into()],
            targets: Vec::new(),
            default_target: Platform::DEFAULT,
            opts: Vec::new(),
            devices: vec![DeviceName::Sim],
            ptxas: Vec::new(),
            ptxas_depth: PtxasDepth::Code,
            seed: 0,
            timeout: Duration::from_secs(10),
            packs_bundle: false,
            records: false,
        }
    }
}

pub struct Harness {
    pub(crate) config: Config,
    pub(crate) compilers: Vec<Box<dyn Compiler>>,
    pub(crate) lanes: Vec<Lane>,
    assemblers: Assemblers,
    pub(crate) gpus: Vec<SharedGpu>,
    packer: Packer,
    recorder: Recorder,
    checker: ordering::Checker,
    notes: Vec<String>,
}

/// One compiler with one `--target`, or with none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lane {
    pub compiler: usize,
    pub platform: Platform,
    /// The platform is only the default, which a case's own overrides.
    pub is_default: bool,
    /// The run's, but for the second look at a failure that gives it its symptom.
    pub seed: u64,
}

/// How far cases are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// To the GPUs and into the bundle.
    Devices,
    /// They are only tried out, and leave no trace.
    Host,
}

/// How a report names a compiler.
pub(crate) fn tool(compiler: &dyn Compiler) -> Tool {
    let toolchain::Release { label, version, .. } = compiler.release().clone();
    Tool { name: compiler.name().into(), version, release: Some(label) }
}

impl Harness {
    /// Finds and probes every tool that the configuration names.
    pub fn new(config: Config) -> Result<Self, Error> {
        let (mut compilers, mut lanes, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for (index, name) in config.compilers.iter().enumerate() {
            let compiler = toolchain::open(name, config.timeout)?;
            let mut platforms = Vec::new();
            for choice in &config.targets {
                platforms.push((choice.platform, choice.resolve(&*compiler)?));
            }
            if platforms.is_empty() {
                let default = config.default_target;
                platforms.push((default, targets::default_for(&*compiler, default)?));
            }
            for (wanted, platform) in platforms {
                if wanted != platform {
                    notes.push(format!("{name} does not know {wanted}, so {platform} was used"));
                }
                let is_new = |lane: &Lane| (lane.compiler, lane.platform) != (index, platform);
                if lanes.iter().all(is_new) {
                    lanes.push(Lane {
                        compiler: index,
                        platform,
                        is_default: config.targets.is_empty(),
                        seed: config.seed,
                    });
                }
            }
            compilers.push(compiler);
        }
        let mut gpus = Vec::new();
        for device in &config.devices {
            if let DeviceName::Gpu(ordinal) = device {
                gpus.push(SharedGpu::open(*ordinal)?);
            }
        }
        if config.records && !matches!(&gpus[..], [only] if only.card.is_hardware()) {
            let why = "only a real GPU may write a recording: --record needs one --device gpu that is hardware";
            return Err(Error::Usage(why.into()));
        }
        let assemblers = Assemblers::open(&config.ptxas, config.ptxas_depth)?;
        let (packer, recorder, checker) = Default::default();
        Ok(Self { config, compilers, lanes, assemblers, gpus, packer, recorder, checker, notes })
    }

    /// A bundle of the cases so far that compiled and have a launch, and how many they are.
    pub fn bundle(&self) -> (Vec<u8>, usize) {
        self.packer.finish()
    }

    /// What the GPU has returned so far, if the configuration records it.
    pub fn recording(&self) -> Option<Recording> {
        self.gpus.first().filter(|_| self.config.records).map(|gpu| self.recorder.finish(&gpu.card))
    }

    /// A report with no cases yet, which names the tools and says what they could not do so far.
    pub fn blank_report(&self) -> Report {
        let mut notes = self.notes.clone();
        if self.assemblers.programs().is_empty() {
            notes.push("no ptxas was used, so nothing was assembled".into());
        }
        let unserved: Vec<_> = self.assemblers.unserved().iter().map(|it| it.to_string()).collect();
        if !unserved.is_empty() {
            let targets = unserved.join(", ");
            notes.push(format!("not assembled, as no ptxas given takes them: {targets}"));
        }
        let describe = |name: &DeviceName| {
            let card = self.gpus.iter().find(|gpu| gpu.name == *name).map(|gpu| &gpu.card);
            Device {
                name: name.to_string(),
                description: card.map_or("warpcheck simulator".into(), ToString::to_string),
                hardware: card.is_some_and(gpu::Card::is_hardware),
            }
        };
        Report {
            schema: schema::SCHEMA,
            warpcheck: env!("CARGO_PKG_VERSION").into(),
            seed: self.config.seed,
            compilers: self.compilers.iter().map(|compiler| tool(&**compiler)).collect(),
            assemblers: ptxas::tools(&self.assemblers),
            devices: self.config.devices.iter().map(describe).collect(),
            notes,
            ..Report::default()
        }
    }

    /// Judges the cases with every compiler, target and optimisation level, as one batch.
    pub fn judge(&self, cases: &[Case]) -> Result<Vec<Outcome>, Error> {
        let cases: Vec<&Case> = cases.iter().collect();
        let lanes: Result<Vec<_>, _> =
            self.lanes.iter().map(|&lane| self.judge_in(lane, &cases)).collect();
        Ok(lanes?.into_iter().flatten().collect())
    }

    pub(crate) fn opts(&self, own: Option<OptLevel>) -> Vec<OptLevel> {
        match &self.config.opts[..] {
            [] => vec![own.unwrap_or_default()],
            given => given.to_vec(),
        }
    }

    /// A result for each optimisation level, for a case that no compiler gets to see.
    pub(crate) fn settled(
        &self,
        lane: Lane,
        (id, origin): (&str, &Origin),
        own: Option<&Case>,
        verdict: Verdict,
        reason: &str,
    ) -> Vec<CaseResult> {
        let own_target = own.and_then(|case| case.target).filter(|_| lane.is_default);
        let target = own_target.unwrap_or(lane.platform).to_string();
        let compiler = self.compilers[lane.compiler].name();
        let result = |opt: OptLevel| CaseResult {
            reason: Some(reason.into()),
            ..with_origin(CaseResult::new(id, compiler, &target, &opt.to_string(), verdict), origin)
        };
        self.opts(own.and_then(|case| case.opt)).into_iter().map(result).collect()
    }

    pub(crate) fn judge_in(&self, lane: Lane, cases: &[&Case]) -> Result<Vec<Outcome>, Error> {
        let compiler = &*self.compilers[lane.compiler];
        let (mut subjects, mut outcomes) = (Vec::new(), Vec::new());
        for &case in cases {
            let settled = |verdict, reason: &str| {
                self.settled(lane, (&case.id, &case.origin), Some(case), verdict, reason)
            };
            let platform = match case.target.filter(|_| lane.is_default) {
                None => lane.platform,
                Some(own) if let Some(known) = targets::with_known_version(compiler, own)? => known,
                Some(own) => {
                    let reason = format!("{} has no target {own}", compiler.name());
                    outcomes.extend(
                        settled(Verdict::Unsupported, &reason).into_iter().map(Outcome::from),
                    );
                    continue;
                }
            };
            let message =
                match panics::contain(|| Subject::new(case, platform, lane.seed, Some(compiler))) {
                    Ok(Ok(subject)) => {
                        match subject.ir.as_ref().and_then(|ir| gates::without_rule(&ir.module)) {
                            None => subjects.push(subject),
                            Some(reason) => outcomes.extend(
                                settled(Verdict::Unchecked, &reason).into_iter().map(Outcome::from),
                            ),
                        }
                        continue;
                    }
                    Ok(Err(Unfit::Settled(verdict, reason))) => {
                        outcomes.extend(settled(verdict, &reason).into_iter().map(Outcome::from));
                        continue;
                    }
                    // A user's file has been read before, so this text is a generator's.
                    Ok(Err(Unfit::Malformed(error))) => error.to_string(),
                    Err(message) => message,
                };
            let results = settled(Verdict::Unchecked, "").into_iter();
            outcomes.extend(results.map(|result| Outcome::panicked(result, case, &message)));
        }
        let mut batches: BTreeMap<Flags, Vec<&Subject<'_>>> = BTreeMap::new();
        for subject in &subjects {
            for opt in self.opts(subject.case.opt) {
                batches.entry(Flags { platform: subject.platform, opt }).or_default().push(subject);
            }
        }
        for (flags, batch) in batches {
            outcomes.extend(self.judge_together(compiler, flags, &batch)?);
        }
        Ok(outcomes)
    }

    /// An outcome for each subject, in their order.
    pub(crate) fn judge_batch(
        &self,
        compiler: &dyn Compiler,
        flags: Flags,
        subjects: &[&Subject<'_>],
        journal: &Journal,
        reach: Reach,
    ) -> Result<Vec<Outcome>, Error> {
        let units: Vec<_> = subjects.iter().filter_map(|subject| subject.unit()).collect();
        let mut compiled = compiler.compile(&units, flags, journal)?.into_iter();
        let mut judgements: Vec<_> =
            subjects.iter().map(|subject| Judgement::new(subject, compiler, flags.opt)).collect();
        let mut with_ptx = Vec::new();
        for judgement in &mut judgements {
            let own = || Output::Ptx(judgement.subject.case.source.clone());
            let output =
                judgement.subject.ir.as_ref().and_then(|_| compiled.next()).unwrap_or_else(own);
            match panics::contain(|| output::judge(judgement, output)) {
                Ok(has_ptx) => with_ptx.extend(has_ptx?.then_some(judgement)),
                Err(message) => judgement.panic = Some(message),
            }
        }
        ptxas::judge(&self.assemblers, &mut with_ptx)?;
        with_ptx.par_iter_mut().try_for_each(|judgement| {
            if toolchain::interrupted() {
                return Err(Error::Interrupted);
            }
            panics::contain(|| self.judge_ptx(judgement)).unwrap_or_else(|message| {
                judgement.panic = Some(message);
                Ok(())
            })
        })?;
        // A launch that was cut short says nothing of its case.
        if toolchain::interrupted() {
            return Err(Error::Interrupted);
        }
        with_ptx.retain(|judgement| {
            let is_sound = judgement.panic.is_none() && !judgement.has_failed(Kind::InvalidPtx);
            reach == Reach::Devices && is_sound && !judgement.subject.case.trials().is_empty()
        });
        self.judge_on_gpus(&mut with_ptx)?;
        if self.config.packs_bundle
            && subjects.iter().all(|it| it.environment.seed == self.config.seed)
        {
            self.packer.add(&with_ptx);
        }
        let replay = reproducer::replay_options(&self.config);
        Ok(judgements.into_iter().map(|judgement| judgement.conclude(&replay)).collect())
    }

    fn judge_ptx(&self, judgement: &mut Judgement<'_>) -> Result<(), Error> {
        directives::judge(judgement)?;
        // What does not assemble has no behaviour to judge.
        if !judgement.has_failed(Kind::InvalidPtx) {
            let is_device = self.config.devices.contains(&DeviceName::Sim);
            let purpose = if is_device { Purpose::Everything } else { Purpose::OrderingOnly };
            simulator::judge(judgement, &self.checker, purpose);
            if !self.gpus.is_empty() {
                // Here it is done on all cores, and a panic costs one case.
                judgement.subject.on_hardware();
            }
        }
        Ok(())
    }

    fn judge_on_gpus(&self, judgements: &mut [&mut Judgement<'_>]) -> Result<(), Error> {
        let recorder = Some(&self.recorder).filter(|_| self.config.records);
        let oracle = |device| GpuOracle { device, timeout: self.config.timeout, recorder };
        self.gpus.iter().try_for_each(|device| oracle(device).judge(judgements))
    }

    /// Judges some cases of a bundle, with the compiler and target that it was made with.
    pub(crate) fn judge_packed(
        &self,
        part: &Part,
        positions: &[usize],
    ) -> Result<Vec<Outcome>, Error> {
        let Unpacked { compiler, flags, cases } = part.unpack(positions)?;
        let mut subjects = Vec::new();
        for case in &cases {
            subjects.push(
                match Subject::new(case, flags.platform, self.config.seed, Some(&compiler)) {
                    Ok(subject) => subject,
                    Err(Unfit::Malformed(error)) => return Err(error),
                    Err(Unfit::Settled(_, why)) => {
                        return Err(Error::Usage(format!("{}: {why}", case.id)));
                    }
                },
            );
        }
        self.judge_together(&compiler, flags, &subjects.iter().collect::<Vec<_>>())
    }
}
