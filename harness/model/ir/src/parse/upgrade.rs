//! Gives old forms of generic intrinsics, which LLVM still reads, their present signatures.

use crate::{Argument, Call, Constant, Function, Module, Op, Param, ParamAttrs, Type, generic};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
enum Upgrade {
    /// `ctlz` and `cttz` had no flag, and were defined for zero.
    AddFlag,
    /// `memcpy`, `memmove` and `memset` took an alignment as their fourth argument.
    MoveAlignment,
}

const ALIGNMENT: usize = 3;

pub(super) fn upgrade(module: &mut Module) {
    let upgrades: Vec<_> = module.functions.iter_mut().map(declaration).collect();
    correct_suffixes(module);
    if upgrades.iter().all(Option::is_none) {
        return;
    }
    for instruction in module.functions.iter_mut().flat_map(Function::instructions_mut) {
        if let Op::Call(call) = &mut instruction.op
            && let Some(upgrade) = call.function().and_then(|id| upgrades[id.index()])
        {
            call_site(call, upgrade);
        }
    }
}

/// LLVM takes an intrinsic's types from its signature, whatever its name says.
fn correct_suffixes(module: &mut Module) {
    let intrinsics = module.functions.iter().filter(|function| function.is_intrinsic());
    let mut taken: FxHashSet<_> = intrinsics.map(|function| function.name.clone()).collect();
    for function in &mut module.functions {
        let correct = generic::find(&function.name).and_then(|generic| {
            generic::full_name(&format!("llvm.{}", generic.name()), &function.signature())
        });
        if let Some(name) = correct.filter(|name| taken.insert(name.clone())) {
            function.name = name;
        }
    }
}

fn declaration(function: &mut Function) -> Option<Upgrade> {
    match (generic::find(&function.name)?.name(), function.params.len()) {
        ("ctlz" | "cttz", 1) => {
            function.params.push(Param { ty: Type::I1, attrs: ParamAttrs::default() });
            function.add_value(Type::I1);
            Some(Upgrade::AddFlag)
        }
        ("memcpy" | "memmove" | "memset", 5) => {
            function.params.remove(ALIGNMENT);
            function.values.remove(ALIGNMENT);
            Some(Upgrade::MoveAlignment)
        }
        _ => None,
    }
}

fn call_site(call: &mut Call, upgrade: Upgrade) {
    match upgrade {
        Upgrade::AddFlag => {
            call.signature.params.push(Type::I1);
            call.args
                .push(Argument { value: Constant::int(1, 0).into(), attrs: ParamAttrs::default() });
        }
        Upgrade::MoveAlignment if call.args.len().min(call.signature.params.len()) == 5 => {
            call.signature.params.remove(ALIGNMENT);
            let align = call.args.remove(ALIGNMENT).value.as_constant().and_then(Constant::as_u64);
            for (arg, _) in
                call.args.iter_mut().zip(&call.signature.params).filter(|(_, ty)| ty.is_ptr())
            {
                arg.attrs.align = align.filter(|align| align.is_power_of_two());
            }
        }
        // The verifier reports the mismatch.
        Upgrade::MoveAlignment => {}
    }
}
