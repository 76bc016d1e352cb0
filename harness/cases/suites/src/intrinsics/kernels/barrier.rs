//! Barriers and fences. A thread stores a value, passes the barrier and loads a partner's.

use super::{operand_types, words};
use crate::intrinsics::builder::{GENERIC, I1, I32, Kernel, Value, WARP, helper};
use catalog::intrinsics::Call;

const THREADS: usize = 4 * WARP;

/// Stores a value in the thread's element of `array`.
fn publish(k: &mut Kernel, array: &Value) {
    let (value, slot) = (k.random_input(I32), k.element(I32, array, &k.thread()));
    k.store(&value, &slot);
}

/// Outputs the element of the thread whose index differs in these bits.
fn receive(k: &mut Kernel, array: &Value, flipped: usize) {
    let partner = k.binary("xor", &k.thread(), flipped);
    let slot = k.element(I32, array, &partner);
    let value = k.load(I32, &slot);
    k.output(&value);
}

pub(super) fn block(k: &mut Kernel, call: &Call) {
    k.launch(1, THREADS);
    let (words, types) = (words(call), operand_types(call));
    let is_counted = matches!(words[..], [.., "count" | "cnt"] | ["barrier"]);
    let (arrives, is_of_warp) = (words.contains(&"arrive"), words.contains(&"warp"));
    let mut args = match words[0] {
        "barrier0" => Vec::new(),
        _ if is_of_warp => vec![k.input(I32, |thread, _| [0xffff, 0xffff_0000][thread / 16 % 2])],
        // Each warp arrives at a barrier of its own, and waits at its partner's.
        _ if arrives => vec![k.input(I32, |thread, _| 12 + (thread / WARP) as u128)],
        _ if is_counted => vec![k.input(I32, |thread, _| [15, 2][thread / (2 * WARP)])],
        _ => vec![Value::i32(3)],
    };
    args.extend(is_counted.then(|| Value::i32(2 * WARP as i32)));
    let array = k.shared("values", I32);
    publish(k, &array);
    if let Some(&ty) = types.get(args.len()) {
        // All, none, all but one, only one, and some.
        for round in 0..5 {
            let vote = k.input(ty, |thread, random| {
                let votes = [true, false, thread != 70, thread == 70, random.below(2) == 0];
                u128::from(votes[round]) << if ty == I1 { 0 } else { random.below(32) }
            });
            k.call_and_output(call, &[&args[..], &[vote]].concat());
        }
    } else {
        k.call(call, &args);
    }
    if arrives {
        args[0] = k.binary("xor", &args[0], 1);
        k.helper(&call.intrinsic.stem().replace("arrive", "sync"), &args);
    }
    let flipped = match (is_of_warp, is_counted) {
        (true, _) => 15,
        (_, true) => 2 * WARP - 1,
        _ => THREADS - 1,
    };
    receive(k, &array, flipped);
}

pub(super) fn cluster(k: &mut Kernel, call: &Call) {
    k.launch(2, THREADS / 2);
    let words = words(call);
    let array = k.output_column(I32);
    publish(k, &array);
    if words.contains(&"relaxed") {
        k.helper("fence.sc.cluster", &[]);
    }
    let aligned = if words.contains(&"aligned") { ".aligned" } else { "" };
    for step in ["arrive", "wait"] {
        let usual = helper(&format!("barrier.cluster.{step}{aligned}"));
        k.call(if words[2] == step { call } else { &usual }, &[]);
    }
    receive(k, &array, THREADS - 1);
}

/// No execution shows a lost fence. The relaxed accesses around it let the ordering check do so.
pub(super) fn fence(k: &mut Kernel, call: &Call) {
    k.launch(1, WARP);
    let flags = k.input_column(I32, |_, random| random.u128());
    let (flag, answers) = (k.element(I32, &flags, &k.tid()), k.output_column(I32));
    let answer = k.element(I32, &answers, &k.tid());
    let value = k.define(I32, format_args!("load atomic i32, {flag} monotonic, align 4"));
    let tensor_map: Vec<Value> =
        operand_types(call).iter().map(|_| k.cast(&flags, GENERIC)).collect();
    k.call(call, &tensor_map);
    k.line(format_args!("store atomic {value}, {answer} monotonic, align 4"));
}
