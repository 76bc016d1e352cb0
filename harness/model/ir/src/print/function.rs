//! Functions and their instructions as text.

use super::{
    attributes::bound,
    linkage,
    value::{Name, Quoted, joined, parameters},
};
use crate::{
    Atomic, BlockId, Call, Callee, Constant, FloatKind, Function, Instruction, Linkage, Metadata,
    Module, Op, Operand, Scope, Type,
};
use rustc_hash::FxHashSet;
use std::fmt::{self, Display, Formatter};

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    values: Vec<String>,
    blocks: Vec<String>,
}

/// `loops` counts the metadata nodes that loops have used.
pub(super) fn print(
    f: &mut Formatter<'_>,
    module: &Module,
    function: &Function,
    loops: &mut u32,
) -> fmt::Result {
    let printer = Printer::new(module, function);
    printer.header(f)?;
    if function.blocks.is_empty() {
        return writeln!(f);
    }
    writeln!(f, " {{")?;
    for (block, name) in function.blocks.iter().zip(&printer.blocks) {
        writeln!(f, "{name}:")?;
        for instruction in &block.instructions {
            f.write_str("  ")?;
            if let Some(result) = instruction.result {
                write!(f, "%{} = ", printer.values[result.index()])?;
            }
            printer.operation(f, instruction)?;
            for metadata in &instruction.metadata {
                attachment(f, metadata, function.result_type(instruction), loops)?;
            }
            writeln!(f)?;
        }
    }
    writeln!(f, "}}")
}

fn attachment(
    f: &mut Formatter<'_>,
    metadata: &Metadata,
    ty: &Type,
    loops: &mut u32,
) -> fmt::Result {
    match metadata {
        Metadata::Range(ranges) => {
            let bounds = ranges.iter().flat_map(|range| [&range.start, &range.end]);
            let typed = bounds.map(|value| format!("{} {}", ty.scalar(), bound(ty, value)));
            write!(f, ", !range !{{{}}}", joined(typed))
        }
        Metadata::NonNull => f.write_str(", !nonnull !{}"),
        Metadata::NoUndef => f.write_str(", !noundef !{}"),
        Metadata::Align(align) => write!(f, ", !align !{{i64 {align}}}"),
        Metadata::InvariantLoad => f.write_str(", !invariant.load !{}"),
        Metadata::NonTemporal => f.write_str(", !nontemporal !{i32 1}"),
        Metadata::FpMath(bits) => {
            write!(f, ", !fpmath !{{float {}}}", FloatKind::Float.literal((*bits).into()))
        }
        Metadata::NoUnroll => {
            *loops += 1;
            write!(f, ", !llvm.loop !{}", *loops - 1)
        }
    }
}

/// `word` if `set`, and otherwise nothing.
fn when(set: bool, word: &str) -> &str {
    if set { word } else { "" }
}

