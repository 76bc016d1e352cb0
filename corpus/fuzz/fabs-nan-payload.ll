; fabs may change the payload of a NaN.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:010080ff

target triple = "nvptx64-nvidia-cuda"
declare float @llvm.fabs.f32(float)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load float, ptr %v1, align 4
  %v3 = call float @llvm.fabs.f32(float %v2)
  store float %v3, ptr %v0, align 4
  ret void
}
