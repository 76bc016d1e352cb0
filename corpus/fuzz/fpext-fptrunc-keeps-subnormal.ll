; An extension and a truncation cancel, so a subnormal survives a denormal mode that flushes operands.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:00003000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
b0:
  %v2 = load float, ptr %v1, align 4
  %v3 = fpext float %v2 to double
  %v4 = fptrunc double %v3 to float
  store float %v4, ptr %v0, align 4
  ret void
}
