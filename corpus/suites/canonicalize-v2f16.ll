; canonicalize of bfloat or of a pair cannot be selected.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
declare <2 x half> @llvm.canonicalize.v2f16(<2 x half>)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <2 x half>, ptr %v1, align 4
  %v3 = call <2 x half> @llvm.canonicalize.v2f16(<2 x half> %v2)
  store <2 x half> %v3, ptr %v0, align 4
  ret void
}
