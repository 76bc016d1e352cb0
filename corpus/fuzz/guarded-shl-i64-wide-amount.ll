; A select that guards a 64-bit shift is dropped, and the amount cut to 32 bits.
; Fails with: llc-22
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: hex:00000000000000ff

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i64, ptr %v1, align 8
  %v3 = icmp uge i64 %v2, 64
  %v4 = shl i64 1, %v2
  %v5 = select i1 %v3, i64 0, i64 %v4
  store i64 %v5, ptr %v0, align 8
  ret void
}
