; Each ordering on each kind of access. From sm_70 the access carries it, and seq_cst adds a leading
; fence.sc. Before that, membar surrounds a volatile access or a bare atom.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s --check-prefixes=CHECK,SM90
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_60 -mattr=+ptx87 | FileCheck %s --check-prefixes=CHECK,SM60

; CHECK-LABEL: load_monotonic(
; CHECK:       ld.param
; SM90-NEXT:   ld.relaxed.sys.global.b32
; SM60-NEXT:   ld.volatile.global.b32
; CHECK-NEXT:  st.param
define i32 @load_monotonic(ptr addrspace(1) %p) {
  %v = load atomic i32, ptr addrspace(1) %p monotonic, align 4
  ret i32 %v
}

; CHECK-LABEL: load_acquire(
; CHECK:       ld.param
; SM90-NEXT:   ld.acquire.sys.global.b32
; SM60-NEXT:   ld.volatile.global.b32
; SM60-NEXT:   membar.sys;
; CHECK-NEXT:  st.param
define i32 @load_acquire(ptr addrspace(1) %p) {
  %v = load atomic i32, ptr addrspace(1) %p acquire, align 4
  ret i32 %v
}

; CHECK-LABEL: load_seq_cst(
; SM90:        fence.sc.sys;
; SM90-NEXT:   ld.acquire.sys.global.b32
; SM60:        membar.sys;
; SM60-NEXT:   ld.volatile.global.b32
; SM60-NEXT:   membar.sys;
define i32 @load_seq_cst(ptr addrspace(1) %p) {
  %v = load atomic i32, ptr addrspace(1) %p seq_cst, align 4
  ret i32 %v
}

; CHECK-LABEL: store_release(
; CHECK:       ld.param
; SM90-NEXT:   st.release.sys.global.b32
; SM60-NEXT:   membar.sys;
; SM60-NEXT:   st.volatile.global.b32
; CHECK-NEXT:  ret;
define void @store_release(ptr addrspace(1) %p) {
  store atomic i32 1, ptr addrspace(1) %p release, align 4
  ret void
}

; Before sm_70, an atom on shared memory could lose a concurrent st.
; CHECK-LABEL: store_shared(
; SM90:        st.relaxed.cta.shared.b32
; SM60:        atom.cta.shared.exch.b32
define void @store_shared(ptr addrspace(3) %p) {
  store atomic i32 1, ptr addrspace(3) %p syncscope("block") monotonic, align 4
  ret void
}

; CHECK-LABEL: update_seq_cst(
; SM90:        fence.sc.sys;
; SM90-NEXT:   atom.acq_rel.sys.global.add.u32
; SM60:        membar.sys;
; SM60-NEXT:   atom.sys.global.add.u32
; SM60-NEXT:   membar.sys;
; CHECK-NEXT:  ret;
define void @update_seq_cst(ptr addrspace(1) %p) {
  %old = atomicrmw add ptr addrspace(1) %p, i32 1 seq_cst
  ret void
}

; One atom.cas serves both outcomes, so it acquires for the failure and releases for the success.
; CHECK-LABEL: failure_acquires(
; SM90:        atom.acq_rel.sys.global.cas.b32
; SM60:        membar.sys;
; SM60-NEXT:   atom.sys.global.cas.b32
; SM60-NEXT:   membar.sys;
define void @failure_acquires(ptr addrspace(1) %p) {
  %pair = cmpxchg ptr addrspace(1) %p, i32 0, i32 1 release acquire
  ret void
}

; CHECK-LABEL: failure_is_seq_cst(
; SM90:        fence.sc.sys;
; SM90-NEXT:   atom.acq_rel.sys.global.cas.b32
define void @failure_is_seq_cst(ptr addrspace(1) %p) {
  %pair = cmpxchg ptr addrspace(1) %p, i32 0, i32 1 monotonic seq_cst
  ret void
}
