; cvt.ftz.f32.bf16 is emitted below sm_90.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_80:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
b0:
  %v2 = load bfloat, ptr %v1, align 2
  %v3 = fadd bfloat %v2, %v2
  store bfloat %v3, ptr %v0, align 2
  ret void
}
