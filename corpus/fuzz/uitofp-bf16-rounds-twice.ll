; Below sm_90, an integer is converted to bfloat through float, and so rounded twice.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 1
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: hex:ffff7fff

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i32, ptr %v1, align 4
  %v3 = uitofp i32 %v2 to bfloat
  store bfloat %v3, ptr %v0, align 2
  ret void
}
