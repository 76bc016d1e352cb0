; What no single atom does is a compare-and-swap loop, on the enclosing word if need be.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; The first guess is a strong load, so that it does not race.
; CHECK-LABEL: nand(
; CHECK:       ld.relaxed.sys.global.b32 [[GUESS:%r[0-9]+]], [[[P:%rd[0-9]+]]];
; CHECK-NEXT:  [[AGAIN:\$L[0-9]+]]:
; CHECK-NEXT:  and.b32 [[AND:%r[0-9]+]], [[GUESS]],
; CHECK-NEXT:  not.b32 [[NEW:%r[0-9]+]], [[AND]];
; CHECK-NEXT:  atom.acquire.sys.global.cas.b32 [[FOUND:%r[0-9]+]], [[[P]]], [[GUESS]], [[NEW]];
; CHECK-NEXT:  setp.ne.b32 [[MISSED:%p[0-9]+]], [[FOUND]], [[GUESS]];
; CHECK-NEXT:  mov.b32 [[GUESS]], [[FOUND]];
; CHECK-NEXT:  @[[MISSED]] bra [[AGAIN]];
define i32 @nand(ptr addrspace(1) %p, i32 %v) {
  %old = atomicrmw nand ptr addrspace(1) %p, i32 %v acquire
  ret i32 %old
}

; CHECK-LABEL: byte_add(
; CHECK:       and.b64 [[WORD:%rd[0-9]+]], %rd{{[0-9]+}}, -4;
; CHECK:       bfi.b32 [[NEW:%r[0-9]+]], %r{{[0-9]+}}, [[GUESS:%r[0-9]+]], %r{{[0-9]+}}, 8;
; CHECK-NEXT:  atom.relaxed.sys.global.cas.b32 %r{{[0-9]+}}, [[[WORD]]], [[GUESS]], [[NEW]];
define i8 @byte_add(ptr addrspace(1) %p, i8 %v) {
  %old = atomicrmw add ptr addrspace(1) %p, i8 %v monotonic
  ret i8 %old
}

; Ones leave the neighbouring bytes as they are, so this needs no loop.
; CHECK-LABEL: byte_and(
; CHECK:       bfi.b32 [[MASK:%r[0-9]+]], %r{{[0-9]+}}, -1, %r{{[0-9]+}}, 8;
; CHECK-NEXT:  atom.relaxed.sys.global.and.b32 {{.*}}, [[MASK]];
; CHECK-NOT:   bra
define i8 @byte_and(ptr addrspace(1) %p, i8 %v) {
  %old = atomicrmw and ptr addrspace(1) %p, i8 %v monotonic
  ret i8 %old
}

; CHECK-LABEL: wide_add(
; CHECK:       ld.relaxed.sys.global.b128
; CHECK:       add.cc.u64
; CHECK-NEXT:  addc.u64
; CHECK:       atom.relaxed.sys.global.cas.b128
define i128 @wide_add(ptr addrspace(1) %p, i128 %v) {
  %old = atomicrmw add ptr addrspace(1) %p, i128 %v monotonic
  ret i128 %old
}
