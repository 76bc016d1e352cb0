//! What the catalogue says a target or an LLVM version lacks. Only this excuses a refusal.

use catalog::{
    Arch, Feature, Gate, Target,
    intrinsics::{Call, Family},
};
use ir::{Atomic, Function, Module, Op, Scope, Type, space};

const FIRST_WITH_SPIRV_IDS: u32 = 21;
/// `ld` and `st` have had `.b128` for longer than `atom`.
const FIRST_WITH_WIDE_ACCESS: u16 = 70;
const REFLECT: [&str; 2] = ["__nvvm_reflect", "llvm.nvvm.reflect"];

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
    Some(format!("LLVM {major} does not know {construct}"))
}

/// What the module needs and the target does not have.
pub fn target_lacks(module: &Module, target: Target) -> Option<String> {
    let lack = first_lack(module, target)?;
    // Code that `__nvvm_reflect` rules out needs nothing. The built-in lowering leaves it out, so its
    // PTX is proof that the target has all the rest.
    let reflects = REFLECT.iter().any(|name| calls_any(module, name));
    (!reflects || lower::lower(module, target).is_err()).then_some(lack)
}

/// Instructions that inline assembly can use only on some architectures, with the first of those.
const IN_ASSEMBLY: [(&str, &str); 10] = [
    ("tcgen05.", "sm_100a"),
    ("wgmma.", "sm_90a"),
    ("setmaxnreg.", "sm_90a"),
    ("tensormap.replace", "sm_90a"),
    (".block_scale", "sm_120a"),
    (".e2m1", "sm_100a"),
    (".e2m3", "sm_100a"),
    (".e3m2", "sm_100a"),
    ("clusterlaunchcontrol.", "sm_100"),
    (".f32x2", "sm_100"),
];

/// The architecture that a module's inline assembly needs, or else the newest that its functions
/// were made for.
pub fn architecture_asked_for(module: &Module) -> Option<Arch> {
    let has = |word: &str| {
        module.instructions().any(|it| {
            matches!(&it.op, Op::Call(call)
                if matches!(&call.callee, ir::Callee::Asm(asm) if asm.template.contains(word)))
        })
    };
    let in_assembly =
        IN_ASSEMBLY.iter().find(|(word, _)| has(word)).and_then(|it| it.1.parse().ok());
    let named =
        module.functions.iter().filter_map(|it| it.attrs.string("target-cpu")?.parse().ok());
    // The function's own is the more exact.
    named.max().filter(|named| Some(*named) >= in_assembly).or(in_assembly)
}

pub(crate) fn first_lack(module: &Module, target: Target) -> Option<String> {
    if let Some((name, call)) = intrinsics(module).find(|(_, it)| !it.requirement().admits(target))
    {
        return Some(format!("{target} has no {name}; {} has", call.requirement().least_target()));
    }
    let aliases = (!module.aliases.is_empty()).then_some(need(Feature::Aliases));
    let in_code = module.functions.iter().flat_map(|function| needs(module, function));
    let (feature, gate) = in_code.chain(aliases).find(|(_, gate)| !gate.admits(target))?;
    Some(format!("{target} has no {}; {} has", feature.name(), gate.least_target()))
}

/// An intrinsic that was imported after the family rules were written. Its gate and its legal
/// operands are unknown, so no answer of a compiler's can be judged. Nor can one for a function that
/// no PTX could express.
pub fn without_rule(module: &Module) -> Option<String> {
    if module.functions.iter().any(|function| mixes_groups(module, function)) {
        return Some(
            "one function uses `tcgen05` with both sizes of group, which PTX forbids".into(),
        );
    }
    let mut declared = module.functions.iter().filter_map(|it| catalog::intrinsic(&it.name));
    let new =
        declared.find(|intrinsic| intrinsic.family == Family::Unknown && !intrinsic.is_added())?;
    Some(format!("warpcheck has no rule yet for this intrinsic of LLVM {}", new.first_llvm()?))
}

fn mixes_groups(module: &Module, function: &Function) -> bool {
    let uses = |group: &str| {
        function.instructions().any(|instruction| {
            let Op::Call(call) = &instruction.op else { return false };
            let name = call.function().map_or("", |id| &module[id].name);
            name.starts_with("llvm.nvvm.tcgen05.") && name.split('.').any(|word| word == group)
        })
    };
    uses("cg1") && uses("cg2")
}

/// Whether the module declares an intrinsic whose name starts so.
pub fn calls_any(module: &Module, prefix: &str) -> bool {
    module.functions.iter().any(|function| function.name.starts_with(prefix))
}

/// The catalogued intrinsics that the module calls.
fn intrinsics(module: &Module) -> impl Iterator<Item = (&str, Call)> {
    module.instructions().filter_map(|instruction| {
        let Op::Call(call) = &instruction.op else { return None };
        let name = module[call.function()?].name.as_str();
        let constants = call.args.iter().map(|arg| arg.value.as_constant()?.as_u64());
        Some((name, Call::new(name, constants)?))
    })
}

/// A feature, and the targets on which this use of it can be compiled.
type Need = (Feature, Gate);

fn need(feature: Feature) -> Need {
    (feature, feature.gate())
}

fn needs(module: &Module, function: &Function) -> Vec<Need> {
    let mut needs = Vec::new();
    for (block, index) in function.blocks.iter().zip(0..) {
        for instruction in &block.instructions {
            if let Op::Alloca { count, .. } = &instruction.op
                && (index > 0 || count.as_constant().is_none())
            {
                needs.push(need(Feature::DynamicAlloca));
            }
            if let Some((atomic, ty)) = atomic_access(function, instruction) {
                let is_wide = *ty != Type::Void && module.layout.store_size(ty) == 16;
                needs.extend(atomic_needs(function, &instruction.op, atomic.scope, is_wide));
            }
        }
    }
    needs
}

/// No ordering needs anything: before sm_70, `membar` and `.volatile` give them all. Nor does a
/// scope up to the device's, for which the next wider one will do.
fn atomic_needs(function: &Function, op: &Op, scope: Scope, is_wide: bool) -> Vec<Need> {
    let (pointer, updates) = match op {
        Op::AtomicRmw { ptr, .. } | Op::CmpXchg { ptr, .. } => (Some(ptr), true),
        Op::Load { ptr, .. } | Op::Store { ptr, .. } => (Some(ptr), false),
        _ => (None, false),
    };
    let is_in = |space| pointer.is_some_and(|it| *function.type_of(it) == Type::Ptr(space));
    // No other thread sees local memory, and nothing outside the device sees shared memory.
    let is_wide = is_wide && !is_in(space::LOCAL);
    let spans_system = scope == Scope::System
        && ![space::LOCAL, space::SHARED, space::SHARED_CLUSTER].into_iter().any(is_in);
    let wide = |feature: Feature| {
        let sm = if updates { feature.gate().sm } else { FIRST_WITH_WIDE_ACCESS };
        (feature, Gate { sm, ..feature.gate() })
    };
    let needs = [
        // The IR speaks of a group of threads that such a target does not have.
        (scope == Scope::Cluster).then_some(need(Feature::Clusters)),
        is_wide.then_some(wide(Feature::Atomics128)),
        (is_wide && spans_system).then_some(wide(Feature::SystemAtomics128)),
        (updates && spans_system).then_some(need(Feature::AtomicScopes)),
    ];
    needs.into_iter().flatten().collect()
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
