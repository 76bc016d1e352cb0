//! Whether a transformed module does only what its original allows, by the interpreter alone.

use crate::{
    failure::{Cause, Failure},
    oracles::values::{self, Agreement, WrongValue},
    subject::Subject,
};
use catalog::intrinsics::Operation;
use interp::Stop;
use schema::{Basis, Kind};

/// What the interpreter says of the transformed IR on the original's launches.
pub(crate) enum Refinement {
    Holds,
    Broken(Box<Failure>),
    Unknown(String),
}

/// The transformed IR is undefined at this instruction, and the original is not.
struct NewlyUndefined(String);

impl Cause for NewlyUndefined {
    fn kind(&self) -> Kind {
        Kind::Fault
    }

    fn signature(&self, _: &str) -> String {
        format!("undefined behaviour at `{}` that the original lacks", self.0)
    }

    fn basis(&self) -> Basis {
        Basis::Effect
    }
}

/// The transformed IR has an `!invariant.load` that does not hold.
struct FalsePromise;

impl Cause for FalsePromise {
    fn kind(&self) -> Kind {
        Kind::Fault
    }

    fn signature(&self, _: &str) -> String {
        "a load is marked invariant although its memory is written".into()
    }
}

/// The transformed IR is undefined at a matrix instruction of this kind, which the compiler does
/// not know to be convergent. Any pass may then let a warp's lanes part at it.
struct NotConvergent(&'static str);

impl Cause for NotConvergent {
    fn kind(&self) -> Kind {
        Kind::Fault
    }

    fn signature(&self, _: &str) -> String {
        format!("`llvm.nvvm.{}` is not marked convergent", self.0)
    }
}

pub(crate) fn check(subject: &Subject<'_>, text: &str) -> Refinement {
    let module = match ir::parse_verified(text) {
        Ok(module) => module,
        Err(error) => return Refinement::Unknown(error.message),
    };
    let options = interp::Options { trace: false, ..subject.interp_options() };
    let mut doubt = None;
    for (index, trial) in subject.case.trials().iter().enumerate() {
        let Some(original) = subject.reference(index).filter(|it| it.shared_noalias.is_none())
        else {
            doubt.get_or_insert("the original has no defined result".into());
            continue;
        };
        let run = match interp::run(&module, &trial.launch, &options) {
            Ok(run) => run,
            // On another path the original might be undefined too.
            Err(Stop::Undefined(reason)) if !original.allowed.is_steered() => {
                return Refinement::Broken(undefined(text, &module, &reason).into());
            }
            Err(stop) => {
                doubt.get_or_insert(stop.to_string());
                continue;
            }
        };
        if let Some((arg, offset)) = run.allowed.first_thawed(&original.allowed) {
            let detail = format!(
                "At byte {offset} of arg{arg}, the transformed IR has poison or undef where the \
                 original has a frozen value."
            );
            return Refinement::Broken(Failure::new(WrongValue::Unexplained, detail).into());
        }
        let results = [
            (run.allowed.example(), "the transformed IR"),
            (run.allowed.other_example(), "the transformed IR, which leaves it open,"),
        ];
        for (outputs, name) in results {
            match values::compare(subject, index, Some(&original.allowed), &outputs, name) {
                Agreement::Differs(failure) => return Refinement::Broken(failure),
                Agreement::Undecided(why) => drop(doubt.get_or_insert(why)),
                Agreement::Agrees | Agreement::NothingToCompare => {}
            }
        }
    }
    let options = interp::Options { stand_ins: None, ..options };
    for abort in subject.aborts() {
        let instead = match interp::run(&module, &abort.launch, &options) {
            Ok(_) => "the transformed IR runs to its end".into(),
            Err(Stop::Undefined(reason)) if abort.is_only_fault && reason.abort.is_none() => {
                format!("the transformed IR has undefined behaviour: {}", reason.what)
            }
            Err(_) => continue,
        };
        return Refinement::Broken(abort.dropped(&instead).into());
    }
    doubt.map_or(Refinement::Holds, Refinement::Unknown)
}

fn undefined(text: &str, module: &ir::Module, reason: &interp::Reason) -> Failure {
    let line = reason.ir_line.and_then(|line| text.lines().nth(line as usize - 1));
    let operation = line
        .and_then(|it| crate::rewrite::operation(&format!("  {}", it.trim())))
        .unwrap_or("an instruction".into());
    let detail = format!("The transformed IR has undefined behaviour: {reason}.");
    let mut on_line = module.instructions().filter(|it| Some(it.line) == reason.ir_line);
    let callee = on_line.find_map(|it| match &it.op {
        ir::Op::Call(call) if !call.attrs.convergent => Some(&module[call.function()?]),
        _ => None,
    });
    // Only a compiler's own output spells out its intrinsics' attributes.
    let unmarked = callee.filter(|it| !it.attrs.convergent && it.attrs.has("nounwind"));
    match unmarked.and_then(|it| catalog::intrinsic(&it.name)) {
        Some(it)
            if matches!(it.operation, Operation::Mma | Operation::Wmma | Operation::MatrixMove) =>
        {
            Failure::new(NotConvergent(it.words[0]), detail)
        }
        // Only that is checked when a run has ended, and so at no line.
        _ if reason.ir_line.is_none() && text.contains("!invariant.load") => {
            Failure::new(FalsePromise, detail)
        }
        _ => Failure::new(NewlyUndefined(operation), detail),
    }
}
