//! The verifier. What it accepts can be interpreted and lowered without further checks of form.

mod constant;
mod flow;
mod instruction;

pub(crate) use constant::address_type;

use crate::{
    Alias, Constant, ConstantKind, Function, Global, Module, ParamAttrs, ParseError, Symbol, Type,
};
use rustc_hash::FxHashSet;

/// A broken rule, in words.
type Checked<T = ()> = Result<T, String>;

/// Returns an error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use require;

fn at(line: u32) -> impl Fn(String) -> ParseError {
    move |message| ParseError { line: line.max(1), column: 1, message }
}

/// Checks types, the rules of each instruction, and that each value is defined before it is used.
pub fn verify(module: &Module) -> Result<(), ParseError> {
    let mut names = FxHashSet::default();
    let mut claim = |name: &str, line| {
        let fresh = names.insert(name.to_owned());
        fresh.then_some(()).ok_or_else(|| at(line)(format!("`@{name}` is defined twice")))
    };
    for global in &module.globals {
        claim(&global.name, global.line)?;
        check_global(module, global).map_err(at(global.line))?;
    }
    for alias in &module.aliases {
        claim(&alias.name, alias.line)?;
        constant::check(module, &alias.target).map_err(at(alias.line))?;
    }
    for alias in &module.aliases {
        check_alias(module, alias, 0).map_err(at(alias.line))?;
    }
    for function in &module.functions {
        claim(&function.name, function.line)?;
        if function.unsupported.is_none() {
            check_header(function).map_err(at(function.line))?;
            check_body(module, function)?;
        }
    }
    Ok(())
}

fn check_global(module: &Module, global: &Global) -> Checked {
    let Some(initializer) = &global.initializer else { return Ok(()) };
    require!(global.ty.is_sized(), "a global with an initialiser needs a type with a size");
    same_type(&initializer.ty, &global.ty, "the initialiser")?;
    constant::check(module, initializer)
}

fn check_alias(module: &Module, alias: &Alias, depth: u32) -> Checked {
    require!(alias.target.ty.is_ptr(), "an alias must be of a pointer");
    require!(depth < 32, "`@{}` is an alias of itself, or of too long a chain", alias.name);
    let mut symbols = Vec::new();
    alias.target.visit(&mut |Constant { kind, .. }| {
        if let ConstantKind::Symbol(symbol) = kind {
            symbols.push(*symbol);
        }
    });
    match symbols[..] {
        [Symbol::Alias(next)] => check_alias(module, &module[next], depth + 1),
        [_] => Ok(()),
        _ => Err("an alias must name one global or function".into()),
    }
}

fn check_header(function: &Function) -> Checked {
    require!(
        function.blocks.is_empty() || !function.is_intrinsic(),
        "an intrinsic cannot be defined"
    );
    check_attrs(&function.result_attrs, &function.result)?;
    for (index, param) in function.params.iter().enumerate() {
        let value = function.values.get(index).map(|value| &value.ty);
        require!(value == Some(&param.ty), "parameter {index} and its value differ in type");
        require!(
            function.blocks.is_empty() || param.ty.is_sized(),
            "a parameter cannot have type `{}`",
            param.ty
        );
        check_attrs(&param.attrs, &param.ty)?;
    }
    Ok(())
}

fn check_attrs(attrs: &ParamAttrs, ty: &Type) -> Checked {
    for pointee in attrs.byval.iter().chain(&attrs.sret) {
        require!(ty.is_ptr(), "`byval` and `sret` are for pointers, not `{ty}`");
        require!(pointee.is_sized(), "`{pointee}` has no size");
    }
    require!(!(attrs.zeroext && attrs.signext), "a value cannot be both `zeroext` and `signext`");
    require!(
        ty.scalar().is_int() || !(attrs.zeroext || attrs.signext || attrs.range.is_some()),
        "`zeroext`, `signext` and `range` are for integers, not `{ty}`"
    );
    Ok(())
}

fn check_body(module: &Module, function: &Function) -> Result<(), ParseError> {
    flow::check_shape(function)?;
    for instruction in function.instructions() {
        instruction::check(module, function, instruction).map_err(at(instruction.line))?;
    }
    flow::check_definitions(function)
}

fn same_type(found: &Type, expected: &Type, what: &str) -> Checked {
    require!(found == expected, "{what} has type `{found}`, but must have type `{expected}`");
    Ok(())
}
