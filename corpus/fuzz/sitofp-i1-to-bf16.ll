; sitofp of i1 true to bfloat gives +1.
; Fails with: llc-16, llc-19, llc-22
; TARGET: sm_90:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: hex:01000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i32, ptr %v1, align 4
  %v3 = trunc i32 %v2 to i1
  %v4 = sitofp i1 %v3 to bfloat
  store bfloat %v4, ptr %v0, align 2
  ret void
}
