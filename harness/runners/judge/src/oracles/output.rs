//! Judges whether a compiler gave a module at all, and whether it had the right not to.

use super::{foreign, stages};
use crate::{
    Error,
    judgement::{Fault, Judgement},
};
use rustc_hash::FxHashSet;
use schema::{Basis, Kind, Verdict};
use toolchain::{
    Complaint, End, Output, gates,
    ptx_text::{self, Items},
};

/// Functions that the CUDA driver supplies.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// Whether there is PTX for the other oracles.
pub(crate) fn judge(judgement: &mut Judgement<'_>, output: Output) -> Result<bool, Error> {
    match output {
        Output::Ptx(ptx) => {
            let is_module = judge_module(judgement, &ptx);
            judgement.ptx = Some(ptx);
            return Ok(is_module);
        }
        Output::Staged(intermediates, output) => {
            stages::judge(judgement, intermediates);
            return judge(judgement, *output);
        }
        // An LLVM that does not know an intrinsic treats it as any other function.
        Output::Foreign(..) | Output::Rejected(_) if let Some(reason) = llvm_lacks(judgement) => {
            judgement.reserve(Verdict::Unsupported, reason);
        }
        Output::Foreign(assembly, binary) => foreign::judge(judgement, assembly, &binary)?,
        // Two front ends disagree on whether this is a program, and warpcheck's may be wrong.
        Output::Rejected(complaint) => {
            judgement.unchecked(format!(
                "the compiler does not take this source: {}",
                complaint.cause()
            ));
        }
        Output::Failed(complaint) => judge_failure(judgement, &complaint),
        Output::Unsupported(reason) => judgement.reserve(Verdict::Unsupported, reason),
        Output::Unchecked(reason) => judgement.unchecked(reason),
        Output::Panicked(message) => judgement.panic = Some(message),
    }
    Ok(false)
}

fn llvm_lacks(judgement: &Judgement<'_>) -> Option<String> {
    let module = &judgement.subject.ir.as_ref()?.module;
    gates::llvm_lacks(module, judgement.compiler.release().llvm_major?)
}

fn target_lacks(judgement: &Judgement<'_>) -> Option<String> {
    let module = &judgement.subject.ir.as_ref()?.module;
    gates::target_lacks(module, judgement.subject.platform.ptx_target())
}

fn judge_failure(judgement: &mut Judgement<'_>, complaint: &Complaint) {
    let basis = if complaint.message().is_some() { Basis::Message } else { Basis::Effect };
    let fault = |kind| Fault::new(kind, complaint.cause(), complaint.detail()).resting_on(basis);
    let excuse = || llvm_lacks(judgement).or_else(|| target_lacks(judgement));
    match complaint.end {
        End::OutOfTime => judgement.fail(fault(Kind::Timeout)),
        End::TooMuchToRead => judgement.unchecked(format!("the compiler {}", complaint.end)),
        _ if complaint.is_refusal()
            && let Some(reason) = excuse() =>
        {
            judgement.reserve(Verdict::Unsupported, reason);
        }
        // Two readers disagree on whether this is IR, and warpcheck's may be the wrong one.
        _ if complaint.is_from_reader() => {
            judgement
                .unchecked(format!("the compiler does not read this IR: {}", complaint.cause()));
        }
        _ => judgement.fail(fault(Kind::Crash)),
    }
}

fn judge_module(judgement: &mut Judgement<'_>, ptx: &str) -> bool {
    let Some(ir) = &judgement.subject.ir else { return true };
    if ptx_text::tokens(ptx).next() != Some(".version") {
        let what = if ptx.trim().is_empty() { "nothing" } else { "something that is not PTX" };
        let detail = "The compiler reported success, but its output has no `.version` directive.";
        judgement.fail(Fault::new(Kind::InvalidPtx, format!("printed {what}"), detail));
        return false;
    }
    // A template need not use `{sm}`.
    let asked = judgement.subject.platform.ptx_target().arch;
    if let Some(target) = ptx_text::declared_target(ptx).filter(|target| target.arch != asked) {
        judgement.notes.push(format!("the compiler's PTX is for {}, not {asked}", target.arch));
    }
    // An LLVM that does not know an intrinsic treats it as any other function.
    if ptx.contains("llvm.")
        && let Some(reason) = llvm_lacks(judgement)
    {
        judgement.reserve(Verdict::Unsupported, reason);
        return false;
    }
    if !ptx.contains("call") {
        return true;
    }
    let items = Items::of(ptx).items;
    let defined = items.iter().filter(|item| !item.is_extern).filter_map(|item| item.name);
    let declared = ir.module.functions.iter().filter(|function| !function.is_intrinsic());
    let supplied: FxHashSet<&str> = defined
        .chain(declared.map(|function| function.name.as_str()))
        .chain(SYSTEM_CALLS)
        .collect();
    // A `$` marks a name of the IR that had to be respelled.
    let invented = callees(ptx).find(|name| !supplied.contains(name) && !name.contains('$'));
    let Some(name) = invented else { return true };
    let line = ptx.lines().zip(1..).filter(|(line, _)| line.contains(name)).last();
    let family = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let family = if name.starts_with("__atomic_") { "__atomic_*" } else { family };
    let detail =
        format!("The PTX calls `{name}`, which neither it nor the IR defines or declares.");
    let fault =
        Fault::new(Kind::InvalidPtx, format!("calls {family}, which nothing defines"), detail);
    judgement.fail(fault.at_ptx(line.map(|(_, number)| number)));
    false
}

/// The target of each direct call. An indirect one has a prototype after its arguments.
fn callees(ptx: &str) -> impl Iterator<Item = &str> {
    let mut tokens = ptx_text::tokens(ptx);
    std::iter::from_fn(move || {
        tokens.find(|token| matches!(*token, "call" | "call.uni"))?;
        let mut in_list = false;
        let outside_lists = |token: &&str| {
            in_list = (in_list || *token == "(") && *token != ")";
            !in_list && !matches!(*token, ")" | ",")
        };
        let operands = tokens.by_ref().take_while(|token| *token != ";").filter(outside_lists);
        Some(match operands.collect::<Vec<_>>()[..] {
            [callee] => Some(callee),
            _ => None,
        })
    })
    .flatten()
}
