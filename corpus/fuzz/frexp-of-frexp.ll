; frexp of the fraction from another frexp gives the exponent of the first.
; Fails with: llc-19
; TARGET: sm_80:ptx85
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: hex:00c00000

target triple = "nvptx64-nvidia-cuda"
declare { float, i32 } @llvm.frexp.f32.i32(float)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load float, ptr %v1, align 4
  %v3 = call { float, i32 } @llvm.frexp.f32.i32(float %v2)
  %v4 = extractvalue { float, i32 } %v3, 0
  %v5 = call { float, i32 } @llvm.frexp.f32.i32(float %v4)
  store { float, i32 } %v5, ptr %v0, align 4
  ret void
}
