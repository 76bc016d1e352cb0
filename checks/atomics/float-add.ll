; atom.add.f32 flushes subnormal numbers in global memory and keeps them in shared memory, so it is
; used only where that is what the function's mode asks for.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; CHECK-LABEL: ieee(
; CHECK:       add.rn.f32
; CHECK-NEXT:  atom.relaxed.sys.global.cas.b32
; CHECK:       atom.relaxed.cluster.shared.add.f32
define void @ieee(ptr addrspace(1) %g, ptr addrspace(3) %s, float %v) {
  %a = atomicrmw fadd ptr addrspace(1) %g, float %v monotonic
  %b = atomicrmw fadd ptr addrspace(3) %s, float %v monotonic
  ret void
}

; CHECK-LABEL: flushing(
; CHECK:       atom.relaxed.sys.global.add.f32
; CHECK:       add.rn.ftz.f32
; CHECK-NEXT:  atom.relaxed.cluster.shared.cas.b32
define void @flushing(ptr addrspace(1) %g, ptr addrspace(3) %s, float %v) "denormal-fp-math-f32"="preserve-sign" {
  %a = atomicrmw fadd ptr addrspace(1) %g, float %v monotonic
  %b = atomicrmw fadd ptr addrspace(3) %s, float %v monotonic
  ret void
}

; atom.add.f16x2 is atomic only lane by lane.
; CHECK-LABEL: halves(
; CHECK:       atom.relaxed.sys.global.add.noftz.f16
; CHECK:       atom.relaxed.sys.global.cas.b32
define void @halves(ptr addrspace(1) %p, half %one, <2 x half> %two) {
  %a = atomicrmw fadd ptr addrspace(1) %p, half %one monotonic
  %b = atomicrmw fadd ptr addrspace(1) %p, <2 x half> %two monotonic
  ret void
}
