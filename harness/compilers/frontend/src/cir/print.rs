//! CIR in ClangIR's syntax.

use super::{
    Access, Atomicity, Contents, Function, Global, Instruction, Label, Linkage, Module, Op, commas,
};
use crate::{
    ast::Arithmetic,
    constant::{self, Constant},
    machine::Machine,
    types::Type,
};
use catalog::builtins::Scalar;
use rustc_hash::FxHashMap;

pub(crate) fn print(module: &Module, machine: &Machine<'_>) -> String {
    let types = module
        .functions
        .iter()
        .flat_map(|it| it.types.iter().chain(&it.params).chain([&it.result]));
    let mut aliases = std::collections::BTreeSet::new();
    types.chain(module.globals.iter().map(|it| &it.ty.ty)).for_each(|ty| aliases.extend(alias(ty)));

    let mut text: String = aliases.into_iter().collect();
    text += &format!("module attributes {{cir.triple = \"{}\"}} {{\n", machine.triple());
    text.extend(module.globals.iter().map(global));
    text.extend(module.functions.iter().map(|it| Printer::new(it, machine).function()));
    text + "}\n"
}

/// The definition of the short name at the core of a type.
fn alias(of: &Type) -> Option<String> {
    match of.leaves().0 {
        Type::Pointer(pointee) => alias(&pointee.ty),
        Type::Void => Some("!void = !cir.void\n".into()),
        int @ Type::Int { bits, .. } => {
            Some(format!("{} = !cir.int<{}, {bits}>\n", ty(int), sign(int)))
        }
        _ => None,
    }
}

fn sign(int: &Type) -> char {
    if int.is_signed() { 's' } else { 'u' }
}

fn ty(of: &Type) -> String {
    match of {
        Type::Void => "!void".into(),
        Type::Bool => "!cir.bool".into(),
        Type::Int { bits, .. } => format!("!{}{bits}i", sign(of)),
        Type::Float(Scalar::Half | Scalar::Float16) => "!cir.f16".into(),
        Type::Float(Scalar::BFloat) => "!cir.bf16".into(),
        Type::Float(name) => format!("!cir.{}", name.c_name()),
        Type::Pointer(to) if to.space() == 0 => format!("!cir.ptr<{}>", ty(&to.ty)),
        Type::Pointer(to) => {
            format!("!cir.ptr<{}, target_address_space({})>", ty(&to.ty), to.space())
        }
        Type::Array(element, len) => format!("!cir.array<{} x {len}>", ty(element)),
        Type::Vector(element, len) => format!("!cir.vector<{len} x {}>", ty(element)),
    }
}

fn attribute(value: Constant, of: &Type) -> String {
    let literal = match (value, of) {
        (Constant::Undefined, _) => "undef".into(),
        (Constant::Int(number), Type::Bool) => format!("bool<{}>", number != 0),
        (_, Type::Pointer(_)) => "ptr<null>".into(),
        (Constant::Int(number), _) => format!("int<{number}>"),
        (Constant::Float(number), Type::Float(name)) if !number.is_finite() => {
            format!("fp<0x{:X}>", constant::float_bits(number, *name))
        }
        (Constant::Float(number), _) => {
            format!("fp<{}>", constant::short_decimal(number).unwrap_or(format!("{number:?}")))
        }
    };
    format!("#cir.{literal} : {}", ty(of))
}

fn contents(scalars: &[Constant], of: &Type) -> String {
    let Some((element, len)) = of.elements() else {
        return attribute(scalars.first().copied().unwrap_or(Constant::zero(of)), of);
    };
    if scalars.is_empty() {
        return format!("#cir.zero : {}", ty(of));
    }
    let parts = scalars.chunks(element.leaves().1 as usize);
    let rest = if (parts.len() as u64) < len { ", trailing_zeros" } else { "" };
    let kind = if matches!(of, Type::Array(..)) { "array" } else { "vector" };
    let parts = commas(parts.map(|part| contents(part, element)));
    format!("#cir.const_{kind}<[{parts}]{rest}> : {}", ty(of))
}

fn global(global: &Global) -> String {
    let Global { symbol, align, .. } = global;
    let value = match &global.contents {
        Contents::Elsewhere => format!(": {}", ty(&global.ty.ty)),
        Contents::Undefined => format!("= {}", attribute(Constant::Undefined, &global.ty.ty)),
        Contents::Scalars(scalars) => format!("= {}", contents(scalars, &global.ty.ty)),
    };
    let (linkage, space): (&str, _) = (global.linkage.into(), global.ty.space());
    let constant = if global.ty.is_const { " constant" } else { "" };
    format!(
        "  cir.global{constant} {linkage} target_address_space({space}) @{symbol} {value} \
         {{alignment = {align} : i64}}\n"
    )
}

