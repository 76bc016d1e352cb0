; A mode that treats subnormal operands as zero is .ftz for float, and explicit for other types.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK-LABEL: only_float(
; CHECK:       mul.rn.ftz.f32
; CHECK:       setp.lt.bf16
define i1 @only_float(ptr %p, float %a, bfloat %b, bfloat %c) "denormal-fp-math-f32"="preserve-sign" {
  %square = fmul float %a, %a
  store float %square, ptr %p
  %less = fcmp olt bfloat %b, %c
  ret i1 %less
}

; CHECK-LABEL: every_type(
; CHECK:       setp.lt.u64 [[TINY:%p[0-9]+]], %rd{{[0-9]+}}, 0xFFFFFFFFFFFFF;
; CHECK-NEXT:  selp.b64 [[INPUT:%rd[0-9]+]], 0, %rd{{[0-9]+}}, [[TINY]];
; CHECK-NEXT:  sqrt.rn.f64 %rd{{[0-9]+}}, [[INPUT]];
define double @every_type(double %a) "denormal-fp-math"="positive-zero" {
  %r = call double @llvm.sqrt.f64(double %a)
  ret double %r
}
