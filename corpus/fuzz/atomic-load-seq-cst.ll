; Ordered atomic loads and stores, and fences, cannot be selected.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_80:ptx78
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = load atomic i32, ptr %v0 syncscope("block") seq_cst, align 4
  ret void
}
