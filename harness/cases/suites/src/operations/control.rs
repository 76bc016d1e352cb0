//! Choosing between values: `select`, `freeze`, `phi`, `br` and `switch`.

use super::{
    Draft, Recipes,
    edges::Operand,
    elementwise::Elementwise,
    types::{self, splat, width},
};
use ir::{IntPredicate, Type};
use launch::Launch;
use strum::VariantArray;

pub(super) fn add(suite: &mut Recipes) {
    for ty in types::data() {
        suite.add_for("select", &ty, select);
        suite.add_for("phi", &ty, swap_in_a_loop);
    }
    for ty in types::integers()
        .into_iter()
        .chain(types::floats())
        .chain(types::aggregates().into_iter().take(2))
    {
        suite.add_for("freeze", &ty, freeze);
    }
    for ty in types::INTEGER_WIDTHS.map(Type::Int) {
        branches(&ty).add_to(suite, format!("br/{ty}"));
        let top = 1i128 << (width(&ty).min(127) - 1);
        let sparse = vec![0, -1, 5, 100, -100, 1000, top, top - 1, top / 2];
        for (variant, cases) in [("dense", (-3..12).collect()), ("sparse", sparse)] {
            switch(&ty, cases).add_to(suite, format!("switch/{ty}/{variant}"));
        }
    }
}

fn select(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let [a, b] = ["a", "b"].map(|name| draft.kernel().input(name, ty));
    let constant = types::spell(&types::constant(ty, &mut |_| draft.random.bytes(32)));
    let by_lane = ty.lanes().map(|_| ty.with_scalar(Type::I1));
    for kind in std::iter::once(Type::I1).chain(by_lane) {
        let condition = draft.kernel().input(if kind == Type::I1 { "all" } else { "each" }, &kind);
        draft.result(ty, format!("select {kind} {condition}, {ty} {a}, {ty} {b}"));
        draft.result(ty, format!("select {kind} {condition}, {ty} {constant}, {ty} {b}"));
    }
    draft.sample()
}

fn freeze(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let value = draft.kernel().input("a", ty);
    draft.result(ty, format!("freeze {ty} {value}"));
    draft.sample()
}

/// Two phis that exchange their values, as many times as the row says.
fn swap_in_a_loop(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let kernel = draft.kernel();
    let turns = kernel.input("turns", &Type::I32);
    let [a, b] = ["a", "b"].map(|name| kernel.input(name, ty));
    kernel.line("br label %loop");
    kernel.line("loop:");
    kernel.line(format!("%x = phi {ty} [ {a}, %entry ], [ %y, %loop ]"));
    kernel.line(format!("%y = phi {ty} [ {b}, %entry ], [ %x, %loop ]"));
    kernel.line("%turn = phi i32 [ 0, %entry ], [ %next, %loop ]");
    kernel.line("%next = add i32 %turn, 1");
    let more = kernel.value(format!("icmp ult i32 %turn, {turns}"));
    kernel.line(format!("br i1 {more}, label %loop, label %done"));
    kernel.line("done:");
    kernel.output(ty, "%x");
    kernel.output(ty, "%y");
    draft.sample_with(super::SAMPLE_ROWS, |row| row % 4)
}

/// Branches on each comparison of the operands, and of two `i1`s that are comparisons themselves.
fn branches(ty: &Type) -> Elementwise {
    let operand = ty.clone();
    let case = Elementwise::new(ty, 2, move |draft, x| {
        let kernel = draft.kernel();
        let [a, b] =
            [&x[0], &x[1]].map(|name| kernel.value(format!("icmp sgt {operand} {name}, 0")));
        for operands in [format!("{operand} {}, {}", x[0], x[1]), format!("i1 {a}, {b}")] {
            for predicate in IntPredicate::VARIANTS {
                let (taken, result) = (
                    kernel.value(format!("icmp {predicate} {operands}")),
                    kernel.output_bytes(1, 1),
                );
                let label = &taken[1..];
                kernel.line(format!("br i1 {taken}, label %{label}.yes, label %{label}.done"));
                kernel.line(format!("{label}.yes:"));
                kernel.line(format!("store i8 1, ptr addrspace(1) {result}"));
                kernel.line(format!("br label %{label}.done"));
                kernel.line(format!("{label}.done:"));
            }
        }
    });
    case.sampled()
}

/// Each case stores a number of its own.
fn switch(ty: &Type, cases: Vec<i128>) -> Elementwise {
    let special = cases.iter().flat_map(|case| [case - 1, *case, case + 1]).collect();
    let operand = ty.clone();
    let case = Elementwise::new(ty, 1, move |draft, x| {
        let mut values: Vec<_> = cases.iter().map(|&case| splat(&operand, case)).collect();
        values.sort();
        values.dedup();
        let kernel = draft.kernel();
        let result = kernel.output_bytes(4, 4);
        let arms: String = values
            .iter()
            .zip(1..)
            .map(|(value, arm)| format!(" {operand} {value}, label %arm{arm}"))
            .collect();
        kernel.line(format!("switch {operand} {}, label %arm0 [{arms} ]", x[0]));
        for arm in 0..=values.len() {
            kernel.line(format!("arm{arm}:"));
            kernel.line(format!(
                "store volatile i32 {}, ptr addrspace(1) {result}, align 4",
                arm * arm + 1
            ));
            kernel.line("br label %done");
        }
        kernel.line("done:");
    });
    case.with_last(Operand { scalar: ty.clone(), special }).sampled()
}
