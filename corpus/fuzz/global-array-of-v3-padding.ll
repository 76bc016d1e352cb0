; An array of <3 x float> is initialised without its padding.
; Fails with: llc-15, llc-16, llc-19, llc-22
; TARGET: sm_75:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:01000000

target triple = "nvptx64-nvidia-cuda"
@k_g0 = internal addrspace(1) constant [2 x <3 x float>] [<3 x float> <float 0xFFF0000000000000, float 0x7FF0000000000000, float 0x3A88000000000000>, <3 x float> <float 0x3FF5586C00000000, float 0xC1D0000000000000, float 0x40309D6700000000>], align 16

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i32, ptr %v1, align 4
  %v3 = getelementptr [2 x <3 x float>], ptr addrspace(1) @k_g0, i32 0, i32 %v2
  %v4 = load float, ptr addrspace(1) %v3, align 4
  store float %v4, ptr %v0, align 4
  ret void
}
