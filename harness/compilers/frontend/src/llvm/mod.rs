//! CIR to LLVM IR text: the module, its types and its constants.

mod body;

use crate::{
    cir::{Contents, Function, Global, Linkage, Module, commas},
    constant::{self, Constant},
    machine::Machine,
    types::Type,
};
use catalog::builtins::{Scalar, Vendor};
use std::collections::BTreeSet;

pub(crate) fn print(module: &Module, machine: &Machine<'_>) -> String {
    let (layout, triple) = (machine.data_layout(), machine.triple());
    let mut sections =
        vec![format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n")];
    sections.push(module.globals.iter().map(global).collect());
    let mut declarations = BTreeSet::new();
    for function in &module.functions {
        if function.blocks.is_empty() {
            let params = commas(function.params.iter().map(parameter));
            declarations.insert(format!("declare {}({params})\n", head(function, machine)));
        } else {
            sections.push(body::define(function, machine, &mut declarations));
        }
    }
    sections.push(declarations.into_iter().collect());
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

/// The calling convention, the result and the symbol.
fn head(function: &Function, machine: &Machine<'_>) -> String {
    let convention = match function.is_kernel {
        true => format!("{} ", machine.kernel_convention()),
        false => call_convention(machine).into(),
    };
    format!("{convention}{} @{}", ty(&function.result), function.symbol)
}

fn call_convention(machine: &Machine<'_>) -> &'static str {
    if machine.output.vendor() == Vendor::Spirv { "spir_func " } else { "" }
}

fn parameter(of: &Type) -> String {
    let extension = match of {
        _ if !of.is_integer() || of.bits() >= 32 => "",
        _ if of.is_signed() => " signext",
        _ => " zeroext",
    };
    format!("{} noundef{extension}", ty(of))
}

fn ty(of: &Type) -> String {
    match of {
        Type::Void => "void".into(),
        Type::Bool | Type::Int { .. } => format!("i{}", of.bits()),
        Type::Float(Scalar::Half | Scalar::Float16) => "half".into(),
        Type::Float(Scalar::BFloat) => "bfloat".into(),
        Type::Float(name) => name.c_name().into(),
        Type::Pointer(to) => format!("ptr{}", address_space(to.space())),
        Type::Array(element, len) => format!("[{len} x {}]", stored(element)),
        Type::Vector(element, len) => format!("<{len} x {}>", ty(element)),
    }
}

/// A type as memory holds it: there a `bool` is a byte.
fn stored(of: &Type) -> String {
    if *of == Type::Bool { "i8".into() } else { ty(of) }
}

fn address_space(space: u32) -> String {
    if space == 0 { String::new() } else { format!(" addrspace({space})") }
}

fn literal(value: Constant, of: &Type) -> String {
    match (value, of) {
        (Constant::Undefined, _) => "undef".into(),
        (_, Type::Pointer(_)) => "null".into(),
        (Constant::Int(number), Type::Bool) => (number != 0).to_string(),
        (Constant::Int(number), _) => constant::wrap(number, of.bits(), true).to_string(),
        (Constant::Float(number), Type::Float(name)) if name.bytes() == 2 => {
            let format = if *name == Scalar::BFloat { 'R' } else { 'H' };
            format!("0x{format}{:04X}", constant::float_bits(number, *name))
        }
        (Constant::Float(number), _) => constant::short_decimal(number)
            .unwrap_or_else(|| format!("0x{:016X}", number.to_bits())),
    }
}

fn contents(scalars: &[Constant], of: &Type) -> String {
    let value = match (of.elements(), scalars) {
        (_, []) => "zeroinitializer".into(),
        (None, [scalar, ..]) if *of == Type::Bool => literal(*scalar, &Type::INT),
        (None, [scalar, ..]) => literal(*scalar, of),
        (Some((element, len)), _) => {
            let parts =
                scalars.chunks(element.leaves().1 as usize).chain(std::iter::repeat(&[][..]));
            let parts = commas(parts.take(len as usize).map(|part| contents(part, element)));
            if matches!(of, Type::Array(..)) { format!("[{parts}]") } else { format!("<{parts}>") }
        }
    };
    format!("{} {value}", stored(of))
}

fn global(global: &Global) -> String {
    let of = &global.ty.ty;
    let linkage = if global.linkage == Linkage::External { "dso_local" } else { "internal" };
    let (linkage, value) = match &global.contents {
        Contents::Elsewhere => ("external", stored(of)),
        Contents::Undefined => (linkage, format!("{} undef", stored(of))),
        Contents::Scalars(scalars) => (linkage, contents(scalars, of)),
    };
    let kind = if global.ty.is_const { "constant" } else { "global" };
    let space = address_space(global.ty.space());
    format!("@{} = {linkage}{space} {kind} {value}, align {}\n", global.symbol, global.align)
}
