//! What other modules and the host rely on is judged, though the module alone runs rightly.

use crate::sandbox::{Sandbox, edited};

const FUNCTION: &str = "define signext i8 @f(i8 signext %x) {
  %y = add i8 %x, 3\n  ret i8 %y\n}";
const RECORD: &str = "define i64 @f({i32, i8, i64} %s) {
  %a = extractvalue {i32, i8, i64} %s, 1\n  %y = zext i8 %a to i64\n  ret i64 %y\n}";
const EXTERNAL: &str = "declare void @g({i8, i64})
define void @f() {\n  call void @g({i8, i64} zeroinitializer)\n  ret void\n}";
const VARIABLE: &str = "@a = addrspace(1) global [4 x i32] zeroinitializer, align 256
define i32 @f() {\n  %v = load i32, ptr addrspace(1) @a\n  ret i32 %v\n}";

/// `wanted` is a part of the finding, or `None` if the edit does no harm.
#[track_caller]
fn check(source: &str, sed: &str, wanted: Option<&str>) {
    let sandbox = Sandbox::new();
    let ran = sandbox.write("a.ll", source).run("a.ll --target sm_90 --compiler", &[&edited(sed)]);
    match wanted {
        Some(finding) => drop(ran.ended(1).said(finding)),
        None => assert_eq!(sandbox.verdicts(), ["a.ll/f pass"], "{sed}"),
    }
}

#[test]
fn the_header_must_load_where_it_was_asked_to() {
    check(FUNCTION, "s/sm_90/sm_100/", Some("`.target` does not load"));
    check(FUNCTION, "s/sm_90/sm_90a/", Some("`.target` does not load"));
    check(FUNCTION, "s/version 8.7/version 8.8/", Some("`.version` is newer"));
    check(FUNCTION, "s/sm_90/sm_80/; s/version 8.7/version 8.0/", None);
}

#[test]
fn a_symbol_keeps_its_linkage_and_its_room() {
    check(FUNCTION, "s/.visible .func/.func/", Some("wrong linkage"));
    check(FUNCTION, "s/.visible .func/.weak .func/", Some("wrong linkage"));
    check(VARIABLE, "s/.align 256/.align 16/", Some("too little alignment"));
    check(VARIABLE, "s/.align 256/.align 512/", None);
    let constant = VARIABLE.replace("global", "constant");
    check(&constant, r"s/_a\[[0-9]+\];/_a[1];/; s/.u8 (\w+_a)/.u32 \1/", Some("too small"));
}

#[test]
fn a_kernel_takes_the_launches_that_its_ir_does() {
    let kernel = |bounds: &str| {
        format!(
            "define ptx_kernel void @f(ptr %p) {bounds} {{\n  store i32 1, ptr %p\n  ret void\n}}"
        )
    };
    let most = kernel(r#""nvvm.maxntid"="64" "nvvm.maxnreg"="40""#);
    check(&most, "s/maxntid 64/maxntid 32/", Some("`.maxntid` is lost or changed"));
    check(&most, "/maxnreg/d", Some("`.maxnreg` is lost or changed"));
    check(&most, "s/maxntid 64/maxntid 32, 2, 1/; s/maxnreg 40/maxnreg 32/", None);
    check(&kernel(r#""nvvm.reqntid"="32""#), "s/reqntid/maxntid/", Some("`.reqntid`"));
    let clustered = kernel(r#""nvvm.cluster_dim"="2""#);
    check(&clustered, "/cluster/d", Some("`.reqnctapercluster`"));
    check(&clustered, "/explicitcluster/d", None);
}

#[test]
fn a_caller_and_a_callee_that_are_wrong_alike_fail() {
    check(RECORD, "s/.param .align 8/.param .align 16/", Some("parameters are not declared"));
    check(EXTERNAL, "s/.param .align 8/.param .align 4/", Some("parameters are not declared"));
    check(RECORD, r"s/(param_0|arg0)\+4\]/\1+5]/", Some("does not lay out its parameters"));
    check(FUNCTION, "s/cvt.s32.s16/cvt.u32.u16/", Some("is not extended"));
    let internal = RECORD.replace("define", "define internal");
    check(&internal, r"s/.param .align 8/.param .align 16/; s/(param_0|arg0)\+4\]/\1+5]/", None);
}

#[test]
fn a_pointer_attribute_promises_no_more_than_the_ir() {
    let kernel = "define ptx_kernel void @f(ptr addrspace(1) align 8 %p) {
  store i32 1, ptr addrspace(1) %p\n  ret void\n}";
    let with = |attribute| format!(r"s/\.param (\.[bu]64) /.param \1 {attribute} /");
    check(kernel, &with(".ptr .global .align 16"), Some("`.ptr` promises more"));
    check(kernel, &with(".ptr.shared.align 8"), Some("`.ptr` promises more"));
    check(kernel, &with(".ptr .global .align 8"), None);
    check(kernel, &with(".ptr .align 1"), None);
}

#[test]
fn a_managed_variable_stays_managed() {
    let managed = format!(
        "{VARIABLE}\n!nvvm.annotations = !{{!0}}\n!0 = !{{ptr addrspace(1) @a, !\"managed\", i32 1}}"
    );
    check(&managed, r"s/\.attribute\(\.managed\)//", Some("a managed variable lacks"));
    check(&managed, "", None);
}

/// Only a case with its own launch keeps its triple.
#[test]
fn an_opencl_module_needs_no_linkage_directives() {
    for (system, verdict) in [("nvcl", "pass"), ("cuda", "invalid-ptx")] {
        let case = format!(
            "; LAUNCH: k\n; ARG: zeros:4\ntarget triple = \"nvptx64-nvidia-{system}\"
define ptx_kernel void @k(ptr %p) {{\n  store i32 1, ptr %p\n  ret void\n}}"
        );
        let sandbox = Sandbox::new();
        sandbox.write("a.ll", case).run("a.ll --compiler", &[&edited("s/.visible //")]);
        assert_eq!(sandbox.verdicts(), [format!("a.ll {verdict}")]);
    }
}
