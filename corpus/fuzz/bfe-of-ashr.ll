; An arithmetic shift and a mask become bfe.u, which loses the copies of the sign.
; Fails with: llc-15, llc-16
; TARGET: sm_80:ptx78
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: hex:0000000000000080

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i64, ptr %v1, align 8
  %v3 = ashr i64 %v2, 63
  %v4 = and i64 %v3, 3
  store i64 %v4, ptr %v0, align 8
  ret void
}
