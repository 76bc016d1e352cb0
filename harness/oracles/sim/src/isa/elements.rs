//! Atomics on vectors and packed pairs, which are atomic only element by element (9.7.13.5).
//!
//! Each element becomes an access of its own, so other threads get between them.

use super::types::Type;
use crate::{
    alu::Alu,
    code::{Access, Effect, Op, Reg, Regs},
    decode::Builder,
};
use std::sync::Arc;

/// Emits an atomic whose operands are of this type.
pub(super) fn emit_atomic(b: &mut Builder<'_, '_>, mut access: Access, ty: Type) {
    let element = ty.width / 8;
    let update = match std::mem::replace(&mut access.effect, Effect::Load) {
        Effect::Update(update) if access.size > element => Arc::new(update),
        effect => return b.emit(Op::Access(Box::new(Access { effect, ..access }))),
    };
    let (half, mut olds) = (b.word(16), Regs::new());
    for index in 0..access.size / element {
        let mut operand = access.operands[(index / ty.count) as usize];
        if index % ty.count == 1 {
            operand = b.compute(Alu::ShiftRightUnsigned, &[operand, half]);
        }
        let old: Option<Reg> = (!access.results.is_empty()).then(|| b.scratch(ty.width));
        olds.extend(old);
        let update = update.clone();
        b.emit(Op::Access(Box::new(Access {
            effect: Effect::Update(Box::new(move |old, x, is_global| update(old, x, is_global))),
            element,
            skipped: index * element,
            results: old.into_iter().collect(),
            operands: [operand].into_iter().collect(),
            ..access
        })));
    }
    for (&result, olds) in access.results.iter().zip(olds.chunks(ty.count as usize)) {
        if let &[low, high] = olds {
            b.op(Alu::ShiftLeft, high, &[high, half]);
            b.op(Alu::Or, result, &[low, high]);
        } else {
            b.copy(result, olds[0], ty.width);
        }
    }
}
