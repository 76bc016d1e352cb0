; A funnel shift of an odd width above 64 bits needs a library call for its remainder, and aborts.
; Fails with: llc-15, llc-16, llc-19, llc-22
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:16
; ARG: hex:49000000000000000000000000000000

target triple = "nvptx64-nvidia-cuda"
declare i72 @llvm.fshl.i72(i72, i72, i72)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i72, ptr %v1, align 16
  %v3 = call i72 @llvm.fshl.i72(i72 1, i72 0, i72 %v2)
  store i72 %v3, ptr %v0, align 16
  ret void
}
