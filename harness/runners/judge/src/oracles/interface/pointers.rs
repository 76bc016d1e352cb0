//! What `.ptr` lets ptxas assume of a kernel's arguments (PTX manual, 5.1.6.3).

use super::Flaw;
use ir::{Function, Module, Op, Type, space};

/// What `.ptr` promises with no `.align`.
const DEFAULT_ALIGN: u64 = 4;

/// `optimised` is the kernel's module, if an optimiser has seen it.
pub(super) fn flaws(
    kernel: &Function,
    signature: &ptx::Signature,
    optimised: Option<&Module>,
) -> Vec<(Flaw, String)> {
    if kernel.params.len() != signature.parameters.len() {
        return Vec::new();
    }
    let pairs = kernel.params.iter().zip(&signature.parameters).enumerate();
    let flaws = pairs.filter_map(|(index, (param, variable))| {
        let (Type::Ptr(space), None) = (&param.ty, &param.attrs.byval) else { return None };
        let text = variable.pointer.as_ref()?;
        let inferred = optimised.map_or_else(|| used_align(kernel, index), greatest_align);
        let align = param.attrs.align.unwrap_or(1).max(inferred);
        let detail = || {
            format!(
                "gives parameter {index} `{text}`, and the IR has `{}` aligned to {align}",
                param.ty
            )
        };
        (!holds(text, *space, align)).then(|| (Flaw::Pointer, detail()))
    });
    flaws.collect()
}

/// The alignment that a compiler may infer from the first block's accesses through a parameter.
fn used_align(kernel: &Function, index: usize) -> u64 {
    let instructions = kernel.blocks.iter().take(1).flat_map(|block| &block.instructions);
    let aligns = instructions.filter_map(|instruction| match &instruction.op {
        Op::Load { ptr, align, .. } | Op::Store { ptr, align, .. } => {
            (ptr.as_value()?.index() == index).then_some(*align)
        }
        _ => None,
    });
    aligns.max().unwrap_or(1)
}

/// An optimiser may follow a parameter to any access, through offsets and calls.
fn greatest_align(module: &Module) -> u64 {
    let aligns = module.instructions().filter_map(|instruction| match &instruction.op {
        Op::Load { align, .. }
        | Op::Store { align, .. }
        | Op::AtomicRmw { align, .. }
        | Op::CmpXchg { align, .. } => Some(*align),
        Op::Call(call) => call.args.iter().filter_map(|arg| arg.attrs.align).max(),
        _ => None,
    });
    aligns.max().unwrap_or(1)
}

fn holds(attribute: &str, space: u32, align: u64) -> bool {
    let words = Vec::from_iter(attribute.split('.').map(str::trim).skip(2));
    let is_true = |word: &&str| match *word {
        // The host can pass only global memory, and LLVM relies on that.
        "global" => matches!(space, space::GLOBAL | space::GENERIC),
        "shared" => matches!(space, space::SHARED | space::SHARED_CLUSTER),
        "const" => space == space::CONST,
        "local" => space == space::LOCAL,
        _ => true,
    };
    let promised = match words.iter().find_map(|word| word.strip_prefix("align")) {
        Some(number) => number.trim().parse().ok(),
        // A bare `.ptr` comes before the type of a texture's or a surface's handle.
        None => (!words.is_empty()).then_some(DEFAULT_ALIGN),
    };
    words.iter().all(is_true) && promised.is_none_or(|promised| promised <= align)
}
