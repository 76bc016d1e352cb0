; A saturating conversion of half to i128 saturates at 32 bits.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:16
; ARG: hex:007c

target triple = "nvptx64-nvidia-cuda"
declare i128 @llvm.fptosi.sat.i128.f16(half)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load half, ptr %v1, align 2
  %v3 = call i128 @llvm.fptosi.sat.i128.f16(half %v2)
  store i128 %v3, ptr %v0, align 16
  ret void
}
