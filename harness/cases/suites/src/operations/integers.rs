//! Integer arithmetic, comparisons and intrinsics.

use super::{
    Recipes,
    edges::{Operand, equals, integer},
    elementwise::Elementwise,
    types::{self, name, splat, width},
};
use ir::{BinaryOp, IntPredicate, Type};
use strum::VariantArray;

const TWO_OPERANDS: [&str; 10] = [
    "smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "sshl.sat",
    "ushl.sat",
];
const WITH_OVERFLOW: [&str; 6] = ["sadd", "uadd", "ssub", "usub", "smul", "umul"];
const NEVER_POISON: &[(Type, &str)] = &[(Type::I1, "false")];
const POISON_AT_THE_EDGE: &[(Type, &str)] = &[(Type::I1, "true")];

pub(super) fn add(suite: &mut Recipes) {
    let operations = || BinaryOp::VARIANTS.iter().copied().filter(|op| !op.is_float());
    for ty in types::integers() {
        for op in operations() {
            binary(op, "", &ty).add_to(suite, format!("{op}/{}", name(&ty)));
        }
        comparisons(&ty, "", None).add_to(suite, format!("icmp/{}", name(&ty)));
        add_intrinsics(suite, &ty);
    }
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64] {
        for (op, flag) in operations().flat_map(|op| flags(op).iter().map(move |flag| (op, flag))) {
            binary(op, flag, &ty).sampled().add_to(suite, format!("{op}/{}/{flag}", name(&ty)));
        }
        comparisons(&ty, " samesign", None)
            .sampled()
            .add_to(suite, format!("icmp/{}/samesign", name(&ty)));
    }
    let packed = [Type::vector(4, Type::I8), Type::vector(2, Type::I16)];
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128].into_iter().chain(packed) {
        let id = |op: &dyn std::fmt::Display| format!("{op}/{}/constant", name(&ty));
        operations().for_each(|op| with_constants(op, &ty).add_to(suite, id(&op)));
        comparisons(&ty, "", Some(constants(&ty))).sampled().add_to(suite, id(&"icmp"));
        ["fshl", "fshr"]
            .into_iter()
            .for_each(|op| funnel_by_constants(op, &ty).add_to(suite, id(&op)));
    }
}

fn flags(op: BinaryOp) -> &'static [&'static str] {
    use BinaryOp::*;
    match op {
        Add | Sub | Mul | Shl => &["nuw", "nsw"],
        UDiv | SDiv | LShr | AShr => &["exact"],
        Or => &["disjoint"],
        _ => &[],
    }
}

fn is_shift(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr)
}

/// Whether an operation is defined on two scalars of type `ty`.
pub(super) fn is_defined(op: BinaryOp, ty: &Type) -> impl Fn(&[u8], &[u8]) -> bool + use<> {
    let minus_one = integer(ty, -1);
    let mut least = integer(ty, 0);
    least[(width(ty) as usize - 1) / 8] = 1 << ((width(ty) - 1) % 8);
    move |a, b| match op {
        BinaryOp::UDiv | BinaryOp::URem => !equals(b, &[]),
        BinaryOp::SDiv | BinaryOp::SRem => {
            !(equals(b, &[]) || equals(a, &least) && equals(b, &minus_one))
        }
        _ => true,
    }
}

fn binary(op: BinaryOp, flag: &str, ty: &Type) -> Elementwise {
    let (start, defined) = (format!("{op} {flag} {ty}").replace("  ", " "), is_defined(op, ty));
    let case =
        Elementwise::instruction(ty, 2, ty.clone(), move |x| format!("{start} {}, {}", x[0], x[1]));
    let case = if is_shift(op) { case.with_last(Operand::amount(ty)) } else { case };
    case.defined_if(move |x| defined(x[0], x[1]))
}

/// Constants that a compiler treats in ways of their own. None is 0.
fn constants(ty: &Type) -> Vec<i128> {
    let top = 1i128 << (width(ty) - 1);
    vec![
        1,
        -1,
        2,
        3,
        7,
        -8,
        10,
        1 << (width(ty) / 2),
        (1 << (width(ty) / 2)) - 1,
        top,
        top.wrapping_sub(1),
        top >> 1 | 1,
    ]
}

fn amounts(ty: &Type) -> Vec<i128> {
    let width = i128::from(width(ty));
    vec![0, 1, 3, width / 2 - 1, width / 2, width / 2 + 1, width - 1]
}

