; A constant half or bfloat argument crashes.
; Fails with: llc-16, llc-19
; TARGET: sm_90:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"

define void @k_f0(ptr addrspace(1) %v0, bfloat %v1) {
b0:
  store bfloat %v1, ptr addrspace(1) %v0, align 2
  ret void
}

define ptx_kernel void @k(ptr addrspace(1) %v0) {
b0:
  call void @k_f0(ptr addrspace(1) %v0, bfloat 0xR0000)
  ret void
}
