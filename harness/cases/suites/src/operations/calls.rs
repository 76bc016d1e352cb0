//! Arguments, results and kernel parameters, by type.
//!
//! A value crosses the call in one direction only, so that a mistake made alike in both cannot
//! cancel itself.

use super::{
    Draft, Recipes, SAMPLE_ROWS,
    edges::integer,
    memory::GLOBAL,
    types::{self, is_whole_bytes, width},
};
use ir::{Layout, Type};
use launch::{Arg, Launch};

const KERNEL_LAUNCHES: usize = 4;

pub(super) fn add(suite: &mut Recipes) {
    for ty in types::data() {
        suite.add_for("argument", &ty, |draft, ty| argument(draft, ty, false));
        suite.add_for("return", &ty, |draft, ty| result(draft, ty, false));
        // No rule says how a launch lays out the lanes of a vector of odd widths.
        if is_whole_bytes(&ty) && ty.lanes().is_none_or(|_| width(&ty).is_power_of_two())
            || ty.is_int()
        {
            suite.add_for("parameter", &ty, |draft, ty| parameter(draft, ty, false));
        }
    }
    for ty in types::aggregates() {
        suite.add_for("argument/byval", &ty, by_value);
        suite.add_for("return/sret", &ty, struct_return);
        if is_whole_bytes(&ty) {
            suite.add_for("parameter/byval", &ty, |draft, ty| parameter(draft, ty, true));
        }
    }
    let scalars = [
        Type::I1,
        Type::I8,
        Type::I64,
        Type::I128,
        Type::F16,
        Type::F32,
        Type::vector(4, Type::F32),
    ];
    for ty in scalars.into_iter().chain(types::aggregates().into_iter().step_by(3)) {
        suite.add_for("argument/indirect", &ty, |draft, ty| argument(draft, ty, true));
        suite.add_for("return/indirect", &ty, |draft, ty| result(draft, ty, true));
    }
    for ty in [1, 5, 8, 16, 24].map(Type::Int) {
        suite.add_for("argument/signext", &ty, |draft, ty| extended(draft, ty, "signext", "sext"));
        suite.add_for("argument/zeroext", &ty, |draft, ty| extended(draft, ty, "zeroext", "zext"));
    }
    for ty in [Type::I32, Type::I64, Type::F64] {
        suite.add_for("va_arg", &ty, variadic);
    }
    suite.add_for("call/recursive", &Type::I32, recursive);
}

impl Draft {
    /// Defines a function, which `signature` calls `@`. Returns its name.
    fn function(&mut self, signature: &str, body: &[String]) -> String {
        let name = format!("@{}_callee", self.symbol);
        let body: String = body.iter().map(|line| format!("  {line}\n")).collect();
        self.define(&format!("define {} noinline {{\n{body}}}", signature.replace('@', &name)));
        name
    }

    fn callee(&mut self, name: String, indirect: bool) -> String {
        if indirect { self.launder(&Type::PTR, &name) } else { name }
    }

    /// Room for a `ty` in this thread's results.
    fn room(&mut self, ty: &Type) -> String {
        let layout = Layout::default();
        self.kernel().output_bytes(layout.alloc_size(ty) as usize, layout.align(ty) as usize)
    }
}

/// The value goes between two bytes, which show whether it took the right amount of room.
fn argument(draft: &mut Draft, ty: &Type, indirect: bool) -> Vec<Launch> {
    let body = [
        format!("store {ty} %value, {GLOBAL} %place"),
        "%both = sub i8 %before, %after".into(),
        format!("store i8 %both, {GLOBAL} %byte"),
        "ret void".into(),
    ];
    let signature =
        format!("void @(i8 %before, {ty} %value, i8 %after, {GLOBAL} %place, {GLOBAL} %byte)");
    let name = draft.function(&signature, &body);
    let [before, value, after] = [("before", &Type::I8), ("value", ty), ("after", &Type::I8)]
        .map(|(name, ty)| draft.kernel().input(name, ty));
    let (place, byte, callee) =
        (draft.room(ty), draft.room(&Type::I8), draft.callee(name, indirect));
    draft.kernel().line(format!("call void {callee}(i8 {before}, {ty} {value}, i8 {after}, {GLOBAL} {place}, {GLOBAL} {byte})"));
    if !is_whole_bytes(ty) {
        draft.result(ty, format!("load {ty}, {GLOBAL} {place}"));
    }
    draft.sample()
}

