; A volatile load through a readonly noalias parameter becomes ld.global.nc, which ptxas may merge or drop.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_90:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr noalias readonly %v0, ptr %v1) {
b0:
  %v2 = load volatile i32, ptr %v0, align 4
  store i32 %v2, ptr %v1, align 4
  ret void
}
