; scmp and ucmp to i128 give -1 in the low half only.
; Fails with: llc-19
; TARGET: sm_80:ptx85
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:16

target triple = "nvptx64-nvidia-cuda"
declare i128 @llvm.scmp.i128.i128(i128, i128)

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = call i128 @llvm.scmp.i128.i128(i128 0, i128 1)
  store i128 %v1, ptr %v0, align 16
  ret void
}
