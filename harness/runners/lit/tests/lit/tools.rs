//! Compilers and assemblers that are other programs.

use crate::{TestFile, run};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use warpcheck_lit::{Runner, Status};

fn assert_status(runner: &Runner, script: &str, status: Status) {
    let outcome = run(runner, script);
    assert_eq!(outcome.status, status, "{script}\n{}\n{}", outcome.reason, outcome.log);
}

/// Written by another process: a file that this one has open while it forks cannot be executed.
fn install(path: &Path, body: &str) {
    let mut write = std::process::Command::new("sh");
    write.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#]).arg(path).arg(body);
    assert!(write.status().unwrap().success());
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_folder_of_the_compiler_supplies_the_other_tools() {
    let TestFile { folder, .. } = TestFile::new("unused", "");
    let llc = folder.path().join("my-llc");
    install(&llc, "echo 'LLVM with assertions'; echo ' nvptx64 - NVIDIA'");
    install(&folder.path().join("opt"), "echo sibling");
    let runner = Runner::new(llc.to_str().unwrap(), None).unwrap();
    let script = "REQUIRES: asserts, nvptx-registered-target\nRUN: llc | grep NVIDIA\nRUN: opt | grep sibling";
    assert_status(&runner, script, Status::Pass);
    assert_status(&runner, "RUN: %clang_cc1", Status::Unsupported);
    assert!(Runner::new(folder.path().join("missing").to_str().unwrap(), None).is_err());
}

#[test]
fn a_template_stands_in_for_llc() {
    let runner = Runner::new("cmd:(echo {sm} {ptx}; cat {in}) > {out}", None).unwrap();
    let script =
        "RUN: echo text | llc -mcpu=sm_80 | FileCheck %s\nCHECK: sm_80 ptx70\nCHECK-NEXT: text";
    assert_status(&runner, script, Status::Pass);
}

#[test]
fn ptxas_gives_features_and_is_asked_only_for_what_it_has() {
    let TestFile { folder, .. } = TestFile::new("unused", "");
    let ptxas = folder.path().join("ptxas");
    install(&ptxas, r#"echo "release 12.8, 'sm_75','sm_90a' current version is '8.7' $*""#);
    let runner = Runner::new("builtin", Some(&ptxas)).unwrap();
    let script = "REQUIRES: ptxas, ptxas-11.0, ptxas-12.8, !ptxas-12.9, ptxas-sm_90a, !ptxas-sm_60
        REQUIRES: ptxas-isa-8.7, !ptxas-isa-8.8, !ptxas-ptr32
        RUN: %ptxas-verify -arch sm_50 | grep -e -arch=sm_75
        RUN: %ptxas-verify -arch=sm_90a | grep -e -arch=sm_90a
        RUN: %ptxas -x | grep -e ' -x$'";
    assert_status(&runner, script, Status::Pass);
}

#[test]
#[ignore = "needs llc-22, clang-22 and ptxas"]
fn real_tools_run() {
    let script = "; RUN: opt -S < %s | llc -mtriple=nvptx64 | FileCheck %s
; RUN: %if ptxas-12.0 %{ llc < %s -mtriple=nvptx64 | %ptxas-verify %} %else %{ false %}
; RUN: %if ptxas-isa-8.0 %{ true %} %else %{ false %}
; RUN: echo junk | not %ptxas-verify
; RUN: echo '#include <stdint.h>' | %clang_cc1 -triple nvptx64 -ffreestanding -emit-llvm -o - | grep nvptx64
; CHECK: .entry k
define ptx_kernel void @k() { ret void }";
    for compiler in ["llc-22", "clang-22"] {
        assert_status(
            &Runner::new(compiler, Some("ptxas".as_ref())).unwrap(),
            script,
            Status::Pass,
        );
    }
}
