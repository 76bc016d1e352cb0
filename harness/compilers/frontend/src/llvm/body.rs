//! One function's instructions in LLVM IR. Signedness moves here from the types to the opcodes.

use super::{call_convention, head, literal, parameter, stored, ty};
use crate::{
    ast::{Arithmetic, Comparison},
    cir::{
        Access, Atomicity, Cast, Fetch, Function, Instruction, Linkage, Op, Order, Scope, Value,
        commas,
    },
    machine::Machine,
    types::Type,
};
use catalog::builtins::Vendor;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

struct Body<'a> {
    function: &'a Function,
    machine: &'a Machine<'a>,
    declarations: &'a mut BTreeSet<String>,
    /// How each value is written as an operand.
    names: Vec<String>,
    /// How many values have each name from the source.
    taken: FxHashMap<String, u32>,
    temporaries: u32,
    tail: &'static str,
    text: String,
}

pub(super) fn define(
    function: &Function,
    machine: &Machine<'_>,
    declarations: &mut BTreeSet<String>,
) -> String {
    let has_stack = function.instructions().any(|it| matches!(it.op, Op::Alloca { .. }));
    let mut body = Body {
        function,
        machine,
        declarations,
        names: vec![String::new(); function.types.len()],
        taken: FxHashMap::from_iter([("entry".into(), 1)]),
        temporaries: 0,
        tail: if machine.options.optimise && !has_stack { "tail " } else { "" },
        text: String::new(),
    };
    for (at, name) in function.param_names.iter().enumerate() {
        body.names[at] = body.named(name);
    }
    let params = function.params.iter().zip(&body.names);
    let params = commas(params.map(|(of, name)| format!("{} {name}", parameter(of))));
    let linkage = match function.linkage {
        Linkage::External => "dso_local",
        Linkage::Internal => "internal",
        Linkage::LinkonceOdr => "linkonce_odr dso_local",
    };
    let inlining = function.inlining.map(|it| format!(" {}", <&str>::from(it))).unwrap_or_default();
    body.text =
        format!("define {linkage} {}({params}) convergent{inlining} {{\n", head(function, machine));

    let numbers = function.block_numbers();
    for (number, block) in function.blocks.iter().enumerate() {
        body.text += &if number == 0 { "entry:\n".into() } else { format!("\nblock-{number}:\n") };
        for instruction in &block.instructions {
            match &instruction.op {
                Op::Branch(to) => body.line(&format!("br label %block-{}", numbers[to])),
                Op::BranchIf(then, otherwise) => {
                    let (test, then, otherwise) =
                        (body.typed(instruction.operands[0]), numbers[then], numbers[otherwise]);
                    body.line(&format!("br {test}, label %block-{then}, label %block-{otherwise}"));
                }
                _ => body.instruction(instruction),
            }
        }
    }
    body.text + "}\n"
}

impl<'a> Body<'a> {
    fn named(&mut self, name: &str) -> String {
        let count = self.taken.entry(name.into()).or_default();
        *count += 1;
        if *count == 1 { format!("%{name}") } else { format!("%{name}.{count}") }
    }

    fn line(&mut self, text: &str) {
        self.text.extend(["  ", text, "\n"]);
    }

    fn temporary(&mut self, text: &str) -> String {
        let name = format!("%{}", self.temporaries);
        self.temporaries += 1;
        self.line(&format!("{name} = {text}"));
        name
    }

