//! Selects, branches, switches and loops. Threads take different paths through them.

use super::{
    builder::{Builder, Doubt, Value},
    instructions::{int, width},
};
use ir::{BinaryOp, BlockId, Constant, Flags, IntPredicate, Op, Type};
use strum::VariantArray;

pub(super) fn select(b: &mut Builder<'_, '_>) {
    let ty = if b.choose.one_in(8) { b.storable_type() } else { b.numeric_type() };
    let test = if b.choose.one_in(3) { Type::I1 } else { ty.with_scalar(Type::I1) };
    let (test, yes, no) = (b.variable(&test), b.operand(&ty), b.operand(&ty));
    let result = b.select(&test, &yes, &no);
    b.keep_members(result);
}

pub(super) fn condition(b: &mut Builder<'_, '_>) -> Value {
    if b.choose.one_in(3) {
        return b.exact(&Type::I1);
    }
    let (ty, predicate) = (b.scalar_integer(), b.choose.pick(IntPredicate::VARIANTS));
    let x = b.exact(&ty);
    let y = if b.choose.one_in(2) { b.exact(&ty) } else { b.choose.constant(&ty).into() };
    b.icmp(predicate, &x, &y)
}

/// A few steps one level deeper, and a value of type `ty` from their end.
fn nested(b: &mut Builder<'_, '_>, ty: &Type) -> Value {
    let steps = b.choose.below(3);
    b.depth += 1;
    let value = b.region(steps, |b| b.operand(ty));
    b.depth -= 1;
    value
}

/// Fills each arm, and joins their values.
fn join(b: &mut Builder<'_, '_>, arms: &[BlockId]) {
    let ty = if b.choose.one_in(8) { b.storable_type() } else { b.numeric_type() };
    let mut ends = Vec::new();
    for &arm in arms {
        b.frame.block = arm;
        ends.push((nested(b, &ty), b.frame.block));
    }
    let after = b.frame.function.add_block();
    for (_, end) in &ends {
        b.frame.block = *end;
        b.effect(Op::Br(after));
    }
    b.frame.block = after;
    let phi = Op::Phi(ends.iter().map(|(value, end)| (value.operand.clone(), *end)).collect());
    let result = b.emit(ty, phi, Flags::NONE, &Vec::from_iter(ends.iter().map(|end| &end.0)));
    b.keep_members(result);
}

pub(super) fn branch(b: &mut Builder<'_, '_>) {
    let condition = condition(b).operand;
    let [if_true, if_false] = [(); 2].map(|()| b.frame.function.add_block());
    b.effect(Op::CondBr { condition, if_true, if_false });
    join(b, &[if_true, if_false]);
}

pub(super) fn switch(b: &mut Builder<'_, '_>) {
    let ty = b.scalar_integer();
    let (mut value, is_dense) = (b.exact(&ty), b.choose.one_in(2));
    if is_dense {
        value = b.with_constant(BinaryOp::And, &value, 7);
    }
    let arms = Vec::from_iter((0..2 + b.choose.below(3)).map(|_| b.frame.function.add_block()));
    let mut cases: Vec<(Constant, BlockId)> = Vec::new();
    for position in 0..arms.len() + b.choose.below(4) {
        let label = match is_dense {
            true => Constant::int(width(&ty), position as i128),
            false => b.choose.constant(&ty),
        };
        if cases.iter().all(|(other, _)| *other != label) {
            cases.push((label, arms[(position + 1) % arms.len()]));
        }
    }
    b.effect(Op::Switch { value: value.operand, default: arms[0], cases });
    join(b, &arms);
}

/// At most four rounds, with a value that each round passes to the next.
pub(super) fn counted_loop(b: &mut Builder<'_, '_>) {
    let ty = b.numeric_type();
    let (first, last_round) = (b.operand(&ty), b.index_below(4));
    let (before, head) = (b.frame.block, b.frame.function.add_block());
    b.effect(Op::Br(head));
    b.frame.block = head;
    let round =
        b.emit(Type::I32, Op::Phi(vec![(int(&Type::I32, 0).operand, before)]), Flags::NONE, &[]);
    let carried = b.emit(ty.clone(), Op::Phi(vec![(first.operand, before)]), Flags::NONE, &[]);
    // What later rounds will bring is not known yet.
    let carried = carried.with(Doubt::Loose);
    b.keep(round.clone());
    b.keep(carried.clone());
    let term = nested(b, &ty);
    let op = match ty.scalar().is_int() {
        true => b.choose.pick(&[BinaryOp::Add, BinaryOp::Xor, BinaryOp::Mul, BinaryOp::Sub]),
        false => b.choose.pick(&[BinaryOp::FAdd, BinaryOp::FMul]),
    };
    let next = b.binary(op, &carried, &term);
    let next_round = b.with_constant(BinaryOp::Add, &round, 1);
    let mut goes_on = b.icmp(IntPredicate::Ult, &round, &last_round);
    if b.choose.one_in(3) {
        let stays = condition(b);
        goes_on = b.binary(BinaryOp::And, &goes_on, &stays);
    }
    let (latch, after) = (b.frame.block, b.frame.function.add_block());
    b.effect(Op::CondBr { condition: goes_on.operand, if_true: head, if_false: after });
    for (phi, value) in b.frame.function[head].instructions.iter_mut().zip([&next_round, &next]) {
        if let Op::Phi(incoming) = &mut phi.op {
            incoming.push((value.operand.clone(), latch));
        }
    }
    b.frame.block = after;
    b.keep(next);
}
