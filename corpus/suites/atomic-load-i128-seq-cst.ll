; A seq_cst load or store of i128 aborts.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_90:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:16

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr addrspace(1) %v0) {
b0:
  %v1 = load atomic i128, ptr addrspace(1) %v0 seq_cst, align 16
  ret void
}