fn result(draft: &mut Draft, ty: &Type, indirect: bool) -> Vec<Launch> {
    let body = [format!("%value = load {ty}, {GLOBAL} %place"), format!("ret {ty} %value")];
    let name = draft.function(&format!("{ty} @({GLOBAL} %place)"), &body);
    let (value, place) = (draft.kernel().input("value", ty), draft.room(ty));
    draft.kernel().line(format!("store {ty} {value}, {GLOBAL} {place}"));
    let callee = draft.callee(name, indirect);
    draft.result(ty, format!("call {ty} {callee}({GLOBAL} {place})"));
    draft.sample()
}

/// The callee clears its copy, which must leave the caller's alone.
fn by_value(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let body = [
        format!("%value = load {ty}, ptr %copy"),
        format!("store volatile {ty} zeroinitializer, ptr %copy"),
        format!("ret {ty} %value"),
    ];
    let param = format!("ptr byval({ty}) align {}", Layout::default().align(ty));
    let callee = draft.function(&format!("{ty} @({param} %copy)"), &body);
    let kernel = draft.kernel();
    let (value, slot) = (kernel.input("value", ty), kernel.value(format!("alloca {ty}")));
    kernel.line(format!("store {ty} {value}, ptr {slot}"));
    draft.result(ty, format!("call {ty} {callee}({param} {slot})"));
    draft.result(ty, format!("load {ty}, ptr {slot}"));
    draft.sample()
}

fn struct_return(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let body = [format!("store {ty} %value, ptr %result"), "ret void".into()];
    let callee = draft.function(&format!("void @(ptr sret({ty}) %result, {ty} %value)"), &body);
    let kernel = draft.kernel();
    let (value, slot) = (kernel.input("value", ty), kernel.value(format!("alloca {ty}")));
    kernel.line(format!("call void {callee}(ptr sret({ty}) {slot}, {ty} {value})"));
    draft.result(ty, format!("load {ty}, ptr {slot}"));
    draft.sample()
}

/// Each side widens what it receives, and may rely on the other having done so.
fn extended(draft: &mut Draft, ty: &Type, attribute: &str, cast: &str) -> Vec<Launch> {
    let body = [
        format!("%wide = {cast} {ty} %value to i32"),
        format!("store i32 %wide, {GLOBAL} %place"),
        format!("%next = add {ty} %value, 1"),
        format!("ret {ty} %next"),
    ];
    let callee = draft
        .function(&format!("{attribute} {ty} @({ty} {attribute} %value, {GLOBAL} %place)"), &body);
    let (value, place) = (draft.kernel().input("value", ty), draft.room(&Type::I32));
    let next = draft.kernel().value(format!(
        "call {attribute} {ty} {callee}({ty} {attribute} {value}, {GLOBAL} {place})"
    ));
    draft.result(&Type::I32, format!("{cast} {ty} {next} to i32"));
    draft.launch(if width(ty) <= 8 { 1 << width(ty) } else { 256 }, |row, _, sample| {
        if width(ty) <= 8 { integer(ty, row as i128) } else { sample }
    })
}

