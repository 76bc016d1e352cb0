; A half or bfloat initialiser is printed as a double, of which ptxas keeps the low bits.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"
@k_g0 = internal addrspace(4) global half 0xH4000, align 2

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = load half, ptr addrspace(4) @k_g0, align 2
  store half %v1, ptr %v0, align 2
  ret void
}
