; The intrinsic bf2h.rn cannot be selected.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_90:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"
declare i16 @llvm.nvvm.bf2h.rn(bfloat)

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = call i16 @llvm.nvvm.bf2h.rn(bfloat 0xR0000)
  store i16 %v1, ptr %v0, align 2
  ret void
}
