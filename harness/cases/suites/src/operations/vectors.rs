//! Operations across the lanes of a vector, and on the members of an aggregate.

use super::{
    Draft, Recipes,
    types::{self, width},
};
use ir::Type;
use launch::Launch;

const INTEGER_REDUCTIONS: [&str; 9] =
    ["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"];
const FLOAT_REDUCTIONS: [&str; 6] = ["fadd", "fmul", "fmax", "fmin", "fmaximum", "fminimum"];
const ROWS: usize = 96;
const RANDOM_MASKS: usize = 6;

pub(super) fn add(suite: &mut Recipes) {
    for ty in types::all_vectors() {
        for (op, write) in [
            ("extractelement", extract as fn(&mut _, &_) -> _),
            ("insertelement", insert),
            ("shufflevector", shuffle),
        ] {
            suite.add_for(op, &ty, write);
        }
        let is_typical = matches!(
            (ty.member_count(), width(&ty)),
            (8, 1 | 16) | (4, 8 | 16) | (2, 16 | 64) | (3 | 5, 32)
        );
        let reductions =
            if ty.scalar().is_float() { &FLOAT_REDUCTIONS[..] } else { &INTEGER_REDUCTIONS };
        for op in reductions.iter().filter(|_| is_typical) {
            suite.add_for(&format!("vector.reduce.{op}"), &ty, |draft, ty| reduce(draft, ty, op));
        }
    }
    for ty in types::aggregates() {
        suite.add_for("insertvalue", &ty, replace_members);
    }
}

/// The lane that the row picks, and then each lane as a constant.
fn indices(draft: &mut Draft, ty: &Type) -> Vec<String> {
    let variable = draft.kernel().input("lane", &Type::I32);
    std::iter::once(variable).chain((0..ty.member_count()).map(|lane| lane.to_string())).collect()
}

fn extract(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let indices = indices(draft, ty);
    let built = draft.kernel().input("vector", ty);
    let vector = draft.launder(ty, &built);
    for index in indices {
        draft.result(ty.scalar(), format!("extractelement {ty} {vector}, i32 {index}"));
    }
    draft.sample_with(ROWS, |row| row % ty.member_count() as usize)
}

fn insert(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let (indices, scalar) = (indices(draft, ty), ty.scalar());
    let (built, element) =
        (draft.kernel().input("vector", ty), draft.kernel().input("element", scalar));
    let vector = draft.launder(ty, &built);
    for index in indices.iter().take(5) {
        let changed = draft
            .kernel()
            .value(format!("insertelement {ty} {vector}, {scalar} {element}, i32 {index}"));
        let changed = draft.launder(ty, &changed);
        draft.kernel().output(ty, &changed);
    }
    draft.sample_with(ROWS, |row| row % ty.member_count() as usize)
}

fn shuffle(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let lanes = ty.member_count() as usize;
    let [a, b] = ["a", "b"].map(|name| {
        let built = draft.kernel().input(name, ty);
        draft.launder(ty, &built)
    });
    let mut masks: Vec<Vec<_>> = vec![
        (0..lanes).rev().collect(),
        vec![lanes; lanes],
        (0..2 * lanes).collect(),
        vec![lanes - 1],
    ];
    let mut random_mask = || (0..lanes).map(|_| draft.random.below(2 * lanes + 1)).collect();
    masks.extend((0..RANDOM_MASKS).map(|_| random_mask()).take(32 / lanes));
    for mask in masks {
        let lane = |&lane: &usize| {
            if lane < 2 * lanes { format!("i32 {lane}") } else { "i32 poison".into() }
        };
        let (len, mask) = (mask.len() as u32, mask.iter().map(lane).collect::<Vec<_>>().join(", "));
        let result = Type::vector(len, ty.scalar().clone());
        let mixed = draft
            .kernel()
            .value(format!("shufflevector {ty} {a}, {ty} {b}, <{len} x i32> <{mask}>"));
        // A poison lane of less than a byte would spoil its neighbours in memory.
        let mixed = if types::is_whole_bytes(ty) { draft.launder(&result, &mixed) } else { mixed };
        draft.kernel().output(&result, &mixed);
    }
    draft.sample()
}

fn reduce(draft: &mut Draft, ty: &Type, op: &str) -> Vec<Launch> {
    let scalar = ty.scalar();
    let start = matches!(op, "fadd" | "fmul").then(|| draft.kernel().input("start", scalar));
    let vector = draft.kernel().input("vector", ty);
    let args: Vec<_> =
        start.iter().map(|start| (scalar, start.as_str())).chain([(ty, vector.as_str())]).collect();
    let value = draft.intrinsic(scalar, &format!("vector.reduce.{op}.{}", ty.mangled()), &args);
    draft.kernel().output(scalar, &value);
    draft.launch(ROWS, |_, _, sample| sample)
}

/// Each member of one value in turn goes into another.
fn replace_members(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let [a, b] = ["a", "b"].map(|name| draft.kernel().input(name, ty));
    for (index, member) in (0..).map_while(|index| Some((index, ty.member(index)?))) {
        let part = draft.kernel().value(format!("extractvalue {ty} {b}, {index}"));
        draft.result(ty, format!("insertvalue {ty} {a}, {member} {part}, {index}"));
    }
    draft.sample()
}
