; A cmpxchg, or a loop around one, loses its ordering and scope.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_75:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = cmpxchg ptr %v0, i32 0, i32 0 seq_cst monotonic, align 4
  ret void
}
