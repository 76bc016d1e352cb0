//! The kernel of an atomic cell.
//!
//! Each thread performs the operation once, on the element of `%memory` that `%places` gives it.
//! It takes its operand from `%values` and leaves its result there. The inputs alone decide which
//! threads contend, so one instruction under test serves edge values and contention alike.
//!
//! `%memory` starts with one tile for each block. A shared cell copies its tile to shared memory
//! and back. A generic cell does so too, and its places beyond the tiles are global memory.

use super::cell::{Cell, Operation, Rmw, Scope, Space, Type};
use super::edges::{BLOCK, GRID};

const GLOBAL: &str = "ptr addrspace(1)";
const SHARED: &str = "ptr addrspace(3)";

pub(super) fn source(cell: Cell, name: &str) -> String {
    let (ty, size) = (cell.ty.llvm(), cell.ty.size());
    let tile = BLOCK * cell.elements_per_thread();
    let mut text = String::from(
        "target triple = \"nvptx64-nvidia-cuda\"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
",
    );
    if cell.space != Space::Global {
        text += &format!(
            "declare void @llvm.nvvm.barrier0()

@{name}_tile = internal addrspace(3) global [{tile} x {ty}] undef, align 16
"
        );
    }
    let more_parameters = match cell.operation {
        Operation::Cmpxchg { .. } => format!(", {GLOBAL} %guesses, {GLOBAL} %swapped"),
        _ => String::new(),
    };
    text += &format!(
        "
; CHECK: .entry
; CHECK: {name}
{directives}define ptx_kernel void @{name}({GLOBAL} %memory, {GLOBAL} %places, {GLOBAL} %values{more_parameters}) {{
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = mul i32 %block, {BLOCK}
  %thread32 = add i32 %first, %tid
  %thread = zext i32 %thread32 to i64
  %place.at = getelementptr i64, {GLOBAL} %places, i64 %thread
  %place = load i64, {GLOBAL} %place.at, align 8
  %value.at = getelementptr {ty}, {GLOBAL} %values, i64 %thread
  %value = load {ty}, {GLOBAL} %value.at, align {size}
",
        directives = directives(cell),
    );
    let (copy_in, copy_out) = tile_copies(cell, name);
    text + &copy_in + &address(cell, name) + &operation(cell) + &copy_out + "  ret void\n}\n"
}

/// The code that brings a block's tile into shared memory, and the code that takes it back.
fn tile_copies(cell: Cell, name: &str) -> (String, String) {
    if cell.space == Space::Global {
        return Default::default();
    }
    let (ty, size) = (cell.ty.llvm(), cell.ty.size());
    let share = format!("[{} x {ty}]", cell.elements_per_thread());
    let barrier = "  call void @llvm.nvvm.barrier0()\n";
    let mut copy_in = String::from("  %lane = zext i32 %tid to i64\n");
    let mut copy_out = String::from(barrier);
    for n in 0..cell.elements_per_thread() {
        copy_in += &format!(
            "  %home{n} = getelementptr {share}, {GLOBAL} %memory, i64 %thread, i64 {n}
  %slot{n} = getelementptr {share}, {SHARED} @{name}_tile, i64 %lane, i64 {n}
  %before{n} = load {ty}, {GLOBAL} %home{n}, align {size}
  store {ty} %before{n}, {SHARED} %slot{n}, align {size}
"
        );
        copy_out += &format!(
            "  %after{n} = load {ty}, {SHARED} %slot{n}, align {size}
  store {ty} %after{n}, {GLOBAL} %home{n}, align {size}
"
        );
    }
    (copy_in + barrier, copy_out)
}

/// Defines `%at`. Places are byte offsets.
fn address(cell: Cell, name: &str) -> String {
    match cell.space {
        Space::Global => format!("  %at = getelementptr i8, {GLOBAL} %memory, i64 %place\n"),
        Space::Shared => format!("  %at = getelementptr i8, {SHARED} @{name}_tile, i64 %place\n"),
        // Chosen at run time, so that no compiler can infer the space.
        Space::Generic => format!(
            "  %in.tile = icmp ult i64 %place, {tiles}
  %tile = addrspacecast {SHARED} @{name}_tile to ptr
  %global = addrspacecast {GLOBAL} %memory to ptr
  %base = select i1 %in.tile, ptr %tile, ptr %global
  %at = getelementptr i8, ptr %base, i64 %place
",
            tiles = GRID * BLOCK * cell.elements_per_thread() * cell.ty.size(),
        ),
    }
}

fn operation(cell: Cell) -> String {
    let (ty, size, order) = (cell.ty.llvm(), cell.ty.size(), cell.order);
    let at = match cell.space {
        Space::Generic => "ptr %at".to_owned(),
        Space::Global => format!("{GLOBAL} %at"),
        Space::Shared => format!("{SHARED} %at"),
    };
    let scope = match cell.scope {
        Scope::System => String::new(),
        scope => format!("syncscope(\"{scope}\") "),
    };
    let load =
        |order: &str| format!("  %old = load atomic {ty}, {at} {scope}{order}, align {size}\n");
    let store =
        |order: &str| format!("  store atomic {ty} %value, {at} {scope}{order}, align {size}\n");
    let body = match cell.operation {
        Operation::Rmw(op) => {
            format!("  %old = atomicrmw {op} {at}, {ty} %value {scope}{order}, align {size}\n")
        }
        Operation::Cmpxchg { failure, weak } => format!(
            "  %guess.at = getelementptr {ty}, {GLOBAL} %guesses, i64 %thread
  %guess = load {ty}, {GLOBAL} %guess.at, align {size}
  %pair = cmpxchg {weak}{at}, {ty} %guess, {ty} %value {scope}{order} {failure}, align {size}
  %old = extractvalue {{ {ty}, i1 }} %pair, 0
  %success = extractvalue {{ {ty}, i1 }} %pair, 1
  %flag = zext i1 %success to i8
  %flag.at = getelementptr i8, {GLOBAL} %swapped, i64 %thread
  store i8 %flag, {GLOBAL} %flag.at, align 1
",
            weak = if weak { "weak " } else { "" },
        ),
        // Loads contend only with stores, so each thread also stores, as weakly as it can.
        Operation::Load => load(&order.to_string()) + &store("monotonic"),
        Operation::Reload => store(&order.to_string()) + &load(&order.to_string()),
        Operation::Store => return store(&order.to_string()),
        Operation::Fence => {
            load("monotonic") + &format!("  fence {scope}{order}\n") + &store("monotonic")
        }
    };
    body + &format!("  store {ty} %old, {GLOBAL} %value.at, align {size}\n")
}

/// Nothing is demanded at `singlethread` scope, where plain code is a correct lowering.
fn directives(cell: Cell) -> String {
    if cell.scope == Scope::Singlethread {
        return String::new();
    }
    match cell.operation {
        Operation::Rmw(op) => match native_opcode(op, cell.ty) {
            Some(opcode) => format!("; CHECK: atom.\n; BUILTIN-SAME: {opcode}.\n"),
            None => "; CHECK: atom.\n".into(),
        },
        // An `atom` that only reads the word may come first.
        Operation::Cmpxchg { .. } => "; CHECK: atom.\n; CHECK: cas.\n".into(),
        Operation::Load | Operation::Reload | Operation::Store => {
            "; CHECK: {{atom\\.|\\.volatile|\\.relaxed|\\.acquire|\\.release}}\n".into()
        }
        Operation::Fence => "; CHECK: {{fence|membar|\\.acquire|\\.release}}\n".into(),
    }
}

/// The `atom` operation that does this in one step on every target.
fn native_opcode(op: Rmw, ty: Type) -> Option<&'static str> {
    let opcode = match op {
        Rmw::Xchg => "exch",
        Rmw::Add => "add",
        Rmw::And => "and",
        Rmw::Or => "or",
        Rmw::Xor => "xor",
        Rmw::Max | Rmw::Umax => "max",
        Rmw::Min | Rmw::Umin => "min",
        _ => return None,
    };
    matches!(ty, Type::I32 | Type::I64).then_some(opcode)
}
