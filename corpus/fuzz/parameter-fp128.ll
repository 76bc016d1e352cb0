; Parameters and results of fp128, of an odd width above 64 bits, or with an i128 inside crash.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_75:ptx85
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: u128:0x3ffd4e736bbed98d2c1ad209512e0f85
; ARG: zeros:16

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(fp128 %v0, ptr %v1) {
b0:
  store fp128 %v0, ptr %v1, align 16
  ret void
}
