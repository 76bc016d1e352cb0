//! Asks the interpreter which candidate launches are worth keeping.

use crate::{Flaw, reach};
use interp::{Comparison, Stop};
use ir::{BlockId, FunctionId, Op};
use launch::{Environment, Launch};
use std::collections::BTreeSet;

/// The instructions that a candidate may take: this, and `THREAD_FUEL` for each thread.
const BASE_FUEL: u64 = 40_000;
const THREAD_FUEL: u64 = 4_000;
/// For the few candidates that are tried again when none finished.
const GENEROUS_FUEL: u64 = 5_000_000;
const RETRIES: usize = 2;
/// After this many candidates in a row have met a limit of ours, the rest most likely would too.
const PATIENCE: usize = 6;
/// The instructions that one search for new blocks may take, with those of the code for each try.
const SEARCH_FUEL: u64 = 400_000;

pub(crate) struct Screen {
    module: ir::Module,
    options: interp::Options,
    abort_lines: BTreeSet<u32>,
    /// The blocks that can run, and that no kept launch has entered.
    unreached: BTreeSet<(FunctionId, BlockId)>,
    /// Why the kept launches say too little.
    shortfall: Option<&'static str>,
    /// The first reasons for which a candidate was dropped.
    limit: Option<String>,
    undecided: Option<String>,
    undefined: Option<String>,
    /// Candidates that ran out of fuel, and how many may still be tried again.
    unfinished: Vec<Launch>,
    retries: usize,
    limits_in_a_row: usize,
}

impl Screen {
    pub(crate) fn new(source: &str, sm: u16, seed: u64) -> Result<Self, ir::ParseError> {
        let module = ir::parse(source)?;
        ir::verify(&module)?;
        let module = interp::raise(&module).into_owned();
        let options =
            interp::Options { sm, environment: Some(Environment { seed }), ..Default::default() };
        let (limit, undecided, undefined, unfinished) = Default::default();
        let blocks = |id: FunctionId| {
            module[id].reverse_postorder().into_iter().map(move |block| (id, block))
        };
        Ok(Self {
            unreached: module.function_ids().flat_map(blocks).collect(),
            shortfall: None,
            abort_lines: abort_lines(&module),
            module,
            options,
            limit,
            undecided,
            undefined,
            unfinished,
            retries: RETRIES,
            limits_in_a_row: 0,
        })
    }

    fn interpret(&self, launch: &Launch, fuel: u64) -> Result<interp::Run, Stop> {
        interp::run(&self.module, launch, &interp::Options { fuel, ..self.options.clone() })
    }

    /// Whether a panic or a failed assertion is reported on this line. As after a trap, there are
    /// no results to compare.
    fn is_abort(&self, line: Option<u32>) -> bool {
        line.is_some_and(|line| self.abort_lines.contains(&line))
    }

    /// Whether an admitted launch computes with memory that it has not initialised.
    pub(crate) fn depends_on_undef(&self, launch: &Launch) -> bool {
        self.interpret(launch, GENEROUS_FUEL).is_ok_and(|run| run.allowed.depends_on_undef())
    }

    /// Whether an admitted launch leaves poison or undef in its results.
    pub(crate) fn stores_undef(&self, launch: &Launch) -> bool {
        self.interpret(launch, GENEROUS_FUEL).is_ok_and(|run| run.allowed.has_undefined_bits())
    }

    /// The buffers that an admitted launch stores to.
    pub(crate) fn stored_to(&self, launch: &Launch) -> Vec<usize> {
        let Ok(run) = self.interpret(launch, GENEROUS_FUEL) else { return Vec::new() };
        (0..launch.args.len()).filter(|&arg| run.allowed.is_stored_to(arg)).collect()
    }

    /// Whether a launch is defined, and a comparison would be decided whatever its results.
    pub(crate) fn is_determined(&self, launch: &Launch) -> bool {
        self.interpret(launch, fuel(launch)).is_ok_and(|run| {
            let allowed = &run.allowed;
            !allowed.is_steered()
                && !allowed.depends_on_undef()
                && allowed.compare(&allowed.example()) == Comparison::Agrees
                && !matches!(allowed.compare(&unlike_example(allowed)), Comparison::Undecided(_))
        })
    }

