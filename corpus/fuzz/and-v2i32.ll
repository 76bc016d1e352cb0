; An and of <2 x i32>, from a truncation to <2 x i1>, cannot be selected on sm_100.
; Fails with: llc-22, clang-23
; TARGET: sm_100:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:1
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <2 x i32>, ptr %v1, align 8
  %v3 = trunc <2 x i32> %v2 to <2 x i1>
  store <2 x i1> %v3, ptr %v0, align 1
  ret void
}
