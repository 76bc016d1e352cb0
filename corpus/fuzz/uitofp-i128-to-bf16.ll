; An i128 is converted to bfloat through float, and so rounded twice.
; Fails with: llc-22, clang-23
; TARGET: sm_100:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: hex:00000000fffffe010000000000000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i128, ptr %v1, align 16
  %v3 = uitofp i128 %v2 to bfloat
  store bfloat %v3, ptr %v0, align 2
  ret void
}
