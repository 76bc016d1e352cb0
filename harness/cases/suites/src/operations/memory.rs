//! Loads, stores, addresses, the stack, and copying and filling memory.

use super::{
    Draft, Recipes, SAMPLE_ROWS,
    edges::integer,
    types::{self, is_whole_bytes},
};
use ir::{Layout, Type, space};
use launch::Launch;

pub(super) const GLOBAL: Type = Type::Ptr(space::GLOBAL);
const WARP: u64 = 32;
/// Each thread's buffer for copying and filling.
const COPY_BYTES: usize = 640;

pub(super) fn add(suite: &mut Recipes) {
    let layout = Layout::default();
    for ty in types::data() {
        let natural = layout.align(&ty);
        let mut alignments = vec![1, (natural / 2).max(1), natural];
        alignments.dedup();
        for align in alignments {
            if is_whole_bytes(&ty) {
                suite.add_for(&format!("load/align{align}"), &ty, move |draft, ty| {
                    load(draft, ty, align)
                });
            }
            suite.add_for(&format!("store/align{align}"), &ty, move |draft, ty| {
                store(draft, ty, align)
            });
        }
        suite.add_for("store/shared", &ty, |draft, ty| through_array(draft, ty, space::SHARED));
        suite.add_for("alloca", &ty, |draft, ty| through_array(draft, ty, space::GENERIC));
    }
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32] {
        suite.add_for("store/adjacent", &ty, adjacent);
        suite.add_for("store/overlapping", &ty, overlapping);
        suite.add_for("atomicrmw/stack", &ty, atomic_on_the_stack);
    }
    for ty in [1, 8, 16, 32, 64, 128].map(Type::Int) {
        suite.add_for("getelementptr", &ty, address);
    }
    suite.add_for("alloca/dynamic", &Type::I32, dynamic_alloca);
    for op in ["memcpy", "memmove", "memset"] {
        for (ty, align) in [(Type::I64, 1), (Type::I64, 4), (Type::I32, 16)] {
            for len in [None, Some(3), Some(7), Some(32), Some(45), Some(300)] {
                let size = len.map_or("variable".into(), |len| format!("size{len}"));
                suite.add_for(&format!("{op}/{size}-align{align}"), &ty, move |draft, ty| {
                    bulk(draft, op, ty, len, align)
                });
            }
        }
    }
}

impl Draft {
    /// A place for a `ty` among other bytes, aligned to `align` and no more.
    fn place(&mut self, ty: &Type, align: u64) -> String {
        let len = (Layout::default().alloc_size(ty) + 2 * align).next_multiple_of(2 * align.max(8));
        let buffer = self.kernel().buffer(len as usize);
        self.byte_offset(&buffer, align)
    }

    fn byte_offset(&mut self, base: &str, offset: impl std::fmt::Display) -> String {
        self.kernel().value(format!("getelementptr i8, {GLOBAL} {base}, i32 {offset}"))
    }
}

fn load(draft: &mut Draft, ty: &Type, align: u64) -> Vec<Launch> {
    let place = draft.place(ty, align);
    draft.result(ty, format!("load {ty}, {GLOBAL} {place}, align {align}"));
    draft.sample()
}

fn store(draft: &mut Draft, ty: &Type, align: u64) -> Vec<Launch> {
    let (value, place) = (draft.kernel().input("value", ty), draft.place(ty, align));
    draft.kernel().line(format!("store {ty} {value}, {GLOBAL} {place}, align {align}"));
    // Such a type may be loaded only from where it was stored.
    if !is_whole_bytes(ty) {
        draft.result(ty, format!("load volatile {ty}, {GLOBAL} {place}, align {align}"));
    }
    draft.sample()
}

/// Stores two values in an array on the stack or in shared memory, and loads the one that the row
/// picks through a generic pointer.
fn through_array(draft: &mut Draft, ty: &Type, space: u32) -> Vec<Launch> {
    let (pair, pointer) = (Type::array(2, ty.clone()), Type::Ptr(space));
    let index = draft.kernel().input("index", &Type::I32);
    let array = if space == space::SHARED {
        let name = format!("@{}_shared", draft.symbol);
        draft.define(&format!("{name} = internal addrspace(3) global [{WARP} x {pair}] undef"));
        draft.kernel().value(format!("getelementptr {pair}, {pointer} {name}, i32 %tid"))
    } else {
        draft.kernel().value(format!("alloca {pair}"))
    };
    let kernel = draft.kernel();
    for (position, name) in ["a", "b"].into_iter().enumerate() {
        let value = kernel.input(name, ty);
        let slot = kernel.value(format!("getelementptr {ty}, {pointer} {array}, i32 {position}"));
        kernel.line(format!("store {ty} {value}, {pointer} {slot}"));
    }
    let generic = if pointer == Type::PTR {
        array
    } else {
        kernel.value(format!("addrspacecast {pointer} {array} to ptr"))
    };
    let slot = kernel.value(format!("getelementptr {ty}, ptr {generic}, i32 {index}"));
    draft.result(ty, format!("load {ty}, ptr {slot}"));
    draft.sample_with(SAMPLE_ROWS, |row| row % 2)
}

