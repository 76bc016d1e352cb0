; Address spaces and stack slots, at each size of pointer.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s --check-prefixes=CHECK,LONG
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 --nvptx-short-ptr | FileCheck %s --check-prefixes=CHECK,SHORT
; RUN: llc < %s -mtriple=nvptx -mcpu=sm_60 -mattr=+ptx87 | FileCheck %s --check-prefixes=CHECK,NARROW

; LONG:   .address_size 64
; SHORT:  .address_size 64
; NARROW: .address_size 32

; CHECK-LABEL: to_generic(
; LONG:        ld.param.b64
; SHORT:       ld.param.b32
; SHORT-NEXT:  cvt.u64.u32
; LONG-NEXT:   cvta.shared.u64
; SHORT-NEXT:  cvta.shared.u64
; NARROW:      cvta.shared.u32
define ptr @to_generic(ptr addrspace(3) %p) {
  %generic = addrspacecast ptr addrspace(3) %p to ptr
  ret ptr %generic
}

; Each slot is a variable of its own, so a simulator can check its bounds.
; CHECK-LABEL: slots(
; CHECK:       .local .align 16 .b8 $slot1[12];
; CHECK-NEXT:  .local .align 1 .b8 $slot2[1];
; LONG:        alloca.u64 {{.*}}, 32;
; SHORT:       alloca.u32 {{.*}}, 32;
; NARROW:      alloca.u32 {{.*}}, 32;
define void @slots(i32 %count) {
  %array = alloca [3 x i32], align 16
  %byte = alloca i8
  %dynamic = alloca i32, i32 %count, align 32
  ret void
}
