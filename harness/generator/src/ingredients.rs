//! What a case is made of, in words coarse enough to be the same for cases with one cause.

use ir::{
    CastOp, Flags, Function, Global, Instruction, IntPredicate, Module, Op, Operand, Type, space,
};
use std::{collections::BTreeSet, convert::Infallible, fmt, str::FromStr};

const SEPARATOR: &str = " + ";
pub(crate) const FLUSHING: &str = "a denormal mode";

/// A set of operations with their types. It prints and parses as `frem float + select i1`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ingredients(BTreeSet<String>);

/// How much an instruction says about why a reduced case fails.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// Every kernel needs it to find its data.
    Plumbing,
    /// It brings an input or delivers a result.
    Transport,
    Computation,
}

impl Ingredients {
    /// Everything in the module.
    pub fn all_of(module: &Module) -> Self {
        let mut all: BTreeSet<_> = module.globals.iter().map(of_global).collect();
        for function in &module.functions {
            all.extend(of_kernel_parameters(function));
            all.extend(flushes(function).then(|| FLUSHING.into()));
            all.extend(function.instructions().flat_map(|it| of_instruction(module, function, it)));
        }
        Self(all)
    }

    /// What a reduced module computes; or, if it only moves data, how it does that.
    pub fn essence_of(module: &Module) -> Self {
        let global = |global| (Role::Computation, of_global(global));
        let mut found: Vec<_> = module.globals.iter().map(global).collect();
        for function in &module.functions {
            found.extend(of_kernel_parameters(function).map(|name| (Role::Transport, name)));
            for instruction in function.instructions() {
                let role = role(module, function, instruction);
                let mut names = plain_names(module, function, instruction);
                if let Some(name) = qualified_name(module, function, instruction, &names) {
                    names = vec![name];
                }
                found.extend(names.into_iter().map(|name| (role, name)));
            }
        }
        let most = found.iter().map(|(role, _)| *role).fold(Role::Transport, Role::max);
        found.extend(module.functions.iter().any(flushes).then(|| (most, FLUSHING.into())));
        Self(found.into_iter().filter(|(role, _)| *role == most).map(|(_, name)| name).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether there are any, and `whole` has them all.
    pub fn are_in(&self, whole: &Self) -> bool {
        !self.is_empty() && self.0.is_subset(&whole.0)
    }

    /// Whether `new`, the end of `all`, brings the last of these.
    pub(crate) fn are_completed_by(&self, new: &[String], all: &[String]) -> bool {
        new.iter().any(|name| self.0.contains(name)) && self.0.iter().all(|name| all.contains(name))
    }
}

impl fmt::Display for Ingredients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(String::as_str).collect::<Vec<_>>().join(SEPARATOR))
    }
}

impl FromStr for Ingredients {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.split(SEPARATOR).filter(|name| !name.is_empty()).map(String::from).collect()))
    }
}

pub(crate) fn flushes(function: &Function) -> bool {
    let mut modes = function.attrs.denormal_f32.into_iter().chain([function.attrs.denormal]);
    modes.any(|mode| mode != ir::DenormalMode::default())
}

pub(crate) fn of_global(global: &Global) -> String {
    match global.space {
        space::SHARED => "shared variable".into(),
        _ => format!("global {}", class(&global.ty)),
    }
}

pub(crate) fn of_kernel_parameter(ty: &Type) -> String {
    format!("kernel parameter {}", class(ty))
}

fn of_kernel_parameters(function: &Function) -> impl Iterator<Item = String> {
    let by_value = function.params.iter().filter(|it| function.is_kernel() && !it.ty.is_ptr());
    by_value.map(|param| of_kernel_parameter(&param.ty))
}

/// An instruction with flags has the ingredient of one without them too.
pub(crate) fn of_instruction(
    module: &Module,
    function: &Function,
    instruction: &Instruction,
) -> Vec<String> {
    let mut names = plain_names(module, function, instruction);
    names.extend(qualified_name(module, function, instruction, &names));
    names
}

fn qualified_name(
    module: &Module,
    function: &Function,
    instruction: &Instruction,
    plain: &[String],
) -> Option<String> {
    let is_loose = |ty, align: &u64| *align < module.layout.align(ty);
    let qualifier = match &instruction.op {
        Op::Load { align, .. } if is_loose(function.result_type(instruction), align) => {
            "underaligned"
        }
        Op::Store { value, align, .. } if is_loose(function.type_of(value), align) => {
            "underaligned"
        }
        Op::Load { volatile: true, .. } | Op::Store { volatile: true, .. } => "volatile",
        _ if instruction.flags != Flags::NONE => "flagged",
        _ => return None,
    };
    Some(format!("{qualifier} {}", plain.first()?))
}

