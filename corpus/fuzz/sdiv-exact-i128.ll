; An exact signed division of i128 by a power of two aborts.
; Fails with: llc-15, llc-16, llc-19, llc-22
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:16
; ARG: hex:18000000000000000000000000000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i128, ptr %v1, align 16
  %v3 = sdiv exact i128 %v2, 4
  store i128 %v3, ptr %v0, align 16
  ret void
}
