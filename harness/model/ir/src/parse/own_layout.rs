//! Whether an NVPTX module's `target datalayout` makes a difference to it.
//!
//! Most differ from the back end's only in types that the module never keeps in memory. Such a
//! module gets the back end's layout, and so does not depend on whether a compiler replaces its own.

use crate::{Constant, ConstantExpr, ConstantKind, Layout, Module, Op, Type};

/// Whether `own` gives some type in the module's memory another size, alignment or field offset.
pub(super) fn matters(own: &Layout, module: &Module) -> bool {
    let measures = |layout: &Layout, ty: &Type| (layout.alloc_size(ty), layout.align(ty));
    let differs = |ty: &Type| ty.any(&mut |it| measures(own, it) != measures(&module.layout, it));
    let indexes = |constant: &Constant| {
        let mut found = false;
        constant.visit(&mut |part| {
            if let ConstantKind::Expr(expression) = &part.kind
                && let ConstantExpr::GetElementPtr { element, .. } = &**expression
            {
                found |= differs(element);
            }
        });
        found
    };
    let in_globals =
        module.globals.iter().any(|it| differs(&it.ty) || it.initializer.iter().any(indexes));
    in_globals
        || module.functions.iter().any(|function| {
            let mut passed = function.params.iter().filter_map(|param| {
                param.attrs.byval.as_ref().or(function.is_kernel().then_some(&param.ty))
            });
            passed.any(|ty| !ty.is_ptr() && differs(ty))
                || function.instructions().any(|instruction| {
                    let mut found = match &instruction.op {
                        Op::Alloca { ty, .. } | Op::GetElementPtr { element: ty, .. } => {
                            differs(ty)
                        }
                        Op::Store { value, .. } => differs(function.type_of(value)),
                        Op::Load { .. }
                        | Op::AtomicRmw { .. }
                        | Op::CmpXchg { .. }
                        | Op::VaArg(_) => differs(function.result_type(instruction)),
                        _ => false,
                    };
                    instruction
                        .op
                        .visit_operands(|it| found |= it.as_constant().is_some_and(indexes));
                    found
                })
        })
}
