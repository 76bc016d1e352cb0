; A splat of a float inside a struct initialiser is dropped.
; Fails with: clang-23
; TARGET: sm_80:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"
@k_g0 = global { i32, <2 x float> } { i32 0, <2 x float> <float 14.0, float 14.0> }, align 16

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = getelementptr { i32, <2 x float> }, ptr @k_g0, i32 0, i32 1
  %v2 = load <2 x float>, ptr %v1, align 8
  store <2 x float> %v2, ptr %v0, align 8
  ret void
}