    fn type_of(&self, value: Value) -> &'a Type {
        &self.function.types[value.0]
    }

    fn pointee(&self, address: Value) -> &'a Type {
        self.type_of(address).pointee().map_or(&Type::Void, |it| &it.ty)
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", ty(self.type_of(value)), self.names[value.0])
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { op, operands, results } = instruction;
        let result = results.first().map_or(&Type::Void, |it| self.type_of(*it));
        let name = match op {
            Op::Const(value) => literal(*value, result),
            Op::GetGlobal(symbol) => format!("@{symbol}"),
            Op::Alloca { name, align } => {
                let (name, of) = (self.named(name), stored(self.pointee(results[0])));
                let space = ty(result).replacen("ptr ", ", ", 1).replacen("ptr", "", 1);
                self.line(&format!("{name} = alloca {of}, align {align}{space}"));
                name
            }
            Op::Cast(kind) => self.cast(*kind, operands[0], result),
            _ => {
                let text = self.operation(instruction, result);
                if results.is_empty() {
                    return self.line(&text);
                }
                self.temporary(&text)
            }
        };
        if let [only] = results[..] {
            self.names[only.0] = name;
            return;
        }
        let pair = self.result_type(results);
        for (at, value) in results.iter().enumerate() {
            self.names[value.0] = self.temporary(&format!("extractvalue {pair} {name}, {at}"));
        }
    }

    fn result_type(&self, results: &[Value]) -> String {
        let types = commas(results.iter().map(|it| ty(self.type_of(*it))));
        match results.len() {
            0 => "void".into(),
            1 => types,
            _ => format!("{{ {types} }}"),
        }
    }

    /// The last instruction that an operation becomes; any before it are written out.
    fn operation(&mut self, instruction: &Instruction, result: &Type) -> String {
        let Instruction { op, operands, results } = instruction;
        let all = commas(operands.iter().map(|it| self.typed(*it)));
        let first = operands.first().map_or(&Type::Void, |it| self.type_of(*it));
        let align = || self.machine.align(self.type_of(operands[1]));
        let pair = || format!("{}, {}", self.typed(operands[0]), self.names[operands[1].0]);
        match op {
            Op::Load(how) => {
                let (prefix, suffix) = self.access(how, result);
                let load = format!("load {prefix}{}, {all}{suffix}", stored(result));
                if *result == Type::Bool {
                    format!("trunc i8 {} to i1", self.temporary(&load))
                } else {
                    load
                }
            }
            Op::Store(how) => {
                let ((prefix, suffix), mut value) =
                    (self.access(how, first), self.typed(operands[0]));
                if *first == Type::Bool {
                    value = format!("i8 {}", self.temporary(&format!("zext {value} to i8")));
                }
                format!("store {prefix}{value}, {}{suffix}", self.typed(operands[1]))
            }
            Op::Arithmetic(op) => format!("{} {}", arithmetic(*op, first), pair()),
            Op::Compare(op) => format!("{} {}", comparison(*op, first), pair()),
            Op::Minus if first.is_float() => format!("fneg {all}"),
            Op::Minus => {
                format!(
                    "{} {} 0, {}",
                    arithmetic(Arithmetic::Sub, first),
                    ty(first),
                    self.names[operands[0].0]
                )
            }
            Op::Not => format!("xor {all}, {}", if *first == Type::Bool { "true" } else { "-1" }),
            Op::Stride => {
                format!("getelementptr inbounds {}, {all}", stored(self.pointee(operands[0])))
            }
            Op::Distance => {
                let int = ty(result);
                let [left, right] =
                    [0, 1].map(|at| self.cast(Cast::PtrToInt, operands[at], result));
                let bytes = self.temporary(&format!("sub {int} {left}, {right}"));
                format!(
                    "sdiv exact {int} {bytes}, {}",
                    self.machine.size(self.pointee(operands[0]))
                )
            }
            Op::Call(symbol) => {
                let args = operands
                    .iter()
                    .map(|it| format!("{} {}", parameter(self.type_of(*it)), self.names[it.0]));
                let convention = call_convention(self.machine);
                format!("{}call {convention}{} @{symbol}({})", self.tail, ty(result), commas(args))
            }
            Op::Intrinsic(name) => {
                let params = commas(operands.iter().map(|it| ty(self.type_of(*it))));
                let callee = format!("{} @{name}", self.result_type(results));
                self.declarations.insert(format!("declare {callee}({params})\n"));
                format!("{}call {callee}({all})", self.tail)
            }
            Op::Fetch(op, how) => {
                format!(
                    "atomicrmw {} {all}{}, align {}",
                    fetch(*op, result),
                    self.ordered(how),
                    align()
                )
            }
            Op::Exchange(how) => {
                format!("atomicrmw xchg {all}{}, align {}", self.ordered(how), align())
            }
            Op::CompareExchange { success, failure, weak } => {
                let weak = if *weak { "weak " } else { "" };
                format!(
                    "cmpxchg {weak}{all}{} {}, align {}",
                    self.ordered(success),
                    order(*failure),
                    align()
                )
            }
            Op::Fence(how) => format!("fence{}", self.ordered(how)),
            Op::Return if operands.is_empty() => "ret void".into(),
            Op::Return => format!("ret {all}"),
            _ => "unreachable".into(),
        }
    }

    fn cast(&mut self, kind: Cast, value: Value, to: &Type) -> String {
        let from = self.type_of(value);
        let (typed, target) = (self.typed(value), ty(to));
        if ty(from) == target {
            return self.names[value.0].clone();
        }
        let by_sign = |of: &Type, signed, unsigned| if of.is_signed() { signed } else { unsigned };
        let opcode = match kind {
            Cast::IntToBool => return self.temporary(&format!("icmp ne {typed}, 0")),
            Cast::PtrToBool => return self.temporary(&format!("icmp ne {typed}, null")),
            Cast::FloatToBool => {
                return self.temporary(&format!("fcmp une {typed}, zeroinitializer"));
            }
            Cast::Integral if to.bits() < from.bits() => "trunc",
            Cast::Integral | Cast::BoolToInt => by_sign(from, "sext", "zext"),
            Cast::Floating if to.bits() < from.bits() => "fptrunc",
            Cast::Floating => "fpext",
            Cast::IntToFloat | Cast::BoolToFloat => by_sign(from, "sitofp", "uitofp"),
            Cast::FloatToInt => by_sign(to, "fptosi", "fptoui"),
            Cast::IntToPtr => "inttoptr",
            Cast::PtrToInt => "ptrtoint",
            Cast::AddressSpace => "addrspacecast",
            Cast::ArrayToPtrdecay | Cast::Bitcast => "bitcast",
        };
        self.temporary(&format!("{opcode} {typed} to {target}"))
    }

    /// What stands before the operands of a load or store, and what after.
    fn access(&self, how: &Access, of: &Type) -> (String, String) {
        let atomic = if how.atomicity.is_some() { "atomic " } else { "" };
        let volatile = if how.is_volatile { "volatile " } else { "" };
        let ordered = how.atomicity.map(|it| self.ordered(&it)).unwrap_or_default();
        let invariant = if how.is_invariant { ", !invariant.load !{}" } else { "" };
        (
            format!("{atomic}{volatile}"),
            format!("{ordered}, align {}{invariant}", self.machine.align(of)),
        )
    }

    fn ordered(&self, how: &Atomicity) -> String {
        let scope = match (how.scope, self.machine.output.vendor()) {
            (Scope::System, _) => return format!(" {}", order(how.order)),
            (Scope::SingleThread, _) => "singlethread",
            (Scope::Wavefront, Vendor::Spirv) => "subgroup",
            (Scope::Wavefront, Vendor::Amdgpu) => "wavefront",
            (Scope::Wavefront | Scope::Workgroup, Vendor::Nvptx) => "block",
            (Scope::Workgroup, _) | (Scope::Cluster, Vendor::Spirv) => "workgroup",
            (Scope::Cluster, _) => "cluster",
            (Scope::Device, Vendor::Amdgpu) => "agent",
            (Scope::Device, _) => "device",
        };
        format!(" syncscope(\"{scope}\") {}", order(how.order))
    }
}

