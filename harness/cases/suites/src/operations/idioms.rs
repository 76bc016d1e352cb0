//! Short sequences that a back end turns into one instruction, or must not.

use super::{
    Recipes,
    elementwise::Elementwise,
    floats::FLUSH_FLOATS,
    integers::is_defined,
    types::{FLOATS, width},
};
use ir::{BinaryOp, Type};

/// Steps are separated by `;`, and the last one's result is stored. In a step, `A`, `B` and `C` are
/// the operands, `$n` is the result of step n, `T` is the type and `W` the integer twice as wide.
/// `K` is a number below `T`'s width, `L` the width less `K`, `P` two to the `K`, and `M` one less.
/// Where a step has choices in `{…|…}`, each is tried; all lists of one idiom go in step.
struct Idiom {
    name: &'static str,
    arity: usize,
    /// `T`, `W` or a plain type.
    result: &'static str,
    steps: &'static str,
}

const fn idiom(
    name: &'static str,
    arity: usize,
    result: &'static str,
    steps: &'static str,
) -> Idiom {
    Idiom { name, arity, result, steps }
}

const INTEGER: &[Idiom] = &[
    idiom("shl-ext", 1, "W", "shl {nsw|nuw|nsw|nuw} T A, K; {sext|zext|zext|sext} T $0 to W"),
    idiom("ext-shl", 1, "W", "{sext|zext} T A to W; shl W $0, K"),
    idiom("mul-ext", 2, "W", "mul {nsw|nuw|nsw|nuw} T A, B; {sext|zext|zext|sext} T $0 to W"),
    idiom("mul-constant-ext", 1, "W", "mul {nsw|nuw} T A, P; {sext|zext} T $0 to W"),
    idiom("ext-mul", 2, "W", "{sext|zext|sext} T A to W; {sext|zext|zext} T B to W; mul W $0, $1"),
    idiom("ext-mul-constant", 1, "W", "{sext|zext|sext|zext} T A to W; mul W $0, {P|P|-P|-P}"),
    idiom(
        "mul-high",
        2,
        "T",
        "{sext|zext} T A to W; {sext|zext} T B to W; mul W $0, $1; lshr W $2, K; lshr W $3, L; trunc W $4 to T",
    ),
    idiom("mul-add", 3, "T", "mul T A, B; {add|sub} T C, $0"),
    idiom(
        "mul-select",
        3,
        "T",
        "icmp slt T C, 0; select i1 $0, T {1|0}, T B; mul T A, $1; add T $2, C",
    ),
    idiom("shr-and", 1, "T", "{lshr|ashr|lshr|ashr} T A, {K|K|L|L}; and T $0, M"),
    idiom("shr-and-past-the-top", 1, "T", "{lshr|ashr} T A, K; and T $0, 255"),
    idiom("and-shr", 1, "T", "and T A, {-P|-P|M|M}; {lshr|ashr|lshr|ashr} T $0, {K|K|3|3}"),
    idiom("shl-shr", 1, "T", "shl T A, {K|K|2|2}; {lshr|ashr|lshr|ashr} T $0, K"),
    idiom("insert-field", 2, "T", "and T A, M; shl T B, K; or T $0, $1"),
    idiom("rotate", 2, "T", "shl T A, K; lshr T {A|B|A|B}, L; {or|or|add|xor} T $0, $1"),
    idiom("shift-masked", 2, "T", "and T B, 7; {shl|lshr|ashr} T A, $0"),
    idiom("select-extreme", 2, "T", "icmp {slt|ult|sge|ugt} T A, B; select i1 $0, T A, T B"),
    idiom(
        "clamp",
        1,
        "T",
        "icmp sgt T A, {0|-P}; select i1 $0, T A, T {0|-P}; icmp slt T $1, M; select i1 $2, T $1, T M",
    ),
    idiom(
        "absolute-difference",
        3,
        "T",
        "icmp {sgt|ugt} T A, B; sub T A, B; sub T B, A; select i1 $0, T $1, T $2; add T $3, C",
    ),
    idiom("add-carry", 3, "T", "add T A, B; icmp ult T $0, A; {zext|sext} i1 $1 to T; add T $2, C"),
    idiom(
        "compare-comparisons",
        2,
        "T",
        "icmp sgt T A, 3; icmp sgt T B, 3; icmp {slt|sle|sgt|sge|ult|uge|eq|ne} i1 $0, $1; select i1 $2, T 77, T 33",
    ),
    idiom(
        "combine-comparisons",
        2,
        "T",
        "icmp {eq|ne|slt|ult|eq} T A, 0; icmp ne T B, 0; {and|or|xor|add|mul} i1 $0, $1; sext i1 $2 to T",
    ),
    idiom("compare-to-float", 2, "float", "icmp slt T A, B; {sitofp|uitofp} i1 $0 to float"),
    idiom(
        "byte-to-float",
        1,
        "float",
        "lshr T A, K; trunc T $0 to i7; {sitofp|uitofp} i7 $1 to float",
    ),
    idiom("trunc-select", 3, "T", "trunc T A to i1; select i1 $0, T B, T C"),
];

