//! The printer. What it prints parses back to the same tree, line numbers aside.

use crate::{
    Constant, Function, Initializer, Instruction, Item, Module, Operand, Signature, Statement,
    Type, Variable,
};
use std::fmt::{Display, Formatter, Result};

struct Commas<'a, T>(&'a [T]);

impl<T: Display> Display for Commas<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

/// Prints a value between two strings, if there is one.
fn optional(
    f: &mut Formatter<'_>,
    before: &str,
    value: Option<impl Display>,
    after: &str,
) -> Result {
    value.map_or(Ok(()), |value| write!(f, "{before}{value}{after}"))
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, ".version {}.{}", self.version.0, self.version.1)?;
        writeln!(f, ".target {}", Commas(&self.target))?;
        optional(f, ".address_size ", self.address_size, "\n")?;
        self.items.iter().try_for_each(|item| match item {
            Item::Variable(variable) => writeln!(f, "{variable};"),
            Item::Function(function) => write!(f, "\n{function}"),
            Item::Alias { name, aliasee } => writeln!(f, ".alias {name}, {aliasee};"),
            Item::Remark(text) => writeln!(f, "{text}"),
        })
    }
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        optional(f, ".", self.linkage, " ")?;
        write!(f, ".{} ", self.space)?;
        optional(f, "", self.attribute.as_ref(), " ")?;
        optional(f, ".align ", self.align, " ")?;
        optional(f, ".v", (self.vector > 1).then_some(self.vector), " ")?;
        match (&self.pointer, self.ty) {
            (Some(pointer), Type::TexRef | Type::SamplerRef | Type::SurfRef) => {
                write!(f, ".u64 {pointer} .{} ", self.ty)?;
            }
            (Some(pointer), ty) => write!(f, ".{ty} {pointer} ")?,
            (None, ty) => write!(f, ".{ty} ")?,
        }
        f.write_str(&self.name)?;
        optional(f, "<", self.count, ">")?;
        for size in &self.dimensions {
            f.write_str("[")?;
            optional(f, "", *size, "")?;
            f.write_str("]")?;
        }
        optional(f, " = ", self.initializer.as_ref(), "")
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::F32(bits) => write!(f, "0f{bits:08X}"),
            Self::F64(bits) => write!(f, "0d{bits:016X}"),
        }
    }
}

impl Display for Initializer {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Constant(constant) => constant.fmt(f),
            Self::Address { name, generic, offset } => {
                if *generic { write!(f, "generic({name})") } else { f.write_str(name) }?;
                optional(f, "+", (*offset != 0).then_some(offset), "")
            }
            Self::Masked(mask, value) => write!(f, "{mask:#X}({value})"),
            Self::Field(name, value) => write!(f, "{name} = {value}"),
            Self::List(values) => write!(f, "{{{}}}", Commas(values)),
        }
    }
}

fn signature(f: &mut Formatter<'_>, name: &str, signature: &Signature) -> Result {
    let Signature { results, parameters, tunings } = signature;
    optional(f, "(", (!results.is_empty()).then_some(Commas(results)), ") ")?;
    write!(f, "{name}({})", Commas(parameters))?;
    tunings.iter().try_for_each(|tuning| {
        write!(f, " .{}", tuning.name)?;
        optional(f, " ", (!tuning.values.is_empty()).then_some(Commas(&tuning.values)), "")
    })
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        optional(f, ".", self.linkage, " ")?;
        f.write_str(if self.is_kernel { ".entry " } else { ".func " })?;
        optional(f, "", self.attribute.as_ref(), " ")?;
        signature(f, &self.name, &self.signature)?;
        match &self.body {
            Some(body) => writeln!(f).and_then(|()| block(f, body, "")),
            None => writeln!(f, ";"),
        }
    }
}

fn block(f: &mut Formatter<'_>, statements: &[Statement], outer: &str) -> Result {
    let indent = format!("{outer}\t");
    writeln!(f, "{outer}{{")?;
    statements.iter().try_for_each(|statement| match statement {
        Statement::Instruction(instruction) => writeln!(f, "{indent}{instruction};"),
        Statement::Label(label) => writeln!(f, "{label}:"),
        Statement::Variable(variable) => writeln!(f, "{indent}{variable};"),
        Statement::Block(inner) => block(f, inner, &indent),
        Statement::CallPrototype(label, prototype) => {
            write!(f, "{indent}{label}: .callprototype ")?;
            signature(f, "_", prototype)?;
            writeln!(f, ";")
        }
        Statement::CallTargets(label, names) => {
            writeln!(f, "{indent}{label}: .calltargets {};", Commas(names))
        }
        Statement::BranchTargets(label, names) => {
            writeln!(f, "{indent}{label}: .branchtargets {};", Commas(names))
        }
        Statement::Remark(text) => writeln!(f, "{indent}{text}"),
    })?;
    writeln!(f, "{outer}}}")
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(guard) = &self.guard {
            write!(f, "@{}{} ", if guard.negated { "!" } else { "" }, guard.predicate)?;
        }
        f.write_str(&self.opcode)?;
        optional(f, " ", (!self.operands.is_empty()).then_some(Commas(&self.operands)), "")
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Constant(constant) => constant.fmt(f),
            Self::Offset(name, offset) => write!(f, "{name}+{offset}"),
            Self::Element(name, index) => write!(f, "{name}[{index}]"),
            Self::Not(name) => write!(f, "!{name}"),
            Self::Negated(name) => write!(f, "-{name}"),
            Self::Pair(pair) => write!(f, "{}|{}", pair[0], pair[1]),
            Self::Address(parts) => write!(f, "[{}]", Commas(parts)),
            Self::Unified(address) => write!(f, "{address}.unified"),
            Self::Vector(parts) => write!(f, "{{{}}}", Commas(parts)),
            Self::List(parts) => write!(f, "({})", Commas(parts)),
        }
    }
}
