//! Operations that move lanes, and bitcasts.

use super::{
    builder::{Builder, Doubt, Value},
    floats::without_free_nan,
    instructions::int,
};
use ir::{CastOp, Flags, Op, Type};

fn vector_type(b: &mut Builder<'_, '_>) -> (Type, u32) {
    let ty = b.numeric_type();
    let ty = if ty.lanes().is_some() { ty } else { b.vector_of(ty) };
    let lanes = ty.member_count() as u32;
    (ty, lanes)
}

fn lane_index(b: &mut Builder<'_, '_>, lanes: u32) -> Value {
    match b.choose.one_in(4) {
        true => b.index_below(lanes.into()),
        false => int(&Type::I32, b.choose.below(lanes as usize) as i128),
    }
}

pub(super) fn extract(b: &mut Builder<'_, '_>) {
    let (ty, lanes) = vector_type(b);
    let (vector, index) = (b.variable(&ty), lane_index(b, lanes));
    let op = Op::ExtractElement { vector: vector.operand.clone(), index: index.operand };
    let result = b.emit(ty.scalar().clone(), op, Flags::NONE, &[&vector]);
    b.keep(result);
}

pub(super) fn insert(b: &mut Builder<'_, '_>) {
    let (ty, lanes) = vector_type(b);
    let mut whole = b.operand(&ty);
    for _ in 0..b.choose.pick(&[1, 1, 2, 4]) {
        let (lane, index) = (b.operand(ty.scalar()), lane_index(b, lanes).operand);
        let (vector, element) = (whole.operand.clone(), lane.operand.clone());
        let op = Op::InsertElement { vector, element, index };
        whole = b.emit(ty.clone(), op, Flags::NONE, &[&whole, &lane]);
    }
    b.keep(whole);
}

pub(super) fn shuffle(b: &mut Builder<'_, '_>) {
    let (ty, lanes) = vector_type(b);
    let (x, y, to) = (b.variable(&ty), b.operand(&ty), b.vector_of(ty.scalar().clone()));
    let has_holes = b.choose.one_in(6);
    let mask = (0..to.member_count()).map(|_| {
        let lane = b.choose.below(2 * lanes as usize) as u32;
        (!(has_holes && b.choose.one_in(3))).then_some(lane)
    });
    let op =
        Op::ShuffleVector { mask: mask.collect(), lhs: x.operand.clone(), rhs: y.operand.clone() };
    let result = b.emit(to, op, Flags::NONE, &[&x, &y]);
    b.keep(if has_holes { result.with(Doubt::Loose) } else { result });
}

pub(super) fn reduce(b: &mut Builder<'_, '_>) {
    let (ty, _) = vector_type(b);
    let (lane, vector) = (ty.scalar().clone(), b.variable(&ty));
    let result = if lane.is_int() {
        let names = ["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"];
        let name = format!("vector.reduce.{}", b.choose.pick(&names));
        b.intrinsic(&name, &[&ty], &lane, &[&vector])
    } else {
        let name = b.choose.pick(&["vector.reduce.fadd", "vector.reduce.fmul"]);
        let start = b.operand(&lane);
        b.intrinsic(name, &[&ty], &lane, &[&start, &vector]).at_least(Doubt::Payload)
    };
    b.keep(result);
}

pub(super) fn bitcast(b: &mut Builder<'_, '_>) {
    let from = b.numeric_type();
    let bits = b.kernel.module.layout.bits(&from);
    let lanes = [Type::I8, Type::I16, Type::I32, b.scalar_integer(), b.scalar_float(), Type::F32];
    let mut targets = Vec::from_iter((bits <= 128).then_some(Type::Int(bits as u32)));
    for lane in lanes {
        let each = b.kernel.module.layout.bits(&lane);
        match bits / each {
            _ if !bits.is_multiple_of(each) => {}
            1 => targets.push(lane),
            count @ 2..=16 => targets.push(Type::vector(count as u32, lane)),
            _ => {}
        }
    }
    targets.retain(|to| *to != from);
    if targets.is_empty() {
        return;
    }
    let (to, x) = (b.choose.pick(&targets), b.find(&from, Doubt::Payload));
    let x = without_free_nan(b, x);
    let result = b.cast(CastOp::BitCast, &x, &to);
    b.keep(result);
}
