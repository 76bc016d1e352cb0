; Parameters are laid out as llc lays them out, so that one launch serves both.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK-LABEL: .visible .entry kernel(
; CHECK-NEXT:  .param .u8 kernel_param_0,
; CHECK-NEXT:  .param .u32 kernel_param_1,
; CHECK-NEXT:  .param .f64 kernel_param_2,
; CHECK-NEXT:  .param .align 2 .b8 kernel_param_3[2],
; CHECK-NEXT:  .param .align 16 .b8 kernel_param_4[16],
; CHECK-NEXT:  .param .align 1 .b8 kernel_param_5[5]
define ptx_kernel void @kernel(i1 %a, i24 %b, double %c, half %d, <3 x i32> %e, <{ i8, i32 }> %f) {
  ret void
}

; A device function's integers take at least 32 bits.
; CHECK-LABEL: .visible .func (.param .b32 func_retval0) extended(
; CHECK-NEXT:  .param .b32 extended_param_0
; CHECK:       cvt.s32.s16 [[WIDE:%r[0-9]+]]
; CHECK-NEXT:  st.param.b32 [func_retval0], [[WIDE]];
define signext i8 @extended(i8 %a) {
  ret i8 %a
}

; The callee may write to a byval parameter, so it gets a copy on the stack.
; CHECK-LABEL: by_value(
; CHECK:       ld.param.b64 [[BOTH:%rd[0-9]+]], [by_value_param_0];
; CHECK-NEXT:  st.local.b64 {{.*}}, [[BOTH]];
define ptx_kernel void @by_value(ptr byval([2 x i32]) align 8 %pair) {
  store i32 1, ptr %pair
  ret void
}

; CHECK-LABEL: grid_constant(
; CHECK-NOT:   .local
; CHECK:       cvta.param.u64
define ptx_kernel void @grid_constant(ptr byval(i32) align 4 "nvvm.grid_constant" %p, ptr %out) {
  %v = load i32, ptr %p
  store i32 %v, ptr %out
  ret void
}
