//! `llc` and `%clang_cc1` as the built-in compiler.

use crate::{TestFile, builtin, run};
use warpcheck_lit::{Status, TestResult};

const FUNCTION: &str = "define i32 @f(ptr %p) {\n  %v = load i32, ptr %p\n  ret i32 %v\n}\n";

fn llc(script: &str) -> TestResult {
    run(&builtin(), &format!("{FUNCTION}; {}", script.replace('\n', "\n; ")))
}

fn assert_passes(outcome: &TestResult) {
    assert_eq!(outcome.status, Status::Pass, "{}\n{}", outcome.reason, outcome.log);
}

#[test]
fn flags_choose_the_target_as_they_do_in_llc() {
    for (flags, version, target, bits) in [
        ("", "3.2", "sm_30", 64),
        ("-march=nvptx -mcpu=sm_20", "3.2", "sm_20", 32),
        ("--mtriple nvptx-nvidia-cuda -mcpu sm_80 -O0 -verify-machineinstrs", "7.0", "sm_80", 32),
        ("-mtriple=nvptx64-- -mcpu=sm_90a -mattr=+ptx87", "8.7", "sm_90a", 64),
    ] {
        assert_passes(&llc(&format!(
            "RUN: llc < %s {flags} | FileCheck %s\n\
             CHECK: .version {version}\nCHECK: .target {target}\nCHECK: .address_size {bits}"
        )));
    }
}

#[test]
fn output_goes_where_llc_puts_it() {
    assert_passes(&llc("RUN: llc %s -o %t && grep ret %t"));
    assert_passes(&llc("RUN: cp %s %t.ll && llc %t.ll && grep ret %t.s"));
    assert_passes(&llc("RUN: llc %s -filetype=null -o - | count 0"));
}

#[test]
fn an_error_of_the_test_is_an_exit_status() {
    assert_passes(&llc("RUN: not llc < %s -mcpu=sm_90 -mattr=+ptx60 2>&1 | grep 'needs ptx78'"));
    assert_passes(&llc("RUN: echo junk | not llc"));
}

#[test]
fn a_limit_of_ours_is_named_and_never_passes() {
    for (script, name) in [
        ("RUN: not llc < %s -nvptx-prec-divf32=0", "-nvptx-prec-divf32=0"),
        ("XFAIL: *\nRUN: llc < %s -mtriple=x86_64", "x86_64"),
        ("RUN: llc < %s | %ptxas-verify || true", "%ptxas-verify"),
        ("RUN: not %clang_cc1 -ffast-math", "-ffast-math"),
    ] {
        let outcome = llc(script);
        assert_eq!(outcome.status, Status::Unsupported, "{script}");
        assert!(outcome.reason.contains(name), "{}", outcome.reason);
    }
}

#[test]
fn source_goes_to_ir_and_on_to_ptx() {
    let source = "// DEFINE: %{cc} = %clang_cc1 -triple nvptx64-nvidia-cuda -target-cpu sm_80 -DAXIS=tid_y %s -o -
// RUN: %{cc} -emit-llvm | FileCheck %s --check-prefix=IR
// RUN: %{cc} -S | FileCheck %s --check-prefix=PTX
#define PASTE(a, b) a##b
#define READ(name) PASTE(__nvvm_read_ptx_sreg_, name)()
int f(void) { return READ(AXIS); }
// IR: call {{.*}}@llvm.nvvm.read.ptx.sreg.tid.y()
// PTX: %tid.y
";
    assert_passes(&builtin().run(&TestFile::new("test.c", source).path));
}
