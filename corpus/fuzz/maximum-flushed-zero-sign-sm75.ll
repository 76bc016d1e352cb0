; Under a flushing denormal mode, the maximum of a positive subnormal and -0 is -0.
; Fails with: clang-23
; TARGET: sm_75:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:00000080
; ARG: hex:00007e00

target triple = "nvptx64-nvidia-cuda"
declare float @llvm.maximum.f32(float, float)

define ptx_kernel void @k(ptr %v0, ptr %v1, ptr %v2) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
b0:
  %v3 = load float, ptr %v2, align 4
  %v4 = load float, ptr %v1, align 4
  %v5 = call float @llvm.maximum.f32(float %v3, float %v4)
  store float %v5, ptr %v0, align 4
  ret void
}
