; PTX has no atomics on local memory, even through a generic pointer.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK-LABEL: stack_slot(
; CHECK-NOT:   {{atom|fence}}
; CHECK:       ret;
define i32 @stack_slot() {
  %slot = alloca i32
  store i32 1, ptr %slot
  %old = atomicrmw add ptr %slot, i32 3 seq_cst
  ret i32 %old
}

; CHECK-LABEL: any_pointer(
; CHECK:       isspacep.local [[LOCAL:%p[0-9]+]]
; CHECK-NEXT:  @[[LOCAL]] bra [[PLAIN:\$L[0-9]+]];
; CHECK-NEXT:  atom.relaxed.sys.add.u32
; CHECK:       [[PLAIN]]:
; CHECK-NEXT:  ld.b32
; CHECK-NEXT:  add.s32
; CHECK-NEXT:  st.b32
define i32 @any_pointer(ptr %p) {
  %old = atomicrmw add ptr %p, i32 3 monotonic
  ret i32 %old
}

; A kernel's argument cannot point to a stack.
; CHECK-LABEL: kernel_argument(
; CHECK:       ld.param
; CHECK-NEXT:  atom.relaxed.sys.add.u32
define ptx_kernel void @kernel_argument(ptr %p) {
  %old = atomicrmw add ptr %p, i32 3 monotonic
  ret void
}
