; The 64-bit rotate intrinsics ignore bit 5 of the amount.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_80:ptx78
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: hex:ff000000

target triple = "nvptx64-nvidia-cuda"
declare i64 @llvm.nvvm.rotate.b64(i64, i32)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i32, ptr %v1, align 4
  %v3 = call i64 @llvm.nvvm.rotate.b64(i64 1, i32 %v2)
  store i64 %v3, ptr %v0, align 8
  ret void
}
