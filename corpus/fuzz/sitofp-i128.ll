; A conversion of i128 to float aborts.
; Fails with: llc-15, llc-16, llc-19, llc-22
; TARGET: sm_80:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: zeros:16

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i128, ptr %v1, align 16
  %v3 = sitofp i128 %v2 to float
  store float %v3, ptr %v0, align 4
  ret void
}