struct Printer<'a> {
    function: &'a Function,
    machine: &'a Machine<'a>,
    names: Vec<String>,
    blocks: FxHashMap<Label, usize>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function, machine: &'a Machine<'a>) -> Self {
        let mut names: Vec<_> = (0..function.params.len()).map(|at| format!("%arg{at}")).collect();
        names.resize(function.types.len().max(names.len()), String::new());
        for (number, value) in function.instructions().flat_map(|it| &it.results).enumerate() {
            names[value.0] = format!("%{number}");
        }
        Self { function, machine, names, blocks: function.block_numbers() }
    }

    fn function(&self) -> String {
        let function = self.function;
        let params = function.params.iter().zip(&self.names);
        let params = commas(params.map(|(of, name)| format!("{name}: {}", ty(of))));
        let mut text = match function.linkage {
            _ if function.blocks.is_empty() => "  cir.func private".into(),
            Linkage::External => "  cir.func dso_local".into(),
            other => format!("  cir.func {} dso_local", <&str>::from(other)),
        };
        text += &format!(" @{}({params})", function.symbol);
        if function.result != Type::Void {
            text += &format!(" -> {}", ty(&function.result));
        }
        if function.is_kernel {
            text += &format!(" cc({})", self.machine.kernel_convention());
        }
        for (number, block) in function.blocks.iter().enumerate() {
            text += &if number == 0 { " {\n".into() } else { format!("  ^bb{number}:\n") };
            for instruction in &block.instructions {
                let results = commas(instruction.results.iter().map(|it| self.names[it.0].clone()));
                let equals = if results.is_empty() { "" } else { " = " };
                text += &format!("    {results}{equals}cir.{}\n", self.operation(instruction));
            }
        }
        text + if function.blocks.is_empty() { "\n" } else { "  }\n" }
    }

    fn operation(&self, instruction: &Instruction) -> String {
        let Instruction { op, operands, results } = instruction;
        let type_of = |value: &super::Value| &self.function.types[value.0];
        let operand = |at: usize| type_of(&operands[at]);
        let names = commas(operands.iter().map(|it| self.names[it.0].clone()));
        let [ins, outs] =
            [operands, results].map(|values| commas(values.iter().map(type_of).map(ty)));
        let signature = if results.len() == 1 {
            format!("({ins}) -> {outs}")
        } else {
            format!("({ins}) -> ({outs})")
        };
        let nsw = || if operand(0).is_signed() { " nsw" } else { "" };
        match op {
            Op::Const(value) => format!("const {}", attribute(*value, type_of(&results[0]))),
            Op::Alloca { name, align } => {
                let pointee =
                    type_of(&results[0]).pointee().map(|it| ty(&it.ty)).unwrap_or_default();
                format!("alloca {pointee}, {outs}, [\"{name}\"] {{alignment = {align} : i64}}")
            }
            Op::GetGlobal(symbol) => format!("get_global @{symbol} : {outs}"),
            Op::Load(how) => {
                format!("load {} {names} : {ins}, {outs}", self.access(how, type_of(&results[0])))
            }
            Op::Store(how) => format!("store {} {names} : {ins}", self.access(how, operand(0))),
            Op::Arithmetic(op @ (Arithmetic::Shl | Arithmetic::Shr)) => {
                let direction = if *op == Arithmetic::Shl { "left" } else { "right" };
                let typed =
                    operands.iter().map(|it| format!("{} : {}", self.names[it.0], ty(type_of(it))));
                format!("shift({direction}, {}) -> {outs}", commas(typed))
            }
            Op::Arithmetic(op) => {
                let wraps = matches!(op, Arithmetic::Add | Arithmetic::Sub | Arithmetic::Mul);
                format!("{}{} {names} : {outs}", <&str>::from(op), if wraps { nsw() } else { "" })
            }
            Op::Compare(op) => format!("cmp {} {names} : {}", <&str>::from(op), ty(operand(0))),
            Op::Minus => format!("minus{} {names} : {outs}", nsw()),
            Op::Not => format!("not {names} : {outs}"),
            Op::Cast(kind) => format!("cast {} {names} : {ins} -> {outs}", <&str>::from(kind)),
            Op::Stride => format!("ptr_stride {names} : {signature}"),
            Op::Distance => format!("ptr_diff {names} : {} -> {outs}", ty(operand(0))),
            Op::Call(symbol) => format!("call @{symbol}({names}) : {signature}"),
            Op::Intrinsic(name) => {
                let call =
                    format!("call_llvm_intrinsic \"{}\" {names}", name.trim_start_matches("llvm."));
                format!("{} : {signature}", call.trim_end())
            }
            Op::Fetch(op, how) => {
                format!(
                    "atomic.fetch {} {} fetch_first {names} : {signature}",
                    <&str>::from(op),
                    ordered(how)
                )
            }
            Op::Exchange(how) => format!("atomic.xchg {} {names} : {signature}", ordered(how)),
            Op::CompareExchange { success, failure, weak } => {
                let [order, failure] = [success.order, *failure].map(<&str>::from);
                let (weak, scope) = (if *weak { " weak" } else { "" }, scope(success));
                format!(
                    "atomic.cmpxchg{weak} success({order}) failure({failure}) {scope} {names} : {signature}"
                )
            }
            Op::Fence(how) => format!("atomic.fence {} {}", scope(how), <&str>::from(how.order)),
            Op::Branch(to) => format!("br ^bb{}", self.blocks[to]),
            Op::BranchIf(then, otherwise) => {
                format!("brcond {names} ^bb{}, ^bb{}", self.blocks[then], self.blocks[otherwise])
            }
            Op::Return if operands.is_empty() => "return".into(),
            Op::Return => format!("return {names} : {ins}"),
            Op::Unreachable => "unreachable".into(),
        }
    }

    fn access(&self, how: &Access, of: &Type) -> String {
        let volatile = if how.is_volatile { "volatile " } else { "" };
        let invariant = if how.is_invariant { "invariant " } else { "" };
        let atomic =
            how.atomicity.map(|it| format!(" {} atomic({})", scope(&it), <&str>::from(it.order)));
        format!(
            "{volatile}{invariant}align({}){}",
            self.machine.align(of),
            atomic.unwrap_or_default()
        )
    }
}

fn scope(how: &Atomicity) -> String {
    format!("syncscope({})", <&str>::from(how.scope))
}

fn ordered(how: &Atomicity) -> String {
    format!("{} {}", <&str>::from(how.order), scope(how))
}