/// Reverses elements that a vectoriser can join, starting one element off a wide alignment.
fn adjacent(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    const COUNT: u64 = 9;
    let size = Layout::default().alloc_size(ty);
    let buffer = draft.kernel().buffer(128);
    let place = |draft: &mut Draft, index: u64| {
        let offset = size * (index + 1);
        format!(
            "{GLOBAL} {}, align {}",
            draft.byte_offset(&buffer, offset),
            1 << offset.trailing_zeros()
        )
    };
    let places: Vec<_> = (0..COUNT).map(|index| place(draft, index)).collect();
    let values: Vec<_> =
        places.iter().map(|place| draft.kernel().value(format!("load {ty}, {place}"))).collect();
    for (place, value) in places.iter().zip(values.iter().rev()) {
        draft.kernel().line(format!("store {ty} {value}, {place}"));
    }
    draft.sample()
}

/// A store between two loads of the word that it changes, at a constant offset and a variable one.
fn overlapping(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let wide = Type::vector(4, Type::I32);
    let (variable, buffer) =
        (draft.kernel().input("offset", &Type::I32), draft.kernel().buffer(32));
    for offset in [&variable, "3"] {
        draft.result(&wide, format!("load {wide}, {GLOBAL} {buffer}, align 16"));
        let (value, place) =
            (draft.kernel().input("value", ty), draft.byte_offset(&buffer, offset));
        draft.kernel().line(format!("store {ty} {value}, {GLOBAL} {place}, align 1"));
    }
    draft.result(&wide, format!("load {wide}, {GLOBAL} {buffer}, align 16"));
    draft.sample_with(SAMPLE_ROWS, |row| row % 16)
}

/// PTX has no atomics on local memory, so these must become plain accesses.
fn atomic_on_the_stack(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let [a, b] = ["a", "b"].map(|name| draft.kernel().input(name, ty));
    let slot = draft.kernel().value(format!("alloca {ty}, align 8"));
    draft.kernel().line(format!("store {ty} {a}, ptr {slot}"));
    for op in if ty.is_float() { ["xchg", "fadd"] } else { ["add", "umax"] } {
        draft.result(ty, format!("atomicrmw {op} ptr {slot}, {ty} {b} monotonic"));
    }
    if ty.is_int() {
        let pair = Type::structure(vec![ty.clone(), Type::I1], false);
        draft.result(&pair, format!("cmpxchg ptr {slot}, {ty} {b}, {ty} {a} monotonic monotonic"));
    }
    draft.result(ty, format!("load {ty}, ptr {slot}"));
    draft.sample()
}

/// An index is signed, whatever its width.
fn address(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let record = Type::structure(vec![Type::I8, Type::array(3, Type::I16), Type::I32], false);
    let (index, buffer) = (draft.kernel().input("index", ty), draft.kernel().buffer(256));
    let middle = draft.byte_offset(&buffer, 128);
    for path in [
        format!("i16, {GLOBAL} {middle}, {ty} {index}"),
        format!("inbounds {record}, {GLOBAL} {middle}, {ty} {index}, i32 1, i64 2"),
        format!("{record}, {GLOBAL} {middle}, i32 -1, i32 1, {ty} {index}"),
    ] {
        let place = draft.kernel().value(format!("getelementptr {path}"));
        draft.result(&Type::I16, format!("load i16, {GLOBAL} {place}"));
    }
    draft.launch(SAMPLE_ROWS, |row, _, _| integer(ty, row as i128 % 16 - 8))
}

/// The first and last elements of two arrays whose length the row gives.
fn dynamic_alloca(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let kernel = draft.kernel();
    let count = kernel.input("count", &Type::I32);
    let last = kernel.value(format!("sub i32 {count}, 1"));
    let mut slots = Vec::new();
    for align in [4, 32] {
        let array = kernel.value(format!("alloca {ty}, i32 {count}, align {align}"));
        slots.extend([kernel.value(format!("getelementptr {ty}, ptr {array}, i32 {last}")), array]);
    }
    for (index, slot) in slots.iter().enumerate() {
        let value = kernel.input(&format!("value{index}"), ty);
        kernel.line(format!("store volatile {ty} {value}, ptr {slot}"));
    }
    slots.iter().for_each(|slot| draft.result(ty, format!("load volatile {ty}, ptr {slot}")));
    draft.sample_with(SAMPLE_ROWS, |row| row + 1)
}

/// `size_type` is the type of the length. A move overlaps its source, on either side.
fn bulk(
    draft: &mut Draft,
    op: &str,
    size_type: &Type,
    len: Option<usize>,
    align: usize,
) -> Vec<Launch> {
    const ROWS: usize = 12;
    let offset = draft.kernel().input("destination", &Type::I32);
    let size = len.map_or_else(|| draft.kernel().input("length", size_type), |len| len.to_string());
    let buffer = draft.kernel().buffer(COPY_BYTES);
    let destination = format!("align {align} {}", draft.byte_offset(&buffer, &offset));
    let (source_type, source, suffix) = if op == "memset" {
        (Type::I8, draft.kernel().input("byte", &Type::I8), "")
    } else {
        let start = if op == "memmove" { 3 * align } else { COPY_BYTES / 2 + align };
        (GLOBAL, format!("align {align} {}", draft.byte_offset(&buffer, start)), ".p1")
    };
    let args = [
        (&GLOBAL, &*destination),
        (&source_type, &source),
        (size_type, &size),
        (&Type::I1, "false"),
    ];
    draft.intrinsic(&Type::Void, &format!("{op}.p1{suffix}.{size_type}"), &args);
    draft.launch(ROWS, |row, position, sample| match position {
        0 => integer(&Type::I32, (align * if op == "memmove" { row % 6 } else { 1 }) as i128),
        1 if len.is_none() => integer(size_type, (row * row / 2) as i128),
        _ => sample,
    })
}