/// The first two are a product and a sum.
const FLOAT: &[Idiom] = &[
    idiom("fmul-fadd", 3, "T", "fmul T A, B; {fadd|fsub} T $0, C"),
    idiom(
        "fmul-fadd-contract",
        3,
        "T",
        "fmul contract T A, B; {fadd|fsub|fsub} contract T {$0, C|$0, C|C, $0}",
    ),
    idiom("fmul-fneg-fadd", 3, "T", "fmul T A, B; fneg T $0; {fadd|fsub} T C, $1"),
    idiom("fdiv-estimate", 2, "T", "fdiv {afn|arcp} T A, B"),
    idiom("fadd-fadd", 3, "T", "{fadd|fmul} T A, B; {fadd|fmul} T $0, C"),
    idiom("fneg-arithmetic", 2, "T", "fneg T A; {fadd|fsub|fmul|fdiv} T $0, B"),
    idiom("reciprocal", 1, "T", "fdiv T {1.0|-1.0}, A"),
    idiom("select-extreme", 2, "T", "fcmp {olt|ogt|ule|uge} T A, B; select i1 $0, T A, T B"),
    idiom("select-positive", 1, "T", "fcmp {ogt|ugt|oge} T A, 0.0; select i1 $0, T A, T 0.0"),
    idiom(
        "saturate",
        1,
        "T",
        "fcmp olt T A, 0.0; select i1 $0, T 0.0, T A; fcmp ogt T $1, 1.0; select i1 $2, T 1.0, T $1",
    ),
    idiom(
        "compare-to-integer",
        2,
        "i32",
        "fcmp {olt|une|ord} T A, B; {zext|sext|sext} i1 $0 to i32",
    ),
    idiom("compare-to-float", 2, "T", "fcmp oge T A, B; {uitofp|sitofp} i1 $0 to T"),
    idiom("to-bool-select", 1, "i32", "{fptoui|fptosi} T A to i1; select i1 $0, i32 77, i32 33"),
    idiom("through-integer", 1, "T", "{fptosi|fptoui} T A to i32; {sitofp|uitofp} i32 $0 to T"),
];

const DIVISION: [(BinaryOp, Idiom); 2] = [
    (BinaryOp::SDiv, idiom("sdiv-srem", 2, "T", "sdiv T A, B; srem T A, B; xor T $0, $1")),
    (BinaryOp::UDiv, idiom("udiv-urem", 2, "T", "udiv T A, B; urem T A, B; xor T $0, $1")),
];

const TWO_ROUNDINGS: [(Type, Idiom); 4] = [
    (
        Type::F64,
        idiom("fptrunc-fptrunc", 1, "half", "fptrunc T A to float; fptrunc float $0 to half"),
    ),
    (
        Type::F32,
        idiom("fptrunc-fpext", 1, "T", "fptrunc T A to {half|bfloat}; fpext {half|bfloat} $0 to T"),
    ),
    (
        Type::I64,
        idiom(
            "to-float-fptrunc",
            1,
            "float",
            "{sitofp|uitofp} T A to double; fptrunc double $0 to float",
        ),
    ),
    (
        Type::F32,
        idiom(
            "widened-fadd",
            2,
            "T",
            "fpext T A to double; fpext T B to double; fadd double $0, $1; fptrunc double $2 to T",
        ),
    ),
];

