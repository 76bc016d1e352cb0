; ldexp on half is wrong for exponents far out of range.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: hex:0042
; ARG: hex:00000080

target triple = "nvptx64-nvidia-cuda"
declare half @llvm.ldexp.f16.i32(half, i32)

define ptx_kernel void @k(ptr %v0, ptr %v1, ptr %v2) {
b0:
  %v3 = load half, ptr %v1, align 2
  %v4 = load i32, ptr %v2, align 4
  %v5 = call half @llvm.ldexp.f16.i32(half %v3, i32 %v4)
  store half %v5, ptr %v0, align 2
  ret void
}
