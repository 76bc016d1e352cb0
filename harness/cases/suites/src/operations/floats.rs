//! Floating-point arithmetic, comparisons and intrinsics.

use super::{
    Recipes,
    edges::Operand,
    elementwise::Elementwise,
    types::{self, constant, spell},
};
use inputs::edge_values;
use ir::{BinaryOp, FloatPredicate, Type};
use strum::VariantArray;

/// As `clang -fgpu-flush-denormals-to-zero` writes it.
pub(super) const FLUSH_FLOATS: &str = " \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\"";

const ONE_OPERAND: [&str; 10] = [
    "fabs",
    "sqrt",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "nearbyint",
    "round",
    "roundeven",
    "canonicalize",
];
const TWO_OPERANDS: [&str; 7] =
    ["copysign", "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"];
/// How many of a type's edge values are tried as constants.
const CONSTANTS: usize = 12;
/// Masks for `is.fpclass` that between them tell all ten classes apart.
const CLASS_CODE: [u32; 4] = [0x155, 0x266, 0x078, 0x380];
/// Each class alone, and the unions that have instructions of their own.
const CLASSES: [u32; 16] =
    [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 0x3, 0x204, 0x1f8, 0x60, 0x90, 0x108];

pub(super) fn add(suite: &mut Recipes) {
    for ty in types::floats() {
        let suffix = ty.mangled();
        for (op, case) in arithmetic(&ty).into_iter().chain(inspection(&ty)) {
            case.add_to(suite, format!("{op}/{suffix}"));
        }
        // The attribute is about `float` alone, but a back end may let it leak into narrower types.
        if ty != Type::F64 && ty.lanes() != Some(3) {
            for (op, case) in arithmetic(&ty) {
                case.with_attributes(FLUSH_FLOATS).add_to(suite, format!("{op}/{suffix}/ftz"));
            }
        }
        for op in operations() {
            with_constants(op, &ty).add_to(suite, format!("{op}/{suffix}/constant"));
        }
        classification(&ty, &CLASSES).sampled().add_to(suite, format!("is.fpclass/{suffix}/each"));
        comparisons(&ty, " nnan").sampled().add_to(suite, format!("fcmp/{suffix}/nnan"));
    }
    for (ty, op) in types::FLOATS.iter().flat_map(|ty| operations().map(move |op| (ty, op))) {
        binary(op, " nnan ninf nsz", ty)
            .sampled()
            .add_to(suite, format!("{op}/{}/finite", ty.mangled()));
    }
    let ty = &Type::F128;
    let negation = Elementwise::instruction(ty, 1, Type::F128, |x| format!("fneg fp128 {}", x[0]));
    negation.add_to(suite, "fneg/f128".into());
    call(ty, "fabs", 1).add_to(suite, "fabs/f128".into());
    call(ty, "copysign", 2).add_to(suite, "copysign/f128".into());
}

fn operations() -> impl Iterator<Item = BinaryOp> {
    BinaryOp::VARIANTS.iter().copied().filter(|op| op.is_float())
}

fn call(ty: &Type, op: &str, arity: usize) -> Elementwise {
    Elementwise::intrinsic(ty, arity, ty.clone(), format!("{op}.{}", ty.mangled()), &[])
}

fn binary(op: BinaryOp, flags: &str, ty: &Type) -> Elementwise {
    let start = format!("{op}{flags} {ty}");
    Elementwise::instruction(ty, 2, ty.clone(), move |x| format!("{start} {}, {}", x[0], x[1]))
}

/// The operations that a denormal mode bears on.
fn arithmetic(ty: &Type) -> Vec<(String, Elementwise)> {
    let start = format!("fneg {ty}");
    let mut cases = vec![
        (
            "fneg".into(),
            Elementwise::instruction(ty, 1, ty.clone(), move |x| format!("{start} {}", x[0])),
        ),
        ("fcmp".into(), comparisons(ty, "")),
    ];
    cases.extend(operations().map(|op| (op.to_string(), binary(op, "", ty))));
    for (arity, names) in [(1, &ONE_OPERAND[..]), (2, &TWO_OPERANDS), (3, &["fma", "fmuladd"])] {
        cases.extend(names.iter().map(|op| (op.to_string(), call(ty, op, arity))));
    }
    cases
}

/// The operations between a float and an integer that are not casts.
fn inspection(ty: &Type) -> Vec<(String, Elementwise)> {
    let (suffix, exponent) = (ty.mangled(), ty.with_scalar(Type::I32));
    let with_exponent = |op| format!("{op}.{suffix}.{}", exponent.mangled());
    let parts = Type::structure(vec![ty.clone(), exponent.clone()], false);
    let mut cases = vec![
        ("is.fpclass".into(), classification(ty, &CLASS_CODE)),
        ("frexp".into(), Elementwise::intrinsic(ty, 1, parts, with_exponent("frexp"), &[])),
    ];
    let (operand, power, name) = (ty.clone(), exponent.clone(), with_exponent("ldexp"));
    let scaling = Elementwise::new(ty, 2, move |draft, x| {
        let value = draft.intrinsic(&operand, &name, &[(&operand, &x[0]), (&power, &x[1])]);
        draft.kernel().output(&operand, &value);
    });
    let special = vec![-2100, -1074, -1022, -277, -149, -126, -40, -24, -14, 40, 277, 1023, 2100];
    cases.push(("ldexp".into(), scaling.with_last(Operand { scalar: Type::I32, special })));
    if ty.lanes().is_none() {
        for (op, result) in [
            ("lround", Type::I32),
            ("llround", Type::I64),
            ("lrint", Type::I32),
            ("llrint", Type::I64),
        ] {
            let name = format!("{op}.{result}.{suffix}");
            cases.push((op.into(), Elementwise::intrinsic(ty, 1, result, name, &[])));
        }
    }
    cases
}

fn classification(ty: &Type, masks: &'static [u32]) -> Elementwise {
    let (operand, result) = (ty.clone(), ty.with_scalar(Type::I1));
    Elementwise::new(ty, 1, move |draft, x| {
        for mask in masks {
            let name = format!("is.fpclass.{}", operand.mangled());
            let value = draft.intrinsic(
                &result,
                &name,
                &[(&operand, &x[0]), (&Type::I32, &mask.to_string())],
            );
            draft.kernel().output(&result, &value);
        }
    })
}

fn comparisons(ty: &Type, flags: &'static str) -> Elementwise {
    let (operand, result) = (ty.clone(), ty.with_scalar(Type::I1));
    Elementwise::new(ty, 2, move |draft, x| {
        for predicate in FloatPredicate::VARIANTS {
            draft.result(&result, format!("fcmp{flags} {predicate} {operand} {}, {}", x[0], x[1]));
        }
    })
}

fn with_constants(op: BinaryOp, ty: &Type) -> Elementwise {
    let operand = ty.clone();
    let case = Elementwise::new(ty, 1, move |draft, x| {
        let (ty, a) = (&operand, &x[0]);
        for value in edge_values(ty.scalar()).into_iter().take(CONSTANTS) {
            let value = spell(&constant(ty, &mut |_| value.clone()));
            draft.result(ty, format!("{op} {ty} {a}, {value}"));
            if !matches!(op, BinaryOp::FAdd | BinaryOp::FMul) {
                draft.result(ty, format!("{op} {ty} {value}, {a}"));
            }
        }
    });
    case.sampled()
}
