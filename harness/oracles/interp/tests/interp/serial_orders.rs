//! The search for a serial order, against trying every order.

use crate::check::{compare, run};
use proptest::prelude::*;
use std::collections::BTreeSet;
use warpcheck_interp::Comparison;

const THREADS: usize = 4;

type Model = fn(u8, u8) -> u8;

const OPERATIONS: [(&str, Model); 7] = [
    ("xchg", |_, x| x),
    ("add", u8::wrapping_add),
    ("nand", |old, x| !(old & x)),
    ("or", |old, x| old | x),
    ("umax", u8::max),
    ("uinc_wrap", |old, x| if old >= x { 0 } else { old + 1 }),
    ("usub_cond", |old, x| old.checked_sub(x).unwrap_or(old)),
];

/// The final value and then the returned ones, for every order of the threads that are left.
fn outcomes(
    model: Model,
    operands: [u8; THREADS],
    left: u8,
    seen: [u8; THREADS + 1],
    all: &mut BTreeSet<[u8; THREADS + 1]>,
) {
    if left == 0 {
        all.insert(seen);
    }
    for thread in (0..THREADS).filter(|thread| left >> thread & 1 == 1) {
        let mut next = seen;
        (next[0], next[thread + 1]) = (model(seen[0], operands[thread]), seen[0]);
        outcomes(model, operands, left & !(1 << thread), next, all);
    }
}

proptest! {
    #[test]
    fn exactly_the_serial_orders_are_allowed(
        (name, model) in prop::sample::select(&OPERATIONS[..]),
        initial in 0u8..5,
        operands in [0u8..4, 0u8..4, 0u8..4, 0u8..4],
    ) {
        let body = format!(
            "launch 1 {THREADS} | out {initial:02x},{} | %base = getelementptr i8, ptr %out, i32 1
             %p = getelementptr i8, ptr %base, i32 %tid | %x = load i8, ptr %p
             %old = atomicrmw {name} ptr %out, i8 %x monotonic | store i8 %old, ptr %p",
            operands.map(|x| format!("{x:02x}")).join(",")
        );
        let allowed = run(&body).unwrap().allowed;
        let mut all = BTreeSet::new();
        outcomes(model, operands, 0b1111, [initial, 0, 0, 0, 0], &mut all);
        // Splices of two right results are the hardest wrong ones.
        for (a, b) in all.iter().zip(all.iter().rev()) {
            for cut in 0..=THREADS {
                let result: [u8; THREADS + 1] = std::array::from_fn(|at| if at < cut { a[at] } else { b[at] });
                let verdict = compare(&allowed, &result.map(|x| format!("{x:02x}")).join(","));
                prop_assert_eq!(verdict == Comparison::Agrees, all.contains(&result), "{:?}", result);
                prop_assert!(!matches!(verdict, Comparison::Undecided(_)));
            }
        }
    }
}
