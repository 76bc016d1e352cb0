//! The `.param` slots of a function, by NVIDIA's "PTX Writer's Guide to Interoperability".
//!
//! An integer of up to 32 bits takes 32, and any other scalar its own size. An aggregate or a
//! native vector takes the size and the alignment that it has in memory. A kernel's integers are
//! not widened. The guide has no `i24`, no `<3 x i8>` and no lone `half`, and compilers differ on
//! them, so the slot of such a type is not judged.

use super::Flaw;
use ir::{FloatKind, Function, Layout, ParamAttrs, Type, space};

/// PTX aligns a parameter to at most this.
const MOST_ALIGN: u64 = 128;
/// NVIDIA's compiler and older LLVMs give a `byval` of a device function at least this.
const BYVAL_ALIGN: u64 = 4;

/// Whether the ABI says how a value of this type lies in memory.
fn has_layout(ty: &Type) -> bool {
    let layout = |part: &Type| match part {
        Type::Int(bits) => [1, 8, 16, 32, 64, 128].contains(bits),
        Type::Float(kind) => *kind != FloatKind::Fp128,
        // A flag of the compiler can make the others short.
        Type::Ptr(space) => [space::GENERIC, space::GLOBAL].contains(space),
        Type::Vector(lanes, element) => match **element {
            Type::Int(1 | 128) => false,
            Type::Int(64) | Type::F64 | Type::Ptr(_) => *lanes == 2,
            _ => matches!(lanes, 2 | 4),
        },
        Type::Array(..) | Type::Struct(_) => part.member_count() > 0,
        Type::Void | Type::Opaque(_) => false,
    };
    !ty.any(&mut |part| !layout(part))
}

fn has_slot(ty: &Type, attrs: &ParamAttrs) -> bool {
    match &attrs.byval {
        Some(contents) => has_layout(contents),
        None => has_layout(ty) && ![Type::F16, Type::BF16].contains(ty),
    }
}

/// Whether the ABI says how all of a function's values are passed.
pub(crate) fn is_covered(function: &Function) -> bool {
    !function.variadic
        && function.params.iter().all(|param| has_slot(&param.ty, &param.attrs))
        && (function.result == Type::Void || has_slot(&function.result, &function.result_attrs))
}

/// The size, and the alignments that are right, with the usual one first.
fn slot(layout: &Layout, is_kernel: bool, ty: &Type, attrs: &ParamAttrs) -> (u64, Vec<u64>) {
    let contents = attrs.byval.as_ref().unwrap_or(ty);
    let (size, natural) = (layout.alloc_size(contents), layout.align(contents));
    let mut aligns = match ty {
        _ if attrs.byval.is_some() => {
            let stated = attrs.align.unwrap_or(natural);
            let usual = stated.max(natural);
            vec![usual, stated, if is_kernel { usual } else { usual.max(BYVAL_ALIGN) }]
        }
        Type::Int(..=32) if !is_kernel => return (4, vec![4]),
        Type::Int(..=64) | Type::Float(_) | Type::Ptr(_) => return (size, vec![natural]),
        _ => vec![natural],
    };
    if let Some(stated) = attrs.stack_align {
        aligns = vec![stated, stated.max(aligns[0])];
    }
    (size, aligns.into_iter().map(|align| align.min(MOST_ALIGN)).collect())
}

/// The size and alignment of a variable or a parameter. An array of no stated size has none.
pub(crate) fn extent(variable: &ptx::Variable) -> (Option<u64>, u64) {
    let element = u64::from(variable.ty.bits().div_ceil(8) * variable.vector);
    let size = variable.dimensions.iter().try_fold(element, |size, len| size.checked_mul((*len)?));
    (size, variable.align.map_or(element, u64::from))
}

/// A compiler may use the module's layout or NVPTX's, so a slot that fits either is right.
pub(super) fn flaws(
    layouts: [&Layout; 2],
    function: &Function,
    signature: &ptx::Signature,
) -> Vec<(Flaw, String)> {
    let misfit = |ty: &Type, attrs: &ParamAttrs, variable: &ptx::Variable| {
        let (Some(size), align) = extent(variable) else { return None };
        let slots = has_slot(ty, attrs)
            .then(|| layouts.map(|layout| slot(layout, function.is_kernel(), ty, attrs)))?;
        let fits = slots.iter().any(|(own, aligns)| *own == size && aligns.contains(&align));
        let ((own, aligns), ty) = (&slots[0], attrs.byval.as_ref().unwrap_or(ty));
        (!fits).then(|| {
            format!(
                "{size} bytes aligned to {align}, and `{ty}` takes {own} aligned to {}",
                aligns[0]
            )
        })
    };
    let mut flaws = Vec::new();
    let (given, wanted) = (signature.parameters.len(), function.params.len());
    if given == wanted + usize::from(function.variadic) {
        let pairs = function.params.iter().zip(&signature.parameters).enumerate();
        flaws.extend(pairs.filter_map(|(index, (param, variable))| {
            let misfit = misfit(&param.ty, &param.attrs, variable)?;
            Some((Flaw::Parameters, format!("gives parameter {index} {misfit}")))
        }));
    } else if is_covered(function) {
        flaws.push((Flaw::Parameters, format!("has {given} parameters, and the IR has {wanted}")));
    }
    let (result, attrs) = (&function.result, &function.result_attrs);
    let of_result = match &signature.results[..] {
        [variable] if *result != Type::Void => {
            misfit(result, attrs, variable).map(|misfit| format!("gives its result {misfit}"))
        }
        [] if !has_slot(result, attrs) => None,
        all => Some(format!("has {} results, and the IR returns `{result}`", all.len())),
    };
    flaws.extend(of_result.map(|detail| (Flaw::Result, detail)));
    flaws
}