    /// The function is unchecked if, apart from the byte that its caller stores in each thread, all
    /// that changes is poison or undef.
    pub(crate) fn require_more_than_marks(&mut self, kept: &[Launch]) {
        let is_vacuous = |launch: &Launch| {
            self.interpret(launch, GENEROUS_FUEL).is_ok_and(|run| {
                run.allowed.has_undefined_bits()
                    && run.calls.is_empty()
                    && changed_bytes(launch, &run.allowed)
                        <= launch.grid.count() * launch.block.count()
            })
        };
        if kept.iter().all(is_vacuous) {
            self.note_shortfall(
                "all that it stores is poison, undefined or free, so no result could be wrong",
            );
        }
    }

    /// Adds to the launches that are kept those candidates that enter a block which none has yet.
    pub(crate) fn widen(
        &mut self,
        kept: &mut Vec<Launch>,
        candidates: impl Iterator<Item = Launch>,
    ) {
        for launch in kept.iter() {
            if !self.unreached.is_empty()
                && let Ok(run) = self.interpret(launch, GENEROUS_FUEL)
            {
                self.enters_more(&run);
            }
        }
        let size = self.module.instructions().count() as u64;
        let mut spent = 0;
        for launch in candidates {
            if kept.is_empty() || self.unreached.is_empty() || spent > SEARCH_FUEL {
                break;
            }
            let run = self.interpret(&launch, fuel(&launch));
            spent += size;
            spent += match &run {
                Ok(run) => run.steps,
                Err(Stop::OutOfFuel(_)) => fuel(&launch),
                Err(_) => size,
            };
            let is_decided = |run: &interp::Run| {
                run.allowed.compare(&run.allowed.example()) == Comparison::Agrees
                    && !run.allowed.depends_on_undef()
            };
            if run.is_ok_and(|run| is_decided(&run) && self.enters_more(&run)) {
                kept.push(launch);
            }
        }
    }

    fn enters_more(&mut self, run: &interp::Run) -> bool {
        run.reached.iter().filter(|block| self.unreached.remove(block)).count() > 0
    }

    /// After [`Self::widen`]: the function is unchecked if it has stores, and nothing in it or in
    /// what it calls has stored.
    pub(crate) fn require_a_store(&mut self) {
        let is_under_test = |id: &FunctionId| !self.module[*id].is_kernel();
        let blocks = |id: FunctionId| {
            reach::storing_blocks(&self.module, &self.module[id])
                .into_iter()
                .map(move |it| (id, it))
        };
        let mut storing =
            self.module.function_ids().filter(is_under_test).flat_map(blocks).peekable();
        if storing.peek().is_some() && storing.all(|block| self.unreached.contains(&block)) {
            self.shortfall.get_or_insert("no input that was tried reaches any of its stores");
        }
    }

    /// Records that the kept launches cannot show the function to be right.
    pub(crate) fn note_shortfall(&mut self, why: &'static str) {
        self.shortfall.get_or_insert(why);
    }

    fn misses_an_ordering(&self) -> bool {
        self.module.function_ids().any(|id| {
            let blocks = reach::ordering_blocks(&self.module[id]);
            blocks.into_iter().any(|block| self.unreached.contains(&(id, block)))
        })
    }

    /// `Ok(Some(why))` if it runs, but its results could not be told from wrong ones.
    fn run(&self, launch: &Launch, fuel: u64) -> Result<Option<String>, Stop> {
        let run = match self.interpret(launch, fuel) {
            Err(Stop::Unsupported(reason)) if self.is_abort(reason.ir_line) => {
                return Ok(Some(format!(
                    "every input that is not undefined ends in {}",
                    reason.what
                )));
            }
            other => other?,
        };
        Ok(match run.allowed.compare(&run.allowed.example()) {
            Comparison::Undecided(why) => Some(why),
            Comparison::Agrees | Comparison::Differs(_) => None,
        })
    }

    /// Whether the launch is fit to keep. Nothing is noted if it is not.
    pub(crate) fn would_pass(&self, launch: &Launch) -> bool {
        self.run(launch, fuel(launch)) == Ok(None)
    }

    pub(crate) fn admits(&mut self, launch: &Launch) -> bool {
        self.admits_within(launch, fuel(launch))
    }

