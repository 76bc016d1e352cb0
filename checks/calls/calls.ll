; Direct, indirect and variadic calls.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK:     .extern .func (.param .b32 func_retval0) callee(
; CHECK:     .extern .func variadic(
; CHECK-NOT: unused
declare i32 @callee(i32)
declare void @variadic(i32, ...)
declare void @unused()

; CHECK-LABEL: direct(
; CHECK:       st.param.b32 [$arg0], 7;
; CHECK:       call ($result), callee, ($arg0);
; CHECK-NEXT:  ld.param.b32 %r{{[0-9]+}}, [$result];
define i32 @direct() {
  %r = call i32 @callee(i32 7)
  ret i32 %r
}

; CHECK-LABEL: through_pointer(
; CHECK:       [[PROTOTYPE:\$prototype[0-9]+]]: .callprototype (.param .b32 _) _ (.param .b64 _);
; CHECK-NEXT:  call ($result), %rd1, ($arg0), [[PROTOTYPE]];
define float @through_pointer(ptr %f) {
  %r = call float %f(i64 7)
  ret float %r
}

; The extra arguments go in a buffer, each at its own alignment.
; CHECK-LABEL: extra_arguments(
; CHECK:       .local .align 8 .b8 $slot1[16];
; CHECK:       st.local.b8 [[[BUFFER:%rd[0-9]+]]], 2;
; CHECK-NEXT:  st.local.b64 [[[BUFFER]]+8], 3;
; CHECK-NEXT:  cvta.local.u64 [[LIST:%rd[0-9]+]], [[BUFFER]];
; CHECK:       st.param.b64 [$arg1], [[LIST]];
define void @extra_arguments() {
  call void (i32, ...) @variadic(i32 1, i8 2, i64 3)
  ret void
}
