//! `--update`. The outputs are fixed files, so that these tests do not depend on the lowering.

use crate::{TestFile, builtin};
use warpcheck_lit::{Status, TestResult};

const PTX: &str = "// generated
.version 8.7
.extern .func g
(
)
;
.visible .func (.param .b32 r) f(
\t.param .b64 p
)
{
\t.reg .b32 %r<9>;
\tld.u32 \t%r7, [%rd1]; // load
$L__BB0_1:
\tadd.s32 %r8, %r7, %envreg3;
\tbra $L__BB0_1;
}
.entry k()
{
\tmov.b64 {{%r1}}, VALUE;
}
";

/// Updates a test beside which `1.ptx` and `2.ptx` lie. Returns the outcome and the text afterwards.
fn update(text: &str) -> (TestResult, String) {
    let test = TestFile::new("test.ll", text);
    for value in ["1", "2"] {
        std::fs::write(
            test.folder.path().join(format!("{value}.ptx")),
            PTX.replace("VALUE", value),
        )
        .unwrap();
    }
    let mut runner = builtin();
    runner.update = true;
    (runner.run(&test.path), std::fs::read_to_string(&test.path).unwrap())
}

const BEFORE: &str = "; RUN: cat %S/1.ptx | FileCheck %s --check-prefixes=ONE,CHECK
; RUN: FileCheck %s --check-prefixes=CHECK,TWO --input-file %S/2.ptx

; A comment. COM: CHECK: stays
; CHECK-LABEL: stale
define i32 @f(
    ptr %p) {
  ret i32 0 ; ONE-NEXT: stale
}
define void @k() {
}
";

const AFTER: &str = r"; RUN: cat %S/1.ptx | FileCheck %s --check-prefixes=ONE,CHECK
; RUN: FileCheck %s --check-prefixes=CHECK,TWO --input-file %S/2.ptx
; CHECK: .extern .func g
; CHECK-NEXT: (
; CHECK-NEXT: )
; CHECK-NEXT: ;

; A comment. COM: CHECK: stays
define i32 @f(
    ptr %p) {
; CHECK-LABEL: .visible .func (.param .b32 r) f(
; CHECK-NEXT: .param .b64 p
; CHECK-NEXT: )
; CHECK-NEXT: {
; CHECK: ld.u32 [[R1:%r[0-9]+]], [[[RD1:%rd[0-9]+]]];
; CHECK-NEXT: [[L1:\$L[[:alnum:]_]+]]:
; CHECK-NEXT: add.s32 [[R2:%r[0-9]+]], [[R1]], %envreg3;
; CHECK-NEXT: bra [[L1]];
; CHECK-NEXT: }
  ret i32 0
}
define void @k() {
; ONE-LABEL: .entry k()
; ONE-NEXT: {
; ONE-NEXT: mov.b64 {{\{\{}}[[R1:%r[0-9]+]]}}, 1;
; ONE-NEXT: }
; TWO-LABEL: .entry k()
; TWO-NEXT: {
; TWO-NEXT: mov.b64 {{\{\{}}[[R1:%r[0-9]+]]}}, 2;
; TWO-NEXT: }
}
";

#[test]
fn directives_are_rewritten_with_variables_and_shared_between_runs() {
    let (outcome, text) = update(BEFORE);
    assert_eq!((outcome.status, outcome.updated), (Status::Pass, true), "{}", outcome.reason);
    assert_eq!(text, AFTER);
    assert!(!update(AFTER).0.updated);
}

#[test]
fn line_endings_and_a_byte_order_mark_are_kept() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(update(&saved(BEFORE)).1, saved(AFTER));
}

#[test]
fn a_test_that_cannot_be_updated_is_left_alone() {
    for (status, text) in [
        (
            Status::Unresolved,
            "; RUN: FileCheck %s < %S/1.ptx\n; RUN: FileCheck %s < %S/2.ptx\n; CHECK: mov\n",
        ),
        (Status::Fail, "; RUN: cat %S/3.ptx | FileCheck %s\n; CHECK: mov\n"),
        (Status::XFail, "; XFAIL: *\n; RUN: FileCheck %s < %S/1.ptx\n; CHECK: wanted\n"),
    ] {
        let (outcome, after) = update(text);
        assert_eq!((outcome.status, after.as_str()), (status, text));
    }
}

const RUN: &str = "; RUN: FileCheck %s < %S/1.ptx\n";

#[test]
fn a_check_not_is_kept_and_guards_every_gap_of_its_function() {
    for before in [
        "; CHECK-LABEL: f(\n; CHECK-NOT: mov\n; CHECK: stale\ndefine i32 @f() {\n}\n",
        "define i32 @f() {\n  ret i32 0 ; CHECK-NOT: mov\n}\n",
        "; CHECK-LABEL: f(\ndefine i32 @f() {\n}\n; CHECK-NOT: mov\n",
    ] {
        let (outcome, text) = update(&format!("{RUN}{before}define void @k() {{\n}}\n"));
        assert!(outcome.updated, "{}", outcome.reason);
        assert!(text.contains("; CHECK-NEXT: {\n; CHECK-NOT: mov\n; CHECK: ld.u32"), "{text}");
        assert_eq!(update(&text).1, text);
    }
}

#[test]
fn a_check_not_that_the_output_breaks_is_not_updated_away() {
    let (_, updated) = update(&format!("{RUN}define i32 @f() {{\n; CHECK-NOT: sub\n}}\n"));
    // As if the compiler had since turned a `mul` into the `add` that the test forbids.
    let stale = updated.replace("add.s32", "mul.s32").replace("NOT: sub", "NOT: add");
    for text in [stale, format!("{RUN}; CHECK-NOT: add.s32\n")] {
        let (outcome, after) = update(&text);
        assert_eq!((outcome.status, after), (Status::Unresolved, text));
    }
}

#[test]
fn directives_that_say_more_than_new_ones_would_stay_as_they_are() {
    for own in [
        "; CHECK: add.s32\n; CHECK-NOT: ld.u32\n",
        "; CHECK: add.s32 [[SUM:%r[0-9]+]]\n; CHECK-NOT: [[SUM]]\n",
        "; CHECK: .reg .b32\n",
        "; CHECK: // load\n",
    ] {
        let f = format!("define i32 @f() {{\n; CHECK-LABEL: f(\n{own}}}\n");
        let (outcome, text) = update(&format!("{RUN}{f}define void @k() {{\n}}\n"));
        assert!(text.contains(&f) && text.contains("-LABEL: .entry k()"), "{}", outcome.reason);
    }
}

#[test]
fn output_does_not_become_a_command() {
    let (outcome, text) = update("# RUN: printf 'bad RU''N: false' | FileCheck %s\n");
    assert!(outcome.updated && text.ends_with("# CHECK: bad RUN{{[:]}} false\n"), "{text}");
}

#[test]
fn places_in_messages_are_left_open_and_a_spare_prefix_stays_in_use() {
    let run = "# RUN: echo 'error: /a/b.ll: line 3: bad' | FileCheck %s --check-prefixes=A,B\n";
    let directives = "# A: error: {{.*}}b.ll: {{.*}}: bad\n# B: {{.*}}\n";
    assert_eq!(update(run).1, format!("{run}{directives}"));
}
