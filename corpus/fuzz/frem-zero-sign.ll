; frem loses the sign of a zero result.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 1
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:000000bf

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load float, ptr %v1, align 4
  %v3 = frem float %v2, %v2
  store float %v3, ptr %v0, align 4
  ret void
}
