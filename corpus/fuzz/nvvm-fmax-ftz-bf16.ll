; The fmin and fmax intrinsics on bf16 with .ftz cannot be selected.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"
declare bfloat @llvm.nvvm.fmax.ftz.bf16(bfloat, bfloat)

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = call bfloat @llvm.nvvm.fmax.ftz.bf16(bfloat 0xR0000, bfloat 0xR0000)
  store bfloat %v1, ptr %v0, align 2
  ret void
}
