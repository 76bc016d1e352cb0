//! The initialisers of globals, by shape.

use super::{
    Draft, Recipes,
    types::{self, constant, spell},
};
use ir::{Layout, Type, space};
use launch::Launch;

/// Initialisers that hold addresses. Each is a table with a pointer to an `i32` at byte 8, and
/// `@` stands for an array of four of those in global memory.
const POINTERS: [(&str, &str, u32); 8] = [
    (
        "address",
        "[2 x ptr addrspace(1)] [ptr addrspace(1) null, ptr addrspace(1) @]",
        space::GLOBAL,
    ),
    (
        "getelementptr",
        "{ i8, ptr addrspace(1) } { i8 1, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @, i64 2) }",
        space::GLOBAL,
    ),
    (
        "addrspacecast",
        "[2 x ptr] [ptr null, ptr addrspacecast (ptr addrspace(1) @ to ptr)]",
        space::GENERIC,
    ),
    (
        "addrspacecast-getelementptr",
        "{ i64, ptr } { i64 -1, ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(1) @ to ptr), i64 12) }",
        space::GENERIC,
    ),
    (
        "getelementptr-addrspacecast",
        "{ i32, ptr, i8 } { i32 5, ptr addrspacecast (ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @, i64 1) to ptr), i8 3 }",
        space::GENERIC,
    ),
    ("ptrtoint", "[2 x i64] [i64 7, i64 ptrtoint (ptr addrspace(1) @ to i64)]", space::GLOBAL),
    (
        "ptrtoint-add",
        "[2 x i64] [i64 7, i64 add (i64 ptrtoint (ptr addrspace(1) @ to i64), i64 4)]",
        space::GLOBAL,
    ),
    (
        "packed",
        "<{ i64, ptr addrspace(1), i8 }> <{ i64 9, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @, i64 3), i8 1 }>",
        space::GLOBAL,
    ),
];

/// Ways to write data other than member by member.
const SPELLINGS: [(&str, &str); 5] = [
    ("string", r#"[8 x i8] c"a\00\22\5C\FF\0Az\00""#),
    ("zeros", "{ i8, [3 x i16], i32 } { i8 1, [3 x i16] zeroinitializer, i32 2 }"),
    ("trailing-zeros", "[4 x i16] [i16 0, i16 256, i16 0, i16 0]"),
    (
        "undef",
        "{ i16, [3 x i8], i8, <2 x i8> } { i16 -2, [3 x i8] undef, i8 9, <2 x i8> <i8 undef, i8 4> }",
    ),
    ("special-floats", "[2 x float] [float -0.0, float 0x7FF4000020000000]"),
];

pub(super) fn add(suite: &mut Recipes) {
    for ty in types::data() {
        suite.add_for("global", &ty, |draft, ty| initialised(draft, ty, space::GLOBAL));
        if ty.lanes().is_none() {
            suite.add_for("global/const", &ty, |draft, ty| initialised(draft, ty, space::CONST));
        }
        // What follows a member shows whether its size and padding are right.
        if !ty.is_aggregate() {
            let record = Type::structure(vec![Type::I8, ty.clone(), Type::I8], false);
            let table = Type::array(2, ty.clone());
            suite.add_for("global/field", &ty, move |draft, _| {
                initialised(draft, &record, space::GLOBAL)
            });
            suite.add_for("global/element", &ty, move |draft, _| {
                initialised(draft, &table, space::GENERIC)
            });
        }
    }
    for (name, definition) in SPELLINGS {
        suite.add(format!("global/data/{name}"), move |draft| {
            read_bytes(draft, definition, space::GLOBAL, 8)
        });
    }
    for (name, table, space) in POINTERS {
        suite.add(format!("global/ptr/{name}"), move |draft| follow(draft, table, space));
    }
}

fn initialised(draft: &mut Draft, ty: &Type, space: u32) -> Vec<Launch> {
    let value = spell(&constant(ty, &mut |_| draft.random.bytes(32)));
    let len = Layout::default().store_size(ty) as usize;
    // Bytes alone would leave the spare bits of an odd width unjudged, and with them the value.
    let typed = !types::is_whole_bytes(ty);
    let index = draft.kernel().input("byte", &Type::I32);
    if typed {
        draft
            .result(ty, format!("load volatile {ty}, {} @{}_data", Type::Ptr(space), draft.symbol));
    }
    read_byte(draft, &format!("{ty} {value}"), space, &index);
    draft.sample_with(len, |row| row)
}

fn read_bytes(draft: &mut Draft, definition: &str, space: u32, len: usize) -> Vec<Launch> {
    let index = draft.kernel().input("byte", &Type::I32);
    read_byte(draft, definition, space, &index);
    draft.sample_with(len, |row| row)
}

/// Defines the global and reads the byte at `index`, which the compiler cannot know.
fn read_byte(draft: &mut Draft, definition: &str, space: u32, index: &str) {
    let (name, pointer) = (format!("@{}_data", draft.symbol), Type::Ptr(space));
    draft.define(&format!("{name} = addrspace({space}) global {definition}"));
    let place = draft.kernel().value(format!("getelementptr i8, {pointer} {name}, i32 {index}"));
    draft.result(&Type::I8, format!("load i8, {pointer} {place}"));
}

fn follow(draft: &mut Draft, table: &str, space: u32) -> Vec<Launch> {
    let (target, name) = (format!("@{}_target", draft.symbol), format!("@{}_table", draft.symbol));
    draft.define(&format!(
        "{target} = addrspace(1) global [4 x i32] [i32 11, i32 22, i32 33, i32 44]"
    ));
    draft.define(&format!("{name} = addrspace(1) global {}, align 8", table.replace('@', &target)));
    let (kernel, pointer) = (draft.kernel(), Type::Ptr(space));
    let offset = kernel.input("offset", &Type::I32);
    let slot = kernel.value(format!("getelementptr i8, ptr addrspace(1) {name}, i32 {offset}"));
    let address = if table.contains("ptrtoint") {
        let number = kernel.value(format!("load i64, ptr addrspace(1) {slot}"));
        kernel.value(format!("inttoptr i64 {number} to {pointer}"))
    } else {
        kernel.value(format!("load {pointer}, ptr addrspace(1) {slot}"))
    };
    draft.result(&Type::I32, format!("load i32, {pointer} {address}"));
    draft.sample_with(1, |_| 8)
}
