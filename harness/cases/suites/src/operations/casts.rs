//! Every cast, by pair of types.

use super::{
    Recipes,
    elementwise::Elementwise,
    floats::FLUSH_FLOATS,
    types::{self, FLOATS, INTEGER_WIDTHS, width},
};
use ir::{CastOp, Layout, Type};

pub(super) fn add(suite: &mut Recipes) {
    let scalars: Vec<_> = INTEGER_WIDTHS.map(Type::Int).into_iter().chain(FLOATS).collect();
    let pairs =
        [1, 8, 16, 32, 64].map(Type::Int).into_iter().chain(FLOATS).map(|ty| Type::vector(2, ty));
    let quads = [Type::I1, Type::I8, Type::I32, Type::F16, Type::F32].map(|ty| Type::vector(4, ty));
    for family in [scalars, pairs.collect(), quads.into()] {
        for (from, to) in family.iter().flat_map(|from| family.iter().map(move |to| (from, to))) {
            add_conversions(suite, from, to);
        }
    }
    let layout = Layout::default();
    let values: Vec<_> = types::data().into_iter().filter(|ty| !ty.is_aggregate()).collect();
    for (from, to) in values.iter().flat_map(|from| values.iter().map(move |to| (from, to))) {
        if from != to && layout.bits(from) == layout.bits(to) {
            cast(CastOp::BitCast, "", from, to).add_to(suite, id("bitcast", from, to));
        }
    }
    for (from, to) in [(Type::I32, Type::I8), (Type::I64, Type::I32), (Type::I16, Type::I1)] {
        for flag in [" nuw", " nsw"] {
            let name = format!("{}/{}", id("trunc", &from, &to), flag.trim());
            cast(CastOp::Trunc, flag, &from, &to).sampled().add_to(suite, name);
        }
        cast(CastOp::ZExt, " nneg", &to, &from).add_to(suite, id("zext", &to, &from) + "/nneg");
        let unsigned = cast(CastOp::UiToFp, " nneg", &from, &Type::F32).sampled();
        unsigned.add_to(suite, id("uitofp", &from, &Type::F32) + "/nneg");
    }
    for ty in INTEGER_WIDTHS.map(Type::Int) {
        let (name, operand) = (format!("inttoptr/{ty}-ptr"), ty.clone());
        let round_trip = Elementwise::new(&ty, 1, move |draft, x| {
            let pointer = draft.kernel().value(format!("inttoptr {operand} {} to ptr", x[0]));
            for to in [Type::I8, Type::I32, Type::I64, Type::I128] {
                draft.result(&to, format!("ptrtoint ptr {pointer} to {to}"));
            }
        });
        round_trip.add_to(suite, name);
    }
}

fn id(op: &str, from: &Type, to: &Type) -> String {
    format!("{op}/{}-{}", from.mangled(), to.mangled())
}

fn cast(op: CastOp, flag: &str, from: &Type, to: &Type) -> Elementwise {
    let (start, result) = (format!("{op}{flag} {from}"), to.clone());
    Elementwise::instruction(from, 1, to.clone(), move |x| format!("{start} {} to {result}", x[0]))
}

fn add_conversions(suite: &mut Recipes, from: &Type, to: &Type) {
    use {CastOp::*, std::cmp::Ordering::*};
    let operations: &[CastOp] =
        match (from.scalar().is_float(), to.scalar().is_float(), width(from).cmp(&width(to))) {
            (false, false, Greater) => &[Trunc],
            (false, false, Less) => &[ZExt, SExt],
            (true, true, Greater) => &[FpTrunc],
            (true, true, Less) => &[FpExt],
            (true, false, _) => &[FpToSi, FpToUi],
            (false, true, _) => &[SiToFp, UiToFp],
            (_, _, Equal) => &[],
        };
    for &op in operations {
        let name = id(&op.to_string(), from, to);
        let touches_float = [from, to].iter().any(|ty| *ty.scalar() == Type::F32);
        if touches_float && matches!(op, FpTrunc | FpExt) {
            cast(op, "", from, to)
                .with_attributes(FLUSH_FLOATS)
                .add_to(suite, format!("{name}/ftz"));
        }
        cast(op, "", from, to).add_to(suite, name);
        if matches!(op, FpToSi | FpToUi)
            && from.lanes().is_none_or(|lanes| lanes == 2 && width(to) == 16)
        {
            let intrinsic = format!("{op}.sat.{}.{}", to.mangled(), from.mangled());
            let case = Elementwise::intrinsic(from, 1, to.clone(), intrinsic, &[]);
            case.add_to(suite, id(&format!("{op}.sat"), from, to));
        }
    }
}
