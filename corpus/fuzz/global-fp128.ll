; A global of fp128 crashes.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_80:ptx85
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(1) global fp128 0xL00000000000000000000000000000000, align 16

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = addrspacecast ptr addrspace(1) @k_g0 to ptr
  %v2 = load i32, ptr %v1, align 4
  store i32 %v2, ptr %v0, align 4
  ret void
}