/// Each constant on the right, and on the left where the operation is defined whatever is on the right.
fn with_constants(op: BinaryOp, ty: &Type) -> Elementwise {
    let (operand, defined) = (ty.clone(), is_defined(op, ty));
    let (zero, minus_one) = (integer(ty, 0), integer(ty, -1));
    let case = Elementwise::new(ty, 1, move |draft, x| {
        let (ty, a) = (&operand, &x[0]);
        for value in if is_shift(op) { amounts(ty) } else { constants(ty) } {
            draft.result(ty, format!("{op} {ty} {a}, {}", splat(ty, value)));
        }
        for value in [1, 100, -3] {
            draft.result(ty, format!("{op} {ty} {}, {a}", splat(ty, value)));
        }
    });
    let case = if is_shift(op) { case.with_last(Operand::amount(ty)) } else { case };
    case.sampled().defined_if(move |x| defined(&zero, x[0]) && defined(x[0], &minus_one))
}

/// Every predicate, between two operands or else with each of `constants`.
fn comparisons(ty: &Type, flag: &'static str, constants: Option<Vec<i128>>) -> Elementwise {
    let (operand, result) = (ty.clone(), ty.with_scalar(Type::I1));
    let near = constants
        .iter()
        .flatten()
        .flat_map(|value| [-1, 0, 1].map(|step| value.wrapping_add(step)));
    let last = Operand { scalar: ty.scalar().clone(), special: near.collect() };
    let case = Elementwise::new(ty, if constants.is_some() { 1 } else { 2 }, move |draft, x| {
        for (index, predicate) in IntPredicate::VARIANTS.iter().enumerate() {
            let some = constants.iter().flatten().skip(index % 3).step_by(3);
            for rhs in some.map(|&value| splat(&operand, value)).chain(x.get(1).cloned()) {
                draft.result(&result, format!("icmp{flag} {predicate} {operand} {}, {rhs}", x[0]));
            }
        }
    });
    case.with_last(last)
}

fn funnel_by_constants(op: &'static str, ty: &Type) -> Elementwise {
    let operand = ty.clone();
    let case = Elementwise::new(ty, 2, move |draft, x| {
        let (ty, width) = (&operand, i128::from(width(&operand)));
        for (amount, low) in amounts(ty)
            .into_iter()
            .chain([width, width + 5])
            .flat_map(|amount| x.iter().map(move |low| (amount, low)))
        {
            let value = draft.intrinsic(
                ty,
                &format!("{op}.{}", ty.mangled()),
                &[(ty, &x[0]), (ty, low), (ty, &splat(ty, amount))],
            );
            draft.kernel().output(ty, &value);
        }
    });
    case.sampled()
}

fn add_intrinsics(suite: &mut Recipes, ty: &Type) {
    let suffix = ty.mangled();
    let call = |op: &str, arity, constants| {
        Elementwise::intrinsic(ty, arity, ty.clone(), format!("{op}.{suffix}"), constants)
    };
    let id = |op: &str| format!("{op}/{suffix}");
    let swaps = width(ty).is_multiple_of(16).then_some("bswap");
    for op in ["ctpop", "bitreverse"].into_iter().chain(swaps) {
        call(op, 1, &[]).add_to(suite, id(op));
    }
    for op in ["ctlz", "cttz", "abs"] {
        call(op, 1, NEVER_POISON).add_to(suite, id(op));
        if matches!(ty, Type::Int(8 | 16 | 32 | 64)) {
            call(op, 1, POISON_AT_THE_EDGE).sampled().add_to(suite, id(op) + "/poison");
        }
    }
    for op in TWO_OPERANDS {
        let case = call(op, 2, &[]);
        if op.contains("shl") { case.with_last(Operand::amount(ty)) } else { case }
            .add_to(suite, id(op));
    }
    for op in WITH_OVERFLOW.map(|op| format!("{op}.with.overflow")) {
        let result = Type::structure(vec![ty.clone(), ty.with_scalar(Type::I1)], false);
        Elementwise::intrinsic(ty, 2, result, format!("{op}.{suffix}"), &[]).add_to(suite, id(&op));
    }
    for op in ["scmp", "ucmp"] {
        let result = ty.with_scalar(Type::I8);
        let full = format!("{op}.{}.{suffix}", result.mangled());
        Elementwise::intrinsic(ty, 2, result, full, &[]).sampled().add_to(suite, id(op));
    }
    for op in ["fshl", "fshr"] {
        call(op, 3, &[]).with_last(Operand::amount(ty)).sampled().add_to(suite, id(op));
        let (operand, full) = (ty.clone(), format!("{op}.{suffix}"));
        let rotation = Elementwise::new(ty, 2, move |draft, x| {
            let ty = &operand;
            let value = draft.intrinsic(ty, &full, &[(ty, &x[0]), (ty, &x[0]), (ty, &x[1])]);
            draft.kernel().output(ty, &value);
        });
        rotation.with_last(Operand::amount(ty)).sampled().add_to(suite, id(op) + "/rotate");
    }
}
