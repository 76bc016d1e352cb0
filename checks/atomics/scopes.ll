; A scope that the target lacks is widened, and one that the memory cannot reach is capped.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s --check-prefixes=CHECK,SM90
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx87 | FileCheck %s --check-prefixes=CHECK,SM80

; CHECK-LABEL: each_scope(
; CHECK:       atom.acquire.cta.global.exch.b32
; SM90-NEXT:   atom.acquire.cluster.global.exch.b32
; SM80-NEXT:   atom.acquire.gpu.global.exch.b32
; CHECK-NEXT:  atom.acquire.gpu.global.exch.b32
; CHECK-NEXT:  atom.acquire.sys.global.exch.b32
define void @each_scope(ptr addrspace(1) %p) {
  %a = atomicrmw xchg ptr addrspace(1) %p, i32 1 syncscope("block") acquire
  %b = atomicrmw xchg ptr addrspace(1) %p, i32 1 syncscope("cluster") acquire
  %c = atomicrmw xchg ptr addrspace(1) %p, i32 1 syncscope("device") acquire
  %d = atomicrmw xchg ptr addrspace(1) %p, i32 1 acquire
  ret void
}

; One thread sees program order anyway.
; CHECK-LABEL: single_thread(
; CHECK:       ld.param
; CHECK-NEXT:  atom.relaxed.cta.global.exch.b32
; CHECK-NEXT:  ret;
define void @single_thread(ptr addrspace(1) %p) {
  %a = atomicrmw xchg ptr addrspace(1) %p, i32 1 syncscope("singlethread") seq_cst
  fence syncscope("singlethread") seq_cst
  ret void
}

; The fence keeps its scope, because it orders accesses to other memory too.
; CHECK-LABEL: shared_memory(
; CHECK:       fence.sc.sys;
; SM90-NEXT:   atom.acq_rel.cluster.shared.exch.b32
; SM80-NEXT:   atom.acq_rel.cta.shared.exch.b32
define void @shared_memory(ptr addrspace(3) %p) {
  %a = atomicrmw xchg ptr addrspace(3) %p, i32 1 seq_cst
  ret void
}
