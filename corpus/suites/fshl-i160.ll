; A funnel shift of an odd width above 128 bits needs a library call for its remainder, and aborts.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:32
; ARG: zeros:32

target triple = "nvptx64-nvidia-cuda"
declare i160 @llvm.fshl.i160(i160, i160, i160)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i160, ptr %v1, align 32
  %v3 = call i160 @llvm.fshl.i160(i160 0, i160 1, i160 %v2)
  store i160 %v3, ptr %v0, align 32
  ret void
}