fn order(order: Order) -> &'static str {
    if order == Order::Relaxed { "monotonic" } else { order.into() }
}

fn arithmetic(op: Arithmetic, of: &Type) -> String {
    let name: &str = op.into();
    match op {
        _ if of.is_float() => format!("f{name}"),
        Arithmetic::Add | Arithmetic::Sub | Arithmetic::Mul if of.is_signed() => {
            format!("{name} nsw")
        }
        Arithmetic::Div | Arithmetic::Rem => {
            format!("{}{name}", if of.is_signed() { 's' } else { 'u' })
        }
        Arithmetic::Shr => format!("{}{name}", if of.is_signed() { 'a' } else { 'l' }),
        _ => name.into(),
    }
}

fn comparison(op: Comparison, of: &Type) -> String {
    let name: &str = op.into();
    match op {
        Comparison::Ne if of.is_float() => "fcmp une".into(),
        _ if of.is_float() => format!("fcmp o{name}"),
        Comparison::Eq | Comparison::Ne => format!("icmp {name}"),
        _ => format!("icmp {}{name}", if of.is_signed() { 's' } else { 'u' }),
    }
}

fn fetch(op: Fetch, of: &Type) -> String {
    let prefix = match op {
        _ if of.is_float() => "f",
        Fetch::Min | Fetch::Max if !of.is_signed() => "u",
        _ => "",
    };
    format!("{prefix}{}", <&str>::from(op))
}