/// An `i32` first, so that a wider type after it needs padding.
fn variadic(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let all = Type::structure(vec![Type::I32, ty.clone(), ty.clone()], false);
    let mut body =
        vec!["%list = alloca ptr".to_owned(), "call void @llvm.va_start(ptr %list)".into()];
    let mut whole = "poison".to_owned();
    for (index, member) in [&Type::I32, ty, ty].into_iter().enumerate() {
        body.push(format!("%arg{index} = va_arg ptr %list, {member}"));
        body.push(format!(
            "%all{index} = insertvalue {all} {whole}, {member} %arg{index}, {index}"
        ));
        whole = format!("%all{index}");
    }
    body.extend(["call void @llvm.va_end(ptr %list)".into(), format!("ret {all} {whole}")]);
    draft.define("declare void @llvm.va_start(ptr)\ndeclare void @llvm.va_end(ptr)");
    let callee = draft.function(&format!("{all} @(i8 %fixed, ...)"), &body);
    let [a, b, c] =
        [("a", &Type::I32), ("b", ty), ("c", ty)].map(|(name, ty)| draft.kernel().input(name, ty));
    draft.result(&all, format!("call {all} (i8, ...) {callee}(i8 0, i32 {a}, {ty} {b}, {ty} {c})"));
    draft.sample()
}

/// Each level keeps a value on its stack across the inner call.
fn recursive(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let body = [
        format!("%slot = alloca {ty}"),
        format!("store volatile {ty} %value, ptr %slot"),
        "%last = icmp eq i32 %depth, 0".into(),
        "br i1 %last, label %bottom, label %deeper".into(),
        format!("bottom:\n  ret {ty} %value"),
        "deeper:\n  %less = sub i32 %depth, 1".into(),
        format!("%triple = mul {ty} %value, 3"),
        format!("%inner = call {ty} @{}_callee(i32 %less, {ty} %triple)", draft.symbol),
        format!("%kept = load volatile {ty}, ptr %slot"),
        format!("%sum = xor {ty} %inner, %kept"),
        format!("ret {ty} %sum"),
    ];
    let callee = draft.function(&format!("{ty} @(i32 %depth, {ty} %value)"), &body);
    let (depth, value) =
        (draft.kernel().input("depth", &Type::I32), draft.kernel().input("value", ty));
    draft.result(ty, format!("call {ty} {callee}(i32 {depth}, {ty} {value})"));
    draft.sample_with(SAMPLE_ROWS, |row| row % 7)
}

/// A kernel that stores its parameter, which a byte before it pushes off any wide alignment.
fn parameter(draft: &mut Draft, ty: &Type, by_value: bool) -> Vec<Launch> {
    let layout = Layout::default();
    let size = layout.alloc_size(ty) as usize;
    let (param, fetch) = match ty {
        _ if by_value => (
            format!("ptr byval({ty}) align {}", layout.align(ty)),
            format!("load {ty}, ptr %given"),
        ),
        _ => (ty.to_string(), format!("freeze {ty} %given")),
    };
    let store = match ty {
        Type::Int(bits) if *bits as usize != 8 * size => {
            format!("%wide = zext {ty} %value to i{0}\n  store i{0} %wide", 8 * size)
        }
        _ => format!("store {ty} %value"),
    };
    draft.kernel = None;
    draft.define(&format!(
        "define ptx_kernel void @{}(i8 %before, {param} %given, {GLOBAL} %out) {{
  %value = {fetch}
  {store}, {GLOBAL} %out, align {}
  ret void
}}",
        draft.symbol,
        layout.align(ty)
    ));
    let launch = |_| {
        let mut bytes = draft.random.bytes(size);
        if ty.is_int() {
            let mask = integer(ty, -1).into_iter().chain(std::iter::repeat(0));
            bytes.iter_mut().zip(mask).for_each(|(byte, mask)| *byte &= mask);
        }
        let args = vec![Arg::Scalar(vec![0x5a]), Arg::Scalar(bytes), Arg::Buffer(vec![0xa5; size])];
        Launch::new(&draft.symbol, 1, 1, args)
    };
    (0..KERNEL_LAUNCHES).map(launch).collect()
}
