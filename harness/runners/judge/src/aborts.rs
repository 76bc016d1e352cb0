//! Finds launches on which a case's IR must abort.
//!
//! A trap, a failed assertion and a panic leave no results to compare, so a case's own launches
//! avoid them. But a compiler may not drop one. To reach them, each argument of a launch is filled
//! in turn with values that most checks refuse, and with those around the constants that the code
//! compares with.

use crate::{
    failure::{Cause, Failure},
    subject::Subject,
};
use interp::Stop;
use ir::{Callee, Instruction, Op};
use launch::{Arg, Launch, Random};
use schema::{Basis, Kind};
use std::fmt;

const EXTREME_BYTES: [u8; 4] = [0x00, 0xff, 0x7f, 0x80];
const MOST_CONSTANTS: usize = 12;
/// How many of a case's launches are varied.
const MOST_TRIALS: usize = 2;
const MOST_TRIES: usize = 400;
const MOST_ABORTS: usize = 64;
/// The instructions that all tries together may take.
const FUEL: u64 = 4_000_000;

/// A launch that aborts, whatever choices a compiler or a machine makes.
pub(crate) struct Abort {
    pub launch: Launch,
    /// Which launch it is, for a sentence.
    origin: String,
    reason: interp::Reason,
    /// Nothing else can go wrong in it, so no other fault stands for the abort.
    pub is_only_fault: bool,
}

struct Dropped;

impl Cause for Dropped {
    fn kind(&self) -> Kind {
        Kind::WrongValue
    }

    fn signature(&self, topic: &str) -> String {
        format!("{topic} does not abort")
    }

    fn basis(&self) -> Basis {
        Basis::Topic
    }

    fn wrong_result(&self) -> &'static str {
        "drops an abort"
    }
}

impl Abort {
    /// `instead` says what the compiled code does.
    pub(crate) fn dropped(&self, instead: &str) -> Failure {
        let Self { origin, reason, .. } = self;
        let thread = reason.thread.unwrap_or(0);
        let detail = format!("In {origin}, thread {thread} must abort, but {instead}.");
        let mut failure = Failure::new(Dropped, detail);
        failure.ir_lines.extend(reason.ir_line);
        failure
    }
}

pub(crate) fn find(subject: &Subject<'_>) -> Vec<Abort> {
    let (Some(ir), Some(module)) = (&subject.ir, subject.meaning()) else { return Vec::new() };
    let is_abort =
        |it: &Instruction| matches!(&it.op, Op::Call(call) if interp::aborts(module, call));
    // The built-in front end's IR says less than its source of what is undefined.
    if !module.instructions().any(is_abort)
        || subject.source.is_some()
        || subject.may_be_laid_out_anew
    {
        return Vec::new();
    }
    let (movable, may_overlap) =
        (lines_of_movable_asm(&ir.module), inputs::metadata_allows_overlap(&ir.text));
    let abort = |stop: &Stop, launch: &Launch, origin| {
        let (Stop::Undefined(reason) | Stop::Unsupported(reason)) = stop else { return None };
        let interp::Abort { is_sure, follows_store, is_only_fault } = reason.abort?;
        let is_only_fault = is_only_fault && may_overlap;
        (is_sure && (may_overlap || !follows_store) && !movable.contains(&reason.ir_line?)).then(
            || Abort { launch: launch.clone(), origin, reason: reason.clone(), is_only_fault },
        )
    };
    let (mut aborts, mut defined) = (Vec::new(), Vec::new());
    let trials = subject.case.trials().iter().zip(subject.references());
    for ((trial, reference), number) in trials.zip(1..) {
        match reference {
            Ok(run) => defined.push((number, &trial.launch, run.fuel)),
            Err(stop) => aborts.extend(abort(stop, &trial.launch, format!("launch {number}"))),
        }
    }
    let (fills, mut fuel) = (fills(module), FUEL);
    let tries = defined.iter().take(MOST_TRIALS).flat_map(|&(number, launch, usual)| {
        let args = || (0..launch.args.len()).filter(|&arg| launch.alias(arg).is_none());
        fills.iter().flat_map(move |fill| args().map(move |arg| (number, launch, usual, fill, arg)))
    });
    let arithmetic = interp::Arithmetic::Bounded;
    let mut options =
        interp::Options { trace: false, stand_ins: None, arithmetic, ..subject.interp_options() };
    for (number, launch, usual, fill, arg) in tries.take(MOST_TRIES) {
        if fuel < usual || aborts.len() >= MOST_ABORTS {
            break;
        }
        let launch = fill.applied(launch, arg);
        options.fuel = 2 * usual + 10_000;
        let spent = match interp::run(module, &launch, &options) {
            Ok(run) => run.fuel,
            Err(Stop::OutOfFuel(_)) => options.fuel,
            Err(stop) => {
                aborts.extend(abort(
                    &stop,
                    &launch,
                    format!("launch {number} with arg{arg} full of {fill}"),
                ));
                usual
            }
        };
        let bytes: usize = launch.args.iter().filter_map(Arg::buffer).map(|it| it.len()).sum();
        fuel = fuel.saturating_sub(spent + bytes as u64 / 64);
    }
    aborts
}

/// A compiler may drop these, with any `trap` in them.
fn lines_of_movable_asm(module: &ir::Module) -> Vec<u32> {
    let is_movable = |it: &&Instruction| {
        let Op::Call(call) = &it.op else { return false };
        matches!(&call.callee, Callee::Asm(asm) if !asm.side_effects)
    };
    module.instructions().filter(is_movable).map(|it| it.line).collect()
}

/// What an argument is filled with.
#[derive(PartialEq)]
enum Fill {
    Number { value: u64, bytes: usize },
    Random,
}

fn fills(module: &ir::Module) -> Vec<Fill> {
    let compared = module.instructions().filter_map(|it| {
        let Op::ICmp { lhs, rhs, .. } = &it.op else { return None };
        let constant = rhs.as_constant().or(lhs.as_constant())?;
        let ir::Type::Int(bits @ (8 | 16 | 32 | 64)) = constant.ty else { return None };
        Some((constant.as_u64()?, bits))
    });
    let near = compared.flat_map(|(constant, bits)| {
        [0, 1, -1].map(|step| Fill::Number {
            value: constant.wrapping_add_signed(step) & u64::MAX >> (64 - bits),
            bytes: bits as usize / 8,
        })
    });
    let mut fills =
        Vec::from(EXTREME_BYTES.map(|byte| Fill::Number { value: byte.into(), bytes: 1 }));
    fills.push(Fill::Random);
    let most = fills.len() + 3 * MOST_CONSTANTS;
    for fill in near {
        if fills.len() < most && !fills.contains(&fill) {
            fills.push(fill);
        }
    }
    fills
}

impl Fill {
    fn applied(&self, launch: &Launch, arg: usize) -> Launch {
        let mut changed = launch.clone();
        let (Arg::Buffer(old) | Arg::Scalar(old)) = &mut changed.args[arg];
        *old = match *self {
            Self::Number { value, bytes } => {
                value.to_le_bytes().into_iter().take(bytes).cycle().take(old.len()).collect()
            }
            Self::Random => Random::new(arg as u64).bytes(old.len()),
        };
        changed
    }
}

impl fmt::Display for Fill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number { value, bytes } => write!(f, "i{} {value:#x}", bytes * 8),
            Self::Random => f.write_str("random bytes"),
        }
    }
}
