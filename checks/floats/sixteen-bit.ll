; half and bfloat on targets with and without their instructions, always with the result of one
; rounding.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s --check-prefixes=CHECK,SM90
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_75 -mattr=+ptx87 | FileCheck %s --check-prefixes=CHECK,SM75

; CHECK-LABEL: add_bfloat(
; SM90:        add.rn.bf16
; SM75:        add.rn.f32
; SM75:        add.s32 {{.*}}, 32767;
; SM75:        setp.nan.f32
define bfloat @add_bfloat(bfloat %a, bfloat %b) {
  %r = fadd bfloat %a, %b
  ret bfloat %r
}

; CHECK-LABEL: divide_half(
; CHECK:       div.rn.f32 [[WIDE:%r[0-9]+]]
; CHECK-NEXT:  cvt.rn.f16.f32 %rs{{[0-9]+}}, [[WIDE]];
define half @divide_half(half %a, half %b) {
  %r = fdiv half %a, %b
  ret half %r
}

; Rounding to the nearest twice could create a tie. Taking the odd neighbour first cannot.
; CHECK-LABEL: fma_bfloat(
; SM90:        fma.rn.bf16
; SM75:        fma.rm.f32 [[BELOW:%r[0-9]+]]
; SM75-NEXT:   fma.rp.f32 [[ABOVE:%r[0-9]+]]
; SM75:        selp.b32 %r{{[0-9]+}}, [[BELOW]], [[ABOVE]],
define bfloat @fma_bfloat(bfloat %a, bfloat %b, bfloat %c) {
  %r = call bfloat @llvm.fma.bf16(bfloat %a, bfloat %b, bfloat %c)
  ret bfloat %r
}

; CHECK-LABEL: double_to_bfloat(
; CHECK:       cvt.rm.f32.f64
; CHECK:       cvt.rp.f32.f64
; SM90:        cvt.rn.bf16.f32
define bfloat @double_to_bfloat(double %a) {
  %r = fptrunc double %a to bfloat
  ret bfloat %r
}
