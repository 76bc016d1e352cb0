; Operands of inline assembly go in the registers that their constraints name.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK-LABEL: registers(
; CHECK:       mov.b32 [[FIVE:%r[0-9]+]], 5;
; CHECK-NEXT:  selp.b32 %r{{[0-9]+}}, %r1, [[FIVE]], %p1;
define i32 @registers(i32 %a, i1 %c) {
  %r = call i32 asm "selp.b32 $0, $1, $2, $3;", "=r,r,r,b"(i32 %a, i32 5, i1 %c)
  ret i32 %r
}

; A tied input is copied, since its own register may be read later.
; CHECK-LABEL: tied(
; CHECK:       mov.b64 [[BOTH:%rd[0-9]+]], %rd1;
; CHECK-NEXT:  add.s64 [[BOTH]], [[BOTH]], -3;
define i64 @tied(i64 %a) {
  %r = call i64 asm "add.s64 $0, $0, ${1:n};", "=l,n,0"(i32 3, i64 %a)
  ret i64 %r
}
