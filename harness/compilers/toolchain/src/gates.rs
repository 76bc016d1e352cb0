//! What the catalogue says a target or an LLVM version lacks. Only this excuses a refusal.

use catalog::{
    Feature, Target,
    intrinsics::{Call, Family},
};
use ir::{Atomic, Function, Module, Op, Ordering, Scope, Type};

const FIRST_WITH_SPIRV_IDS: u32 = 21;

/// Why LLVM of this major version cannot be expected to take the module.
pub fn llvm_lacks(module: &Module, major: u32) -> Option<String> {
    let construct = match (ir::least_llvm_version(module), ir::last_llvm_version(module)) {
        (Some((least, construct)), _) if least > major => construct,
        (_, Some((last, construct))) if last < major => construct,
        _ if major < FIRST_WITH_SPIRV_IDS && calls_any(module, "llvm.spv.") => {
            "SPIR-V id intrinsics"
        }
        _ => intrinsics(module).find(|(_, call)| !call.intrinsic.in_llvm(major))?.0,
    };
    Some(format!("LLVM {major} has no {construct}"))
}

/// What the module needs and the target does not have.
pub fn target_lacks(module: &Module, target: Target) -> Option<String> {
    if let Some((name, call)) = intrinsics(module).find(|(_, it)| !it.requirement().admits(target))
    {
        return Some(format!("{target} has no {name}; {} has", call.requirement().least_target()));
    }
    let aliases = (!module.aliases.is_empty()).then_some(Feature::Aliases);
    let in_code = module.functions.iter().flat_map(|function| features(module, function));
    let missing = in_code.chain(aliases).find(|&feature| !target.has(feature))?;
    Some(format!("{target} has no {}; {} has", missing.name(), missing.gate().least_target()))
}

/// An intrinsic that was imported after the family rules were written. Its gate and its legal
/// operands are unknown, so no answer of a compiler's can be judged.
pub fn without_rule(module: &Module) -> Option<String> {
    let mut declared = module.functions.iter().filter_map(|it| catalog::intrinsic(&it.name));
    let new = declared.find(|intrinsic| intrinsic.family == Family::Unknown)?;
    Some(format!("new in LLVM {}: no family rule covers it yet", new.first_llvm()?))
}

/// Whether the module declares an intrinsic whose name starts so.
pub fn calls_any(module: &Module, prefix: &str) -> bool {
    module.functions.iter().any(|function| function.name.starts_with(prefix))
}

/// The catalogued intrinsics that the module calls.
fn intrinsics(module: &Module) -> impl Iterator<Item = (&str, Call)> {
    module.functions.iter().flat_map(Function::instructions).filter_map(|instruction| {
        let Op::Call(call) = &instruction.op else { return None };
        let name = module[call.function()?].name.as_str();
        let constants = call.args.iter().map(|arg| arg.value.as_constant()?.as_u64());
        Some((name, Call::new(name, constants)?))
    })
}

fn features(module: &Module, function: &Function) -> Vec<Feature> {
    let mut features = Vec::new();
    for (block, index) in function.blocks.iter().zip(0..) {
        for instruction in &block.instructions {
            if let Op::Alloca { count, .. } = &instruction.op
                && (index > 0 || count.as_constant().is_none())
            {
                features.push(Feature::DynamicAlloca);
            }
            let Some((atomic, ty)) = atomic_access(function, instruction) else { continue };
            let is_wide = *ty != Type::Void && module.layout.store_size(ty) == 16;
            let is_ordered = !matches!(atomic.ordering, Ordering::Unordered | Ordering::Monotonic);
            let needs = [
                (atomic.scope == Scope::Cluster, Feature::Clusters),
                (is_wide, Feature::Atomics128),
                (is_wide && atomic.scope == Scope::System, Feature::SystemAtomics128),
                (is_ordered, Feature::MemoryOrders),
                (atomic.scope != Scope::Device, Feature::AtomicScopes),
            ];
            features.extend(needs.into_iter().filter(|need| need.0).map(|need| need.1));
        }
    }
    features
}

/// An atomic instruction's ordering and scope, and the type that it accesses.
pub fn atomic_access<'a>(
    function: &'a Function,
    instruction: &'a ir::Instruction,
) -> Option<(Atomic, &'a Type)> {
    match &instruction.op {
        Op::Load { atomic, .. } => Some(((*atomic)?, function.result_type(instruction))),
        Op::Store { atomic, value, .. } => Some(((*atomic)?, function.type_of(value))),
        Op::AtomicRmw { atomic, value, .. } | Op::CmpXchg { atomic, new: value, .. } => {
            Some((*atomic, function.type_of(value)))
        }
        Op::Fence(atomic) => Some((*atomic, &Type::Void)),
        _ => None,
    }
}
