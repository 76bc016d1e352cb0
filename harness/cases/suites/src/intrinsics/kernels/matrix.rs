//! `ldmatrix`, `stmatrix`, and dense `mma` on inputs whose sums are exact.

use super::{operand_types, words};
use crate::intrinsics::{
    builder::{I32, Kernel, ROW, Value, WARP},
    edges::{self, Format},
};
use catalog::intrinsics::{Call, Spelling, Type};
use launch::Random;

/// The lanes name the rows in a scrambled order.
pub(super) fn load_or_store(k: &mut Kernel, call: &Call) {
    k.launch(1, WARP);
    let types = operand_types(call);
    let (rows, old) = (k.shared("rows", ROW), k.random_input(ROW));
    let own = k.element(ROW, &rows, &k.tid());
    k.store(&old, &own);
    k.synchronize();
    let index = k.input(I32, |lane, _| ((lane * 13 + 5) % WARP) as u128);
    let row = k.element(ROW, &rows, &index);
    let mut args = vec![k.cast(&row, types[0])];
    args.extend(types[1..].iter().map(|&ty| k.random_input(ty)));
    k.call_and_output(call, &args);
    if words(call)[0] == "stmatrix" {
        k.synchronize();
        let new = k.load(ROW, &own);
        k.output(&new);
    }
}

/// The manual leaves the order and the rounding of the additions open. With small integers every
/// partial sum is exact even in `f16`, so there is one right result.
pub(super) fn multiply(k: &mut Kernel, call: &Call) {
    k.launch(1, WARP);
    let Spelling::Instruction(opcode) = call.spelling() else { return };
    let formats: Vec<Format> = opcode.split('.').filter_map(Format::named).collect();
    let (types, results) = (operand_types(call), call.types().0);
    let args: Vec<Value> = if let [_, a, b, _] = formats[..] {
        let tf32 = Format::named("tf32");
        // With both in `i32` registers, only the 8-bit formats can differ between A and B.
        let a_len = (types.len() - results.len()) * 2 / 3;
        let register = |(position, &ty): (usize, &Type)| {
            let packed = if position < a_len { a } else { b };
            let format = match Format::of(ty.scalar) {
                None if Some(packed) == tf32 => Format::named("f32").unwrap_or(packed),
                own => own.unwrap_or(packed),
            };
            k.input(ty, |_, random| {
                edges::pack(ty.bits(), format.bits(), |_| {
                    format.integer(random.below(7) as i32 - 3)
                })
            })
        };
        types.iter().enumerate().map(register).collect()
    } else {
        let first_of_c = types.len() - results.len();
        let register = |(position, &ty): (usize, &Type)| {
            k.input(
                ty,
                |_, random| if position < first_of_c { random.u128() } else { accumulator(random) },
            )
        };
        types.iter().enumerate().map(register).collect()
    };
    k.call_and_output(call, &args);
}

/// Half of them are close enough to a limit for the sum to wrap or saturate.
fn accumulator(random: &mut Random) -> u128 {
    let near = random.below(64) as u128;
    [(1 << 31) - 1 - near, (1 << 31) + near, near, random.u128()][random.below(4)]
}
