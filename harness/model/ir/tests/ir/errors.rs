//! Malformed IR is refused with its place and cause, and unsupported IR marks only its user.

use crate::{EVERYTHING, function, ir, read, try_read};
use proptest::prelude::*;

#[track_caller]
fn check(text: &str, line: u32, cause: &str) {
    let error = try_read(text).expect_err(text);
    assert!(error.line == line && error.message.contains(cause), "{error} for:\n{text}");
}

#[test]
fn malformed_instructions() {
    for (body, cause) in [
        ("%a = addd i32 %i, 1", "`addd` is not an instruction"),
        ("%a = add i32 %nope, 1", "`%nope` is not defined"),
        ("%a = add i64 %i, 1", "has type `i32`, not `i64`"),
        ("%i = add i32 1, 1", "defined twice"),
        ("%a = add i32 %a, 1", "not defined on every path"),
        ("%a = add float %x, %x", "`add` does not take `float`"),
        ("%a = and nsw i32 %i, 1", "`nsw` is not allowed"),
        ("%a = fadd float %x, 1", "a value of type `float`"),
        ("%a = fadd float %x, 0x3FB999999999999A", "not a value of type `float`"),
        ("%a = zext i64 %l to i32", "cannot turn"),
        ("%a = bitcast <2 x i8> %v to i32", "cannot turn"),
        ("%a = add <2 x i8> %v, <i8 1>", "has 2 members, not 1"),
        ("%a = select i32 %i, i32 1, i32 2", "the condition"),
        ("%a = shufflevector <2 x i8> %v, <2 x i8> %v, <1 x i32> <i32 4>", "not there"),
        ("%a = extractvalue {i8} zeroinitializer, 1", "no member 1"),
        ("%a = getelementptr {i8}, ptr %p, i32 0, i32 %i", "a constant `i32`"),
        ("%a = load i32, i64 %l", "expected a pointer"),
        ("%a = load i32, ptr %p, align 3", "power of two"),
        ("%a = load atomic i32, ptr %p release, align 4", "cannot be `release`"),
        ("%a = load atomic i24, ptr %p acquire, align 4", "atomically"),
        ("%a = load i32* %p", "typed pointer"),
        ("%a = load i32, ptr* %p", "typed pointers"),
        ("%a = atomicrmw fadd ptr %p, i32 1 monotonic", "floating-point"),
        ("%a = cmpxchg ptr %p, i32 1, i32 2 seq_cst release", "on failure"),
        ("fence monotonic", "a fence cannot"),
        ("%a = store i32 1, ptr %p", "no result"),
        ("call void (i32) @f()", "0 arguments"),
        ("call void @g()", "`@g` is not defined"),
        ("%a = call i32 @llvm.ctpop.i32(i64 %l)", "signature"),
        ("%a = call i32 @llvm.ctlz.i32(i32 %i, i1 %c)", "must be a constant"),
        ("ret i32 0\nb:", "the returned value"),
        ("br label %nowhere\nb:", "`%nowhere` is not defined"),
        ("br label %0\nb:", "entry block"),
        ("switch i32 %i, label %b [ i32 1, label %b i32 1, label %b ]\nb:", "same value"),
        ("br label %b b: %a = phi i32 [ 1, %b ]", "one value for each edge"),
        ("%a = add i32 %i, 1, !dbg !7", "`!7` is not defined"),
        ("%a = add i99999999 1, 1", "an integer has"),
    ] {
        check(&function(body), 2, cause);
    }
}

#[test]
fn a_value_from_one_arm_is_not_available_after_the_join() {
    let body =
        "br i1 %c, label %a, label %b\na: %r = add i32 %i, 1\nbr label %b\nb: store i32 %r, ptr %p";
    check(&function(body), 5, "`%r` is not defined on every path");
}

#[test]
fn malformed_modules() {
    for (text, line, cause) in [
        ("int main() {}", 1, "expected LLVM IR"),
        ("BC\u{fffd}\u{fffd}5", 1, "llvm-dis"),
        ("define void @f() {\n  ret void\ndefine void @g() { ret void }", 2, "ends here"),
        ("define void @f() {\n}", 2, "to end the block"),
        ("@a = global i8 0\n@a = global i8 1", 2, "defined twice"),
        ("@a = global [2 x i8] c\"abc\"", 1, "`[3 x i8]`"),
        ("@a = global [2 x i8] c\"ab", 1, "expected"),
        ("@a = addrspace(1) global i8 0\n@b = global ptr @a", 2, "`ptr addrspace(1)`"),
        ("%t = type { %t }", 1, "contains itself"),
        ("@a = alias i8, ptr @a", 1, "alias of itself"),
        ("target datalayout = \"E\" target triple = \"spirv64\"", 1, "`E`"),
    ] {
        check(text, line, cause);
    }
}

#[test]
fn columns_count_characters() {
    let error = ir::parse("@\"é\" = glob i8 0").unwrap_err();
    assert_eq!((error.line, error.column), (1, 8));
}

#[test]
fn depth_and_size_are_bounded() {
    check(&format!("@a = external global {}", "[1 x ".repeat(100_000)), 1, "nested");
    let doubling: String =
        (1..60).map(|n| format!("%t{n} = type {{ %t{0}, %t{0} }} ", n - 1)).collect();
    check(&format!("%t0 = type {{ i8 }} {doubling}"), 1, "too large");
    let splats: String =
        (0..99).map(|n| format!("@g{n} = global <65536 x i8> splat (i8 1) ")).collect();
    check(&splats, 1, "too large");
}

#[test]
fn an_unsupported_construct_marks_only_its_user() {
    for (user, what) in [
        ("declare void @bad() \"denormal-fp-math\"=\"sometimes\"", "sometimes"),
        (
            "define x86_fp80 @bad(x86_fp80 %x) {\n %y = fadd x86_fp80 %x, 0xK3FFF8000000000000000\n ret x86_fp80 %y }",
            "x86_fp80",
        ),
        ("define void @bad(<vscale x 2 x i8> %v) { ret void }", "vscale"),
        ("define void @bad(ptr %p) { indirectbr ptr %p, [] }", "indirectbr"),
        ("define void @bad() { fence syncscope(\"agent\") acquire\n ret void }", "agent"),
        (
            "define void @bad() #0 { ret void }\nattributes #0 = { from_the_future }",
            "from_the_future",
        ),
    ] {
        let module = read(&format!("{user}\ndefine void @good() {{ ret void }}"));
        let [bad, good] = &module.functions[..] else { panic!("{user}") };
        assert!(bad.unsupported.as_ref().is_some_and(|limit| limit.what.contains(what)), "{user}");
        assert!(good.unsupported.is_none() && good.blocks.len() == 1);
    }
}

proptest! {
    #[test]
    fn damaged_text_is_refused_or_reprinted(edits in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index, bool)>(), 1..3)) {
        let mut words: Vec<_> = EVERYTHING.split_inclusive([' ', '(', ',']).collect();
        for (place, other, delete) in edits {
            let place = place.index(words.len());
            words[place] = if delete { "" } else { *other.get(&words) };
        }
        if let Ok(module) = try_read(&words.concat()) {
            let is_whole = module.functions.iter().all(|function| function.unsupported.is_none());
            prop_assert!(!is_whole || try_read(&module.to_string()).is_ok());
        }
    }
}
