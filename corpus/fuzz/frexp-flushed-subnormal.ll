; frexp scales a subnormal with a multiplication that flushes it, and gives 0.5.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: hex:00001300

target triple = "nvptx64-nvidia-cuda"
declare { float, i32 } @llvm.frexp.f32.i32(float)

define ptx_kernel void @k(ptr %v0, ptr %v1) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
b0:
  %v2 = load float, ptr %v1, align 4
  %v3 = call { float, i32 } @llvm.frexp.f32.i32(float %v2)
  store { float, i32 } %v3, ptr %v0, align 4
  ret void
}
