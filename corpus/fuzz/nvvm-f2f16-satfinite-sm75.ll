; f2f16 with .satfinite is refused below sm_80, where ptxas accepts it.
; Fails with: llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"
declare half @llvm.nvvm.f2f16.rz.satfinite(float)

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = call half @llvm.nvvm.f2f16.rz.satfinite(float 0.0)
  store half %v1, ptr %v0, align 2
  ret void
}
