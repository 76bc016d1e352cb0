; lrint and llrint abort.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
declare i32 @llvm.lrint.i32.f32(float)

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = call i32 @llvm.lrint.i32.f32(float 0.0)
  store i32 %v1, ptr %v0, align 4
  ret void
}
