; Below sm_80, fma on bfloat is computed in float, and so rounded twice.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_75:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: hex:c000
; ARG: hex:6652

target triple = "nvptx64-nvidia-cuda"
declare bfloat @llvm.fma.bf16(bfloat, bfloat, bfloat)

define ptx_kernel void @k(ptr %v0, ptr %v1, ptr %v2) {
b0:
  %v3 = load bfloat, ptr %v2, align 2
  %v4 = load bfloat, ptr %v1, align 2
  %v5 = call bfloat @llvm.fma.bf16(bfloat %v3, bfloat %v4, bfloat %v4)
  store bfloat %v5, ptr %v0, align 2
  ret void
}
