//! Which versions of LLVM read a construct.

use crate::{function, ir, read};
use std::{
    io::Write,
    process::{Command, Stdio},
};

const LEAST: &[(&str, Option<u32>)] = &[
    ("%a = add nsw i32 %i, 1", None),
    ("%a = atomicrmw uinc_wrap ptr %p, i32 1 monotonic", Some(16)),
    ("%a = or disjoint i32 %i, 1", Some(18)),
    ("%a = add <2 x i8> %v, splat (i8 1)", Some(18)),
    ("%a = call i32 @llvm.ctpop.i32(i32 %i)", Some(18)),
    ("%a = trunc nuw i64 %l to i32", Some(19)),
    ("%a = getelementptr nuw i8, ptr %p, i64 1", Some(19)),
    ("%a = atomicrmw fadd ptr %p, <2 x half> zeroinitializer monotonic", Some(19)),
    ("%a = icmp samesign ult i32 %i, 1", Some(20)),
    ("%a = atomicrmw fmaximum ptr %p, float %x monotonic", Some(21)),
    ("%a = call i32 @llvm.ctpop(i32 %i)", Some(21)),
    ("%a = ptrtoaddr ptr %p to i64", Some(22)),
    ("%a = fadd float %x, 0.1", Some(23)),
    ("%a = sitofp contract i32 %i to float", Some(23)),
];

#[test]
fn least_versions() {
    for &(body, least) in LEAST {
        assert_eq!(
            ir::least_llvm_version(&read(&function(body))).map(|found| found.0),
            least,
            "{body}"
        );
    }
}

#[test]
fn dropped_constant_expressions() {
    let last = |text| ir::last_llvm_version(&read(text)).map(|found| found.0);
    assert_eq!(last("@g = global i64 shl (i64 ptrtoint (ptr @g to i64), i64 1)"), Some(18));
    assert_eq!(last("@g = global i64 add (i64 ptrtoint (ptr @g to i64), i64 1)"), None);
}

#[test]
#[ignore = "needs llvm-as-22"]
fn llvm_22_agrees() {
    for &(body, least) in LEAST {
        let mut command = Command::new("llvm-as-22");
        let mut llvm = command
            .arg("--disable-output")
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        llvm.stdin.take().unwrap().write_all(function(body).as_bytes()).unwrap();
        assert_eq!(llvm.wait().unwrap().success(), least <= Some(22), "{body}");
    }
}

#[test]
fn denormal_modes_are_respelled_for_the_versions_that_ignore_the_old_form() {
    for attributes in [
        r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
        r#"nounwind "denormal-fp-math"="positive-zero,ieee" "a"="b""#,
        r#""denormal-fp-math-f32"="dynamic" noinline "denormal-fp-math"="preserve-sign""#,
    ] {
        let old = format!("define void @f() {attributes} {{\n  ret void\n}}\n");
        let new = warpcheck_ir::respelled_for(23, &old);
        assert!(!new.contains("denormal-fp-math"), "{new}");
        let functions = |text| warpcheck_ir::parse(text).unwrap().functions;
        assert_eq!(functions(&new), functions(&old));
        assert_eq!(warpcheck_ir::respelled_for(22, &old), old);
    }
}
