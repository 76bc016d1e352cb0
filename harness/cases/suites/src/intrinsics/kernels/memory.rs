//! Atomics, uniform loads, address tests and cache control.

use super::{operand_types, words};
use crate::intrinsics::{
    builder::{GENERIC, I32, I64, Kernel, ROW, SHARED, Value, WARP, pointer},
    edges::{self, EDGES, Format},
};
use catalog::intrinsics::Call;

/// A thread for each pair of edge values has an element to itself; the rest contend in fours.
pub(super) fn atomic(k: &mut Kernel, call: &Call) {
    const ALONE: usize = EDGES * EDGES;
    k.launch(1, 6 * WARP);
    let types = operand_types(call);
    let (space, ty) = (types[0], types[1]);
    let operand = |k: &mut Kernel, edge: fn(usize) -> usize| {
        k.input(ty, |thread, random| match Format::of(ty.scalar) {
            // Whether `atom.add.f32` flushes subnormals depends on the state space.
            Some(format) => format.in_binade(random.below(4) as i32, random).into(),
            None if thread < ALONE => edges::integer_edge(ty.bits(), edge(thread)).into(),
            None => random.u128(),
        })
    };
    let array = if space == SHARED { k.shared("cells", ty) } else { k.output_column(ty) };
    let (own, old) = (k.element(ty, &array, &k.tid()), operand(k, |thread| thread));
    k.store(&old, &own);
    k.synchronize();
    let index = k.input(
        I32,
        |thread, _| if thread < ALONE { thread } else { (thread & !3).max(ALONE) } as u128,
    );
    let cell = k.element(ty, &array, &index);
    let mut args = vec![k.cast(&cell, space), operand(k, |thread| thread / EDGES)];
    args.extend(types.get(2).map(|_| k.random_input(ty)));
    k.call_and_output(call, &args);
    if space == SHARED {
        k.synchronize();
        let new = k.load(ty, &own);
        k.output(&new);
    }
}

/// All the threads of a warp load from one address, as `ldu` demands.
pub(super) fn uniform_load(k: &mut Kernel, call: &Call) {
    k.launch(1, 4 * WARP);
    let (ty, space) = (call.overloads[0], call.overloads[1]);
    let (array, warp) =
        (k.input_column(ty, |_, random| random.u128()), k.binary("lshr", &k.tid(), 5));
    let element = k.element(ty, &array, &warp);
    let args = [k.cast(&element, space), Value::new(I32, ty.bits() / 8)];
    k.call_and_output(call, &args);
}

fn local_variable(k: &mut Kernel) -> Value {
    k.define(GENERIC, "alloca i32, align 4")
}

/// The space is picked at run time, so that no compiler can fold the test.
pub(super) fn space_test(k: &mut Kernel, call: &Call) {
    k.launch(1, WARP);
    let mut address = local_variable(k);
    let constant = Value::new(pointer(4), format_args!("@{}_constant", k.symbol));
    k.declare(format!("{} = internal addrspace(4) constant i32 7, align 4", constant.name));
    let others = [k.input_column(I32, |_, _| 0), k.shared("words", I32), constant];
    let choice = k.input(I32, |thread, _| (thread % 4) as u128);
    for (index, other) in others.iter().enumerate() {
        let (is_chosen, other) = (k.binary("icmp eq", &choice, index), k.cast(other, GENERIC));
        address = k.define(GENERIC, format_args!("select {is_chosen}, {other}, {address}"));
    }
    k.call_and_output(call, &[address]);
}

/// Each thread maps its element to a random block of the cluster, and loads it or asks its rank.
pub(super) fn cluster_address(k: &mut Kernel, call: &Call) {
    const BLOCKS: usize = 4;
    k.launch(BLOCKS, WARP);
    let (array, value) = (k.shared("words", I32), k.random_input(I32));
    let own = k.element(I32, &array, &k.tid());
    k.store(&value, &own);
    let rank = k.input(I32, |_, random| random.below(BLOCKS) as u128);
    let space = operand_types(call)[0];
    let own = k.cast(&own, space);
    k.synchronize();
    let result = match words(call)[0] {
        "mapa" => {
            let remote = k.call(call, &[own, rank]);
            k.load(I32, &remote[0])
        }
        // Its operand has the type of an address in the thread's own block.
        _ if space == SHARED => k.call(call, &[own]).remove(0),
        _ => {
            let remote = k.helper("mapa", &[own, rank]);
            k.call(call, &remote).remove(0)
        }
    };
    k.output(&result);
    // A block's shared memory must outlive the loads from it.
    k.synchronize();
}

/// Each thread zeroes half or all of a row.
pub(super) fn bulk_store(k: &mut Kernel, call: &Call) {
    k.launch(1, WARP);
    let (rows, old) = (k.shared("rows", ROW), k.random_input(ROW));
    let row = k.element(ROW, &rows, &k.tid());
    k.store(&old, &row);
    let args = [k.cast(&row, operand_types(call)[0]), k.input(I64, |thread, _| 8 << (thread % 2))];
    k.call(call, &args);
    let new = k.load(ROW, &row);
    k.output(&new);
}

/// One thread acts on a 128-byte line. The next line must survive, and so must this one unless it
/// is discarded.
pub(super) fn cache_control(k: &mut Kernel, call: &Call) {
    k.launch(1, 1);
    let (space, value) = (operand_types(call)[0], k.random_input(I32));
    let line = if space == pointer(5) { local_variable(k) } else { k.output_column(I32) };
    k.store(&value, &line);
    k.output(&value);
    let address = k.cast(&line, space);
    k.call(call, &[address]);
    if words(call)[0] == "discard" {
        k.store(&value, &line);
    }
    let kept = k.load(I32, &line);
    k.output(&kept);
}
