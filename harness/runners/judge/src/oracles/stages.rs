//! The `interp` oracle: interprets the IR that a compiler made of source, to find the stage at
//! which a result first went wrong.

use super::values;
use crate::judgement::{Fault, Judgement};
use case::{Case, Execution, OptLevel, Origin, Suite, Topic};
use catalog::builtins::{self, AtomicOp, Meaning};
use interp::{Comparison, Stop};
use schema::{Depth, Oracle, Stage};
use toolchain::Intermediate;

/// How a remark on portability starts.
pub(crate) const PORTABILITY: &str = "portability";
const WIDE_WARP: u32 = 64;

pub(crate) fn judge(judgement: &mut Judgement<'_>, stages: Vec<Intermediate>) {
    if judgement.subject.case.execution == Execution::Callers {
        judgement.unchecked(
            "some function needs a LAUNCH line to be executed through the compiler's front end",
        );
    }
    let has_middle_end = judgement.opt == OptLevel::Full;
    judgement.stage = Some(Stage::FrontEnd);
    for (stage, text) in stages {
        let stage = match stage {
            toolchain::Stage::FrontEnd => Stage::FrontEnd,
            toolchain::Stage::MiddleEnd => Stage::MiddleEnd,
        };
        let agrees = interpret(judgement, &text, stage);
        judgement.compilers_ir = Some(text);
        // A later fault is the next stage's only if this one is known to be right.
        let next = if has_middle_end && stage == Stage::FrontEnd {
            Stage::MiddleEnd
        } else {
            Stage::BackEnd
        };
        judgement.stage = (agrees == Ok(true)).then_some(next);
        match agrees {
            Ok(true) => {}
            Ok(false) => return judgement.has_wrong_ir = true,
            Err(why) => {
                let remark = format!("the compiler's IR was not interpreted: {why}");
                // On NVPTX the code is executed, and only the stage stays unknown.
                return match judgement.subject.platform.nvptx() {
                    Some(_) => judgement.notes.push(remark),
                    None => judgement.unchecked(remark),
                };
            }
        }
    }
}

/// Whether the compiler's IR gives only results that the source allows, or why that is not known.
fn interpret(judgement: &mut Judgement<'_>, text: &str, stage: Stage) -> Result<bool, String> {
    let subject = judgement.subject;
    let respelled = subject.platform.nvptx().is_none().then(|| with_nvptx_scopes(text));
    let text = respelled.as_deref().unwrap_or(text);
    let module = ir::parse_verified(text);
    let module = &module.map_err(|error| error.message)?;
    judgement.compilers_traces.clear();
    for (index, (trial, reference)) in
        subject.case.trials().iter().zip(subject.references()).enumerate()
    {
        let reference = reference.as_ref().map_err(Stop::to_string)?;
        let run =
            interp::run(module, &trial.launch, &subject.interp_options()).map_err(|stop| {
                // The source may have undefined behaviour that only the compiler's IR spells out.
                if let Stop::Undefined(_) = stop {
                    judgement.unchecked(format!(
                        "the compiler's IR is undefined on these inputs: {stop}"
                    ));
                }
                stop.to_string()
            })?;
        let outputs = run.allowed.example();
        match values::compare(
            subject,
            index,
            Some(&reference.allowed),
            &outputs,
            "the compiler's IR",
        ) {
            values::Finding::Agrees => judgement.judged_by(Oracle::Interp, Depth::None),
            values::Finding::Differs(fault) => {
                judgement.judged_by(Oracle::Interp, Depth::None);
                let signature = format!("{}, in {stage}", cause(subject.case));
                judgement.fail(Fault {
                    title: format!("{}, in {stage}", fault.title),
                    signature,
                    ..*fault
                });
                return Ok(false);
            }
            values::Finding::NothingToCompare => {}
            values::Finding::Undecided(why) => return Err(why),
        }
        judgement.compilers_traces.push(run.traces);
    }
    note_fixed_warp_size(judgement, module);
    Ok(true)
}

/// The interpreter knows the scopes of AMDGPU and SPIR-V by NVPTX's names for them.
fn with_nvptx_scopes(ir: &str) -> String {
    ir.replace(r#"syncscope("workgroup")"#, r#"syncscope("block")"#)
        .replace(r#"syncscope("agent")"#, r#"syncscope("device")"#)
}

/// A front end treats the forms of one atomic operation alike, so they share a cause.
fn cause(case: &Case) -> String {
    let builtin = match &case.origin {
        Origin::Suite(Topic { suite: Suite::Builtins, name, .. }) => builtins::find(name),
        _ => None,
    };
    match builtin.map(|it| (&it.meaning, it.result.scalar.is_signed_integer())) {
        Some((Meaning::Atomic(AtomicOp::Min | AtomicOp::Max, _), is_signed)) => {
            format!("{}signed atomic min and max", if is_signed { "" } else { "un" })
        }
        Some((Meaning::Atomic(op, _), _)) => format!("atomic {}", <&str>::from(op)),
        _ => case.topic(),
    }
}

/// Says so if the source follows the warp size and the compiler's IR does not.
fn note_fixed_warp_size(judgement: &mut Judgement<'_>, module: &ir::Module) {
    let subject = judgement.subject;
    let reads_size = |it: &ir::Function| it.name.ends_with(".sreg.warpsize");
    let Some(own) = subject.ir.as_ref().filter(|ir| ir.module.functions.iter().any(reads_size))
    else {
        return;
    };
    let options =
        interp::Options { warp_size: WIDE_WARP, trace: false, ..subject.interp_options() };
    let differs = subject.case.trials().iter().any(|trial| {
        match [&own.module, module].map(|module| interp::run(module, &trial.launch, &options)) {
            [Ok(own), Ok(theirs)] => {
                matches!(own.allowed.compare(&theirs.allowed.example()), Comparison::Differs(_))
            }
            _ => false,
        }
    });
    let note = format!(
        "{PORTABILITY}: {} fixes the warp size at 32, so its IR would be wrong on {WIDE_WARP} lanes",
        judgement.compiler.name()
    );
    if differs && !judgement.notes.contains(&note) {
        judgement.notes.push(note);
    }
}