pub(super) fn add(suite: &mut Recipes) {
    let id = |idiom: &Idiom, ty: &Type| format!("{}/{}", idiom.name, ty.mangled());
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64] {
        INTEGER.iter().for_each(|idiom| case(idiom, &ty).add_to(suite, id(idiom, &ty)));
        for (op, idiom) in &DIVISION {
            let defined = is_defined(*op, &ty);
            case(idiom, &ty).defined_if(move |x| defined(x[0], x[1])).add_to(suite, id(idiom, &ty));
        }
    }
    for ty in FLOATS {
        FLOAT.iter().for_each(|idiom| case(idiom, &ty).add_to(suite, id(idiom, &ty)));
    }
    // Packed and flushing arithmetic have patterns of their own, which may lack a rounding.
    for idiom in &FLOAT[..2] {
        for ty in [Type::F16, Type::BF16, Type::F32].map(|lane| Type::vector(2, lane)) {
            case(idiom, &ty).add_to(suite, id(idiom, &ty));
        }
        let flushing = case(idiom, &Type::F32).with_attributes(FLUSH_FLOATS);
        flushing.add_to(suite, format!("{}/ftz", id(idiom, &Type::F32)));
    }
    TWO_ROUNDINGS.iter().for_each(|(ty, idiom)| case(idiom, ty).add_to(suite, id(idiom, ty)));
}

fn case(idiom: &Idiom, ty: &Type) -> Elementwise {
    let Idiom { arity, result, steps, .. } = *idiom;
    let (operand, bits) = (ty.clone(), width(ty));
    let result = match result {
        "T" => ty.clone(),
        "W" => Type::Int(2 * bits),
        name => name.parse().map_or(Type::I32, Type::Float),
    };
    let case = Elementwise::new(ty, arity, move |draft, operands| {
        let choices = steps
            .split('{')
            .nth(1)
            .map_or(1, |list| list.split('}').next().unwrap_or(list).split('|').count());
        let uses_amount = steps.contains(['K', 'P', 'M']);
        let amounts = [1, bits / 2, bits - 2, bits - 1];
        for (choice, amount) in (0..choices).flat_map(|choice| {
            amounts.iter().take(if uses_amount { 4 } else { 1 }).map(move |k| (choice, *k))
        }) {
            // Instances that shared a step would lose its flags, and the single use that a fold needs.
            let operands: Vec<_> =
                operands.iter().map(|name| draft.launder(&operand, name)).collect();
            let mut values: Vec<String> = Vec::new();
            for step in choose(steps, choice).split("; ") {
                let text = fill(step, &operand, amount, &operands, &values);
                values.push(draft.kernel().value(text));
            }
            values.last().into_iter().for_each(|last| draft.kernel().output(&result, last));
        }
    });
    case.sampled()
}

/// Keeps one choice of each `{…|…}`.
fn choose(steps: &str, choice: usize) -> String {
    let parts = steps.split(['{', '}']).enumerate();
    parts
        .filter_map(
            |(index, part)| if index % 2 == 0 { Some(part) } else { part.split('|').nth(choice) },
        )
        .collect()
}

fn fill(step: &str, ty: &Type, amount: u32, operands: &[String], values: &[String]) -> String {
    let mut text = String::new();
    let mut letters = step.chars();
    while let Some(letter) = letters.next() {
        text += &match letter {
            'A'..='C' => operands[letter as usize - 'A' as usize].clone(),
            '$' => letters
                .next()
                .map(|digit| values[digit as usize - '0' as usize].clone())
                .unwrap_or_default(),
            'T' => ty.to_string(),
            'W' => Type::Int(2 * width(ty)).to_string(),
            'K' => amount.to_string(),
            'L' => (width(ty) - amount).to_string(),
            'P' => (1u128 << amount).to_string(),
            'M' => ((1u128 << amount) - 1).to_string(),
            other => other.into(),
        };
    }
    text
}
