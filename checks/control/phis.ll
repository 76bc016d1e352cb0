; An edge assigns all its phis at once.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; The two phis swap, so one goes through a temporary. They change only if the loop goes on, so the
; exit still sees the old %a.
; CHECK-LABEL: swap(
; CHECK:       mov.b32 [[A:%r[0-9]+]], 1;
; CHECK-NEXT:  mov.b32 [[B:%r[0-9]+]], 2;
; CHECK-NEXT:  [[LOOP:\$L[0-9]+]]:
; CHECK:       @!%p{{[0-9]+}} bra [[OUT:\$L[0-9]+]];
; CHECK-NEXT:  mov.b32 [[OLD:%r[0-9]+]], [[A]];
; CHECK-NEXT:  mov.b32 [[A]], [[B]];
; CHECK-NEXT:  mov.b32 [[B]], [[OLD]];
; CHECK-NEXT:  bra [[LOOP]];
; CHECK-NEXT:  [[OUT]]:
; CHECK:       st.param.b32 [func_retval0], [[A]];
define i32 @swap(ptr %flag) {
entry:
  br label %loop
loop:
  %a = phi i32 [ 1, %entry ], [ %b, %loop ]
  %b = phi i32 [ 2, %entry ], [ %a, %loop ]
  %again = load volatile i1, ptr %flag
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %a
}
