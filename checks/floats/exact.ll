; Where the obvious instruction is not exact.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; Without .rn, ptxas may fuse the two.
; CHECK-LABEL: unfused(
; CHECK:       mul.rn.f32
; CHECK-NEXT:  add.rn.f32 {{.*}}, 0f3F800000;
define float @unfused(float %a, float %b) {
  %product = fmul float %a, %b
  %sum = fadd float %product, 1.0
  ret float %sum
}

; neg and abs may change the payload of a NaN.
; CHECK-LABEL: signs(
; CHECK:       xor.b32 {{.*}}, 0x80000000;
; CHECK-NEXT:  and.b32 {{.*}}, 0x7FFFFFFF;
define float @signs(float %a) {
  %negated = fneg float %a
  %r = call float @llvm.fabs.f32(float %negated)
  ret float %r
}

; x - trunc(x / y) * y is wrong once the quotient is rounded, so the significands are divided.
; CHECK-LABEL: remainder(
; CHECK-NOT:   div
; CHECK:       rem.u64
define float @remainder(float %a, float %b) {
  %r = frem float %a, %b
  ret float %r
}

; The largest number below a half, plus a half, must not reach 1.
; CHECK-LABEL: ties_away(
; CHECK:       add.rz.f32 [[SUM:%r[0-9]+]]
; CHECK-NEXT:  cvt.rzi.f32.f32 %r{{[0-9]+}}, [[SUM]];
define float @ties_away(float %a) {
  %r = call float @llvm.round.f32(float %a)
  ret float %r
}

; cvt clamps by itself, but may turn a NaN into the least integer.
; CHECK-LABEL: saturate(
; CHECK:       cvt.rzi.s32.f64 [[CLAMPED:%r[0-9]+]]
; CHECK-NEXT:  setp.nan.f64 [[NAN:%p[0-9]+]]
; CHECK-NEXT:  selp.b32 %r{{[0-9]+}}, 0, [[CLAMPED]], [[NAN]];
define i32 @saturate(double %a) {
  %r = call i32 @llvm.fptosi.sat.i32.f64(double %a)
  ret i32 %r
}
