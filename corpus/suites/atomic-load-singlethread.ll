; Atomics and fences at singlethread scope abort.
; Fails with: llc-22
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr addrspace(1) %v0) {
b0:
  %v1 = load atomic i32, ptr addrspace(1) %v0 syncscope("singlethread") monotonic, align 4
  ret void
}