fn plain_names(module: &Module, function: &Function, instruction: &Instruction) -> Vec<String> {
    let of = |operand| class(function.type_of(operand));
    let result = || class(function.result_type(instruction));
    let atomic = |atomic: &Option<_>| if atomic.is_some() { "atomic " } else { "" };
    vec![match &instruction.op {
        Op::Binary { op, .. } => format!("{op} {}", result()),
        Op::FNeg(_) => format!("fneg {}", result()),
        Op::ICmp { predicate, lhs, .. } => format!("icmp {} {}", sense(*predicate), of(lhs)),
        Op::FCmp { lhs, .. } => format!("fcmp {}", of(lhs)),
        Op::Cast { op, value } => format!("{op} {} to {}", of(value), result()),
        Op::Select { .. } => format!("select {}", result()),
        Op::Freeze(_) => format!("freeze {}", result()),
        Op::Phi(_) => format!("phi {}", result()),
        Op::ExtractElement { vector, .. } => format!("extractelement {}", of(vector)),
        Op::InsertElement { .. } => format!("insertelement {}", result()),
        Op::ShuffleVector { .. } => format!("shufflevector {}", result()),
        Op::ExtractValue { .. } => "extractvalue".into(),
        Op::InsertValue { .. } => "insertvalue".into(),
        Op::Alloca { .. } => "alloca".into(),
        Op::Load { atomic: it, .. } => format!("{}load {}", atomic(it), result()),
        Op::Store { atomic: it, value, .. } => format!("{}store {}", atomic(it), of(value)),
        Op::AtomicRmw { op, value, .. } => format!("atomicrmw {op} {}", of(value)),
        Op::CmpXchg { new, .. } => format!("cmpxchg {}", of(new)),
        Op::Fence(_) => "fence".into(),
        Op::VaArg(_) => format!("va_arg {}", result()),
        Op::Switch { value, .. } => format!("switch {}", of(value)),
        Op::Call(call) => match call.function().map(|id| &module[id]) {
            Some(callee) if callee.is_intrinsic() => intrinsic_name(callee),
            _ => {
                let passed = call.args.iter().map(|arg| match &arg.attrs.byval {
                    Some(ty) => format!("call with byval {}", class(ty)),
                    None => format!("call with {}", of(&arg.value)),
                });
                let returned = instruction.result.map(|_| format!("call returning {}", result()));
                let telling = passed.filter(|name| name != "call with ptr").chain(returned);
                let names: Vec<_> = telling.collect();
                return if names.is_empty() { vec!["call".into()] } else { names };
            }
        },
        Op::GetElementPtr { .. } | Op::Ret(_) | Op::Br(_) | Op::CondBr { .. } | Op::Unreachable => {
            return Vec::new();
        }
    }]
}

fn intrinsic_name(callee: &Function) -> String {
    if let Some(intrinsic) = catalog::intrinsic(&callee.name) {
        return intrinsic.name.into();
    }
    let is_overload = |word: &str| word.contains(|c: char| c.is_ascii_digit());
    let words = callee.name.split('.').enumerate();
    let words = words.take_while(|(position, word)| *position < 2 || !is_overload(word));
    let name = words.map(|(_, word)| word).collect::<Vec<_>>().join(".");
    match callee.params.first().map(|param| &param.ty) {
        Some(ty) if *ty == callee.result || ty.is_ptr() || callee.result.is_aggregate() => {
            format!("{name} {}", class(ty))
        }
        Some(ty) => format!("{name} {} to {}", class(ty), class(&callee.result)),
        None => name,
    }
}

fn sense(predicate: IntPredicate) -> &'static str {
    use IntPredicate::*;
    match predicate {
        Eq | Ne => "equality",
        Ugt | Uge | Ult | Ule => "unsigned",
        Sgt | Sge | Slt | Sle => "signed",
    }
}

fn class(ty: &Type) -> String {
    match ty {
        Type::Int(1 | 8 | 16 | 32 | 64 | 128) | Type::Float(_) | Type::Void | Type::Opaque(_) => {
            ty.to_string()
        }
        Type::Int(..64) => "iN".into(),
        Type::Int(_) => "wide iN".into(),
        Type::Ptr(_) => "ptr".into(),
        Type::Vector(lanes, lane) => {
            format!("<{} x {}>", if lanes.is_power_of_two() { "even" } else { "odd" }, class(lane))
        }
        Type::Struct(fields) if fields.packed => format!("packed struct{}", rarest_member(ty)),
        Type::Struct(_) | Type::Array(..) => format!("aggregate{}", rarest_member(ty)),
    }
}

fn rarest_member(aggregate: &Type) -> &'static str {
    let has = |test: fn(&Type) -> bool| aggregate.any(&mut |ty| test(ty));
    if has(|ty| *ty == Type::F128) {
        " of fp128"
    } else if has(|ty| matches!(ty, Type::Int(bits) if *bits < 8 || !bits.is_power_of_two())) {
        " of iN"
    } else if has(|ty| ty.lanes().is_some()) {
        " of vectors"
    } else {
        ""
    }
}

fn role(module: &Module, function: &Function, instruction: &Instruction) -> Role {
    let is_loaded = |operand: &Operand| {
        let source = function.instructions().find(|it| it.result == operand.as_value());
        source.is_some_and(|it| matches!(it.op, Op::Load { .. }))
    };
    let result = instruction.result.map(Operand::Value);
    let is_stored = || {
        function
            .instructions()
            .any(|it| matches!(&it.op, Op::Store { value, .. } if Some(value) == result.as_ref()))
    };
    let is_odd = |ty| !crate::values::fills_bytes(ty);
    match &instruction.op {
        Op::Cast { op: CastOp::AddrSpaceCast, .. } => Role::Plumbing,
        Op::Call(call)
            if call.function().is_some_and(|id| module[id].name.contains(".sreg.tid.")) =>
        {
            Role::Plumbing
        }
        Op::Load { atomic: None, .. } | Op::Store { atomic: None, .. } => Role::Transport,
        Op::ExtractValue { .. } | Op::InsertValue { .. } => Role::Transport,
        Op::Cast { op: CastOp::Trunc, value }
            if is_odd(function.result_type(instruction)) && is_loaded(value) =>
        {
            Role::Transport
        }
        Op::Cast { op: CastOp::ZExt, value } if is_odd(function.type_of(value)) && is_stored() => {
            Role::Transport
        }
        _ => Role::Computation,
    }
}
