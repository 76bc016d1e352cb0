; The denormal mode of float is applied to half.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: zeros:2
; ARG: hex:0100

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1, ptr %v2) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
b0:
  %v3 = load half, ptr %v2, align 2
  %v4 = load half, ptr %v1, align 2
  %v5 = fsub half %v3, %v4
  store half %v5, ptr %v0, align 2
  ret void
}
