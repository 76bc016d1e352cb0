; An i101 initialiser loses its top bits.
; Fails with: llc-22
; TARGET: sm_80:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:16

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(1) global i101 -1267650600228229401496703205376, align 16

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = load i101, ptr addrspace(1) @k_g0, align 16
  %v2 = zext i101 %v1 to i128
  store i128 %v2, ptr %v0, align 16
  ret void
}
