; Arithmetic on bf16 gets .ftz.
; Fails with: llc-16, llc-19
; TARGET: sm_90:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
b0:
  %v2 = load bfloat, ptr %v1, align 2
  %v3 = fadd bfloat 0xR0000, %v2
  store bfloat %v3, ptr %v0, align 2
  ret void
}