fn atomic(atomic: Option<Atomic>) -> impl Display {
    fmt::from_fn(move |f| match atomic {
        None => Ok(()),
        Some(Atomic { ordering, scope: Scope::System }) => write!(f, " {ordering}"),
        Some(Atomic { ordering, scope }) => write!(f, " syncscope(\"{scope}\") {ordering}"),
    })
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, function: &'a Function) -> Self {
        let mut taken = FxHashSet::default();
        let mut unique = |name: &Option<String>, prefix: char, index: usize| {
            let usable =
                name.clone().filter(|name| !name.bytes().all(|byte| byte.is_ascii_digit()));
            let mut name = usable.unwrap_or_else(|| format!("{prefix}{index}"));
            while !taken.insert(name.clone()) {
                name = format!("{name}.{index}");
            }
            Name(&name).to_string()
        };
        let values = function
            .values
            .iter()
            .enumerate()
            .map(|(i, value)| unique(&value.name, 'v', i))
            .collect();
        let blocks = function
            .blocks
            .iter()
            .enumerate()
            .map(|(i, block)| unique(&block.name, 'b', i))
            .collect();
        Self { module, function, values, blocks }
    }

    fn header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Function { name, convention, result, result_attrs, .. } = self.function;
        let defined = !self.function.blocks.is_empty();
        f.write_str(if defined { "\ndefine" } else { "declare" })?;
        if defined || self.function.linkage == Linkage::ExternWeak {
            f.write_str(format!(" {}", linkage(self.function.linkage)).trim_end())?;
        }
        let params = self.function.params.iter().zip(&self.values).map(|(param, name)| {
            let name = if defined { format!(" %{name}") } else { String::new() };
            format!("{}{}{name}", param.ty, param.attrs.show(&param.ty))
        });
        let params = parameters(params, self.function.variadic);
        write!(f, "{convention}{} {result} @{}({params})", result_attrs.show(result), Name(name))?;
        self.function.attrs.print(f)
    }

    fn bare(&self, operand: &'a Operand) -> impl Display {
        fmt::from_fn(move |f| match operand {
            Operand::Value(id) => write!(f, "%{}", self.values[id.index()]),
            Operand::Constant(constant) => self.module.show(constant).fmt(f),
        })
    }

    fn typed(&self, operand: &'a Operand) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "{} {}", self.function.type_of(operand), self.bare(operand))
        })
    }

    fn label(&self, block: &BlockId) -> String {
        format!("label %{}", self.blocks[block.index()])
    }

    fn operation(&self, f: &mut Formatter<'_>, instruction: &'a Instruction) -> fmt::Result {
        let (flags, ty) = (instruction.flags, self.function.result_type(instruction));
        let mut operands = Vec::new();
        instruction.op.visit_operands(|operand| operands.push(operand));
        let all = joined(operands.iter().map(|operand| self.typed(operand)));
        let pair = |lhs, rhs| format!("{}, {}", self.typed(lhs), self.bare(rhs));
        match &instruction.op {
            Op::Binary { op, lhs, rhs } => write!(f, "{op}{flags} {}", pair(lhs, rhs)),
            Op::ICmp { predicate, lhs, rhs } => {
                write!(f, "icmp{flags} {predicate} {}", pair(lhs, rhs))
            }
            Op::FCmp { predicate, lhs, rhs } => {
                write!(f, "fcmp{flags} {predicate} {}", pair(lhs, rhs))
            }
            Op::FNeg(_) => write!(f, "fneg{flags} {all}"),
            Op::Cast { op, .. } => write!(f, "{op}{flags} {all} to {ty}"),
            Op::Select { .. } => write!(f, "select{flags} {all}"),
            Op::Freeze(_) => write!(f, "freeze {all}"),
            Op::Phi(incoming) => {
                let edges = incoming.iter().map(|(value, from)| {
                    format!("[ {}, %{} ]", self.bare(value), self.blocks[from.index()])
                });
                write!(f, "phi{flags} {ty} {}", joined(edges))
            }
            Op::ExtractElement { .. } => write!(f, "extractelement {all}"),
            Op::InsertElement { .. } => write!(f, "insertelement {all}"),
            Op::ShuffleVector { mask, .. } => {
                let lane = |lane: &Option<u32>| {
                    lane.map_or("i32 poison".into(), |lane| format!("i32 {lane}"))
                };
                write!(
                    f,
                    "shufflevector {all}, <{} x i32> <{}>",
                    mask.len(),
                    joined(mask.iter().map(lane))
                )
            }
            Op::ExtractValue { indices, .. } => {
                write!(f, "extractvalue {all}, {}", joined(indices))
            }
            Op::InsertValue { indices, .. } => write!(f, "insertvalue {all}, {}", joined(indices)),
            Op::Alloca { ty: contents, count, align } => {
                write!(f, "alloca {contents}")?;
                if count.as_constant() != Some(&Constant::int(32, 1)) {
                    write!(f, ", {all}")?;
                }
                write!(f, ", align {align}")?;
                match ty {
                    Type::Ptr(space @ 1..) => write!(f, ", addrspace({space})"),
                    _ => Ok(()),
                }
            }
            Op::GetElementPtr { element, .. } => write!(f, "getelementptr{flags} {element}, {all}"),
            Op::Load { align, volatile, atomic: order, .. } => {
                let (kind, volatile) =
                    (when(order.is_some(), " atomic"), when(*volatile, " volatile"));
                write!(f, "load{kind}{volatile} {ty}, {all}{}, align {align}", atomic(*order))
            }
            Op::Store { align, volatile, atomic: order, .. } => {
                let (kind, volatile) =
                    (when(order.is_some(), " atomic"), when(*volatile, " volatile"));
                write!(f, "store{kind}{volatile} {all}{}, align {align}", atomic(*order))
            }
            Op::AtomicRmw { op, align, volatile, atomic: order, .. } => {
                let volatile = when(*volatile, " volatile");
                write!(f, "atomicrmw{volatile} {op} {all}{}, align {align}", atomic(Some(*order)))
            }
            Op::CmpXchg { align, volatile, weak, atomic: order, failure, .. } => {
                let (weak, volatile) = (when(*weak, " weak"), when(*volatile, " volatile"));
                write!(
                    f,
                    "cmpxchg{weak}{volatile} {all}{} {failure}, align {align}",
                    atomic(Some(*order))
                )
            }
            Op::Fence(order) => write!(f, "fence{}", atomic(Some(*order))),
            Op::Call(call) => {
                call.tail.iter().try_for_each(|tail| write!(f, "{tail} "))?;
                write!(f, "call{flags}")?;
                self.call(f, call)
            }
            Op::VaArg(_) => write!(f, "va_arg {all}, {ty}"),
            Op::Ret(None) => f.write_str("ret void"),
            Op::Ret(Some(_)) => write!(f, "ret {all}"),
            Op::Br(target) => write!(f, "br {}", self.label(target)),
            Op::CondBr { if_true, if_false, .. } => {
                write!(f, "br {all}, {}, {}", self.label(if_true), self.label(if_false))
            }
            Op::Switch { default, cases, .. } => {
                writeln!(f, "switch {all}, {} [", self.label(default))?;
                for (value, target) in cases {
                    writeln!(f, "    {}, {}", self.module.show_typed(value), self.label(target))?;
                }
                f.write_str("  ]")
            }
            Op::Unreachable => f.write_str("unreachable"),
        }
    }

    fn call(&self, f: &mut Formatter<'_>, call: &'a Call) -> fmt::Result {
        let Call { signature, convention, .. } = call;
        write!(f, "{convention}{} ", call.result_attrs.show(&signature.result))?;
        if let Callee::Pointer(callee) = &call.callee
            && let Type::Ptr(space @ 1..) = self.function.type_of(callee)
        {
            write!(f, "addrspace({space}) ")?;
        }
        if signature.variadic { signature.fmt(f) } else { signature.result.fmt(f) }?;
        match &call.callee {
            Callee::Pointer(callee) => write!(f, " {}", self.bare(callee))?,
            Callee::Asm(asm) => {
                let [template, constraints] =
                    [&asm.template, &asm.constraints].map(|text| Quoted(text.as_bytes()));
                write!(
                    f,
                    " asm{} {template}, {constraints}",
                    when(asm.side_effects, " sideeffect")
                )?;
            }
        }
        let args = call.args.iter().map(|arg| {
            let ty = self.function.type_of(&arg.value);
            format!("{ty}{} {}", arg.attrs.show(ty), self.bare(&arg.value))
        });
        write!(f, "({})", joined(args))?;
        call.attrs.print(f)?;
        if call.bundles.is_empty() {
            return Ok(());
        }
        let bundles = call.bundles.iter().map(|bundle| {
            let operands = joined(bundle.operands.iter().map(|operand| self.typed(operand)));
            format!("{}({operands})", Quoted(bundle.tag.as_bytes()))
        });
        write!(f, " [ {} ]", joined(bundles))
    }
}
