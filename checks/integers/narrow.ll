; An integer that does not fill its register has zeros above it. What could set those is masked,
; and what needs the sign extends it first.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK-LABEL: add_i24(
; CHECK:       add.s32 [[SUM:%r[0-9]+]]
; CHECK-NEXT:  and.b32 %r{{[0-9]+}}, [[SUM]], 0xFFFFFF;
define i24 @add_i24(i24 %a, i24 %b) {
  %r = add i24 %a, %b
  ret i24 %r
}

; CHECK-LABEL: less_i8(
; CHECK:       cvt.s16.s8 [[A:%rs[0-9]+]]
; CHECK-NEXT:  cvt.s16.s8 [[B:%rs[0-9]+]]
; CHECK-NEXT:  setp.lt.s16 %p{{[0-9]+}}, [[A]], [[B]];
define i1 @less_i8(i8 %a, i8 %b) {
  %r = icmp slt i8 %a, %b
  ret i1 %r
}

; As a signed number, true is -1.
; CHECK-LABEL: extend_i1(
; CHECK:       selp.b32 %r{{[0-9]+}}, -1, 0, %p
define i32 @extend_i1(i1 %a) {
  %r = sext i1 %a to i32
  ret i32 %r
}

; PTX clamps a shift's amount, and a rotation takes it modulo the width.
; CHECK-LABEL: rotate(
; CHECK:       and.b64 %rd{{[0-9]+}}, %rd{{[0-9]+}}, 63;
; CHECK:       shl.b64
; CHECK-NEXT:  shr.u64
; CHECK-NEXT:  or.b64
define i64 @rotate(i64 %a, i64 %n) {
  %r = call i64 @llvm.fshr.i64(i64 %a, i64 %a, i64 %n)
  ret i64 %r
}
