; An i40 global is declared as .u40.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 1
; LAUNCH: k grid=1 block=1
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(4) global i40 0, align 8

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = addrspacecast ptr addrspace(4) @k_g0 to ptr
  %v2 = load i40, ptr %v1, align 8
  store i40 %v2, ptr %v0, align 8
  ret void
}
