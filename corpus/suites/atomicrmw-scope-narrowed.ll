; A native atomicrmw loses its scope, so that system scope becomes .gpu.
; Fails with: llc-15, llc-16, llc-19, llc-22
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr addrspace(1) %v0) {
b0:
  %v1 = atomicrmw xchg ptr addrspace(1) %v0, i32 0 monotonic, align 4
  ret void
}