    fn admits_within(&mut self, launch: &Launch, fuel: u64) -> bool {
        if self.limits_in_a_row == PATIENCE {
            return false;
        }
        let tried = self.run(launch, fuel);
        match tried {
            Ok(_) => self.limits_in_a_row = 0,
            Err(Stop::Unsupported(_) | Stop::BadLaunch(_)) => self.limits_in_a_row += 1,
            Err(Stop::Undefined(_) | Stop::OutOfFuel(_)) => {}
        }
        let (slot, why) = match tried {
            Ok(None) => return true,
            Ok(Some(why)) => (&mut self.undecided, why),
            Err(Stop::Undefined(reason)) if reason.follows_stand_in => (
                &mut self.undecided,
                format!("with stand-ins for what it only declares, {}", reason.what),
            ),
            Err(Stop::Undefined(reason)) if !launch.images.is_empty() => (
                &mut self.undecided,
                format!("with the images that were made up for it, {}", reason.what),
            ),
            Err(Stop::Undefined(reason)) => (&mut self.undefined, reason.what),
            Err(Stop::Unsupported(reason)) => {
                (&mut self.limit, format!("the interpreter does not support {}", reason.what))
            }
            Err(stop @ Stop::BadLaunch(_)) => (&mut self.limit, stop.to_string()),
            Err(Stop::OutOfFuel(_)) => {
                if self.unfinished.len() < self.retries {
                    self.unfinished.push(launch.clone());
                }
                (
                    &mut self.undecided,
                    "it runs too long on every input that is not undefined".into(),
                )
            }
        };
        slot.get_or_insert(why);
        false
    }

    /// Up to `wanted` of the candidates. If there is none, some that ran out of fuel get more.
    pub(crate) fn first_defined(
        &mut self,
        candidates: impl IntoIterator<Item = Launch>,
        wanted: usize,
    ) -> Vec<Launch> {
        let mut kept: Vec<_> =
            candidates.into_iter().filter(|launch| self.admits(launch)).take(wanted).collect();
        if kept.is_empty() {
            kept = std::mem::take(&mut self.unfinished);
            self.retries -= kept.len();
            kept.retain(|launch| self.admits_within(launch, GENEROUS_FUEL));
        }
        kept
    }

    /// Records something that keeps the function from being judged in full.
    pub(crate) fn note_limit(&mut self, why: String) {
        self.limit.get_or_insert(why);
    }

    /// A path that could not be followed leaves the function unchecked, even if others were.
    pub(crate) fn flaw(self, any_kept: bool) -> Option<Flaw> {
        let unordered = "no input that was tried reaches one of its ordered atomics or fences";
        let shortfall = self.shortfall.or_else(|| self.misses_an_ordering().then_some(unordered));
        match self.limit {
            Some(why) => Some(Flaw::Unchecked(why)),
            None if any_kept => shortfall.map(|why| Flaw::Unchecked(why.into())),
            None => Some(self.undecided.map(Flaw::Unchecked).unwrap_or_else(|| {
                let example = self.undefined.unwrap_or_default();
                Flaw::Invalid(format!(
                    "undefined behaviour on every input that was tried: {example}"
                ))
            })),
        }
    }
}

/// The example, with every byte that may differ from it inverted.
fn unlike_example(allowed: &interp::Allowed) -> launch::Outputs {
    let mut outputs = allowed.example();
    for (arg, output) in outputs.iter_mut().enumerate() {
        let Some(bytes) = output else { continue };
        allowed.free_ranges(arg).into_iter().flatten().for_each(|at| bytes[at as usize] ^= 0xff);
    }
    outputs
}

/// How many bytes of its buffers a launch must change.
fn changed_bytes(launch: &Launch, allowed: &interp::Allowed) -> u64 {
    let (example, unlike) = (allowed.example(), unlike_example(allowed));
    let buffers = launch.args.iter().zip(example.iter().zip(&unlike));
    let changes = buffers.filter_map(|(arg, (example, unlike))| {
        let bytes = arg.buffer()?.iter().zip(example.as_ref()?).zip(unlike.as_ref()?);
        Some(bytes.filter(|((before, after), other)| after == other && before != after).count())
    });
    changes.sum::<usize>() as u64
}

/// The lines that call an external function which does not return.
fn abort_lines(module: &ir::Module) -> BTreeSet<u32> {
    let aborts = |instruction: &&ir::Instruction| {
        let Op::Call(call) = &instruction.op else { return false };
        call.function().map(|id| &module[id]).is_some_and(|callee| {
            let is_external = callee.is_declaration() && !callee.is_intrinsic();
            is_external && (callee.attrs.noreturn || call.attrs.noreturn)
        })
    };
    module.instructions().filter(aborts).map(|instruction| instruction.line).collect()
}

fn fuel(launch: &Launch) -> u64 {
    let threads = launch.grid.count().saturating_mul(launch.block.count());
    BASE_FUEL.saturating_add(THREAD_FUEL.saturating_mul(threads)).min(GENEROUS_FUEL)
}
