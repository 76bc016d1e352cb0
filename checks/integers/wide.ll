; An integer of more than 64 bits is several registers, and nothing becomes a library call.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s --implicit-check-not=call

; CHECK-LABEL: add_i192(
; CHECK:       add.cc.u64
; CHECK-NEXT:  addc.cc.u64
; CHECK-NEXT:  addc.u64
define i192 @add_i192(i192 %a, i192 %b) {
  %r = add i192 %a, %b
  ret i192 %r
}

; Only the top word is signed, and it decides unless it is tied.
; CHECK-LABEL: less_i128(
; CHECK:       setp.lt.u64
; CHECK-NEXT:  setp.lt.s64
; CHECK-NEXT:  setp.eq.b64
define i1 @less_i128(i128 %a, i128 %b) {
  %r = icmp slt i128 %a, %b
  ret i1 %r
}

; A constant amount only moves words and bits.
; CHECK-LABEL: shift_i128(
; CHECK:       ld.param.v2.b64 {[[LOW:%rd[0-9]+]],
; CHECK-NEXT:  shl.b64 %rd{{[0-9]+}}, [[LOW]], 6;
; CHECK-NOT:   selp
define i128 @shift_i128(i128 %a) {
  %r = shl i128 %a, 70
  ret i128 %r
}

; One step for each bit.
; CHECK-LABEL: divide_i100(
; CHECK:       mov.b32 [[STEPS:%r[0-9]+]], 100;
; CHECK-NEXT:  [[AGAIN:\$L[0-9]+]]:
; CHECK:       setp.ne.b32 [[MORE:%p[0-9]+]], [[STEPS]], 0;
; CHECK-NEXT:  @[[MORE]] bra [[AGAIN]];
define i100 @divide_i100(i100 %a, i100 %b) {
  %r = udiv i100 %a, %b
  ret i100 %r
}
