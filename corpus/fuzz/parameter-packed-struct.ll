; A field of a packed parameter is loaded as if it were aligned.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_80:ptx85
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: u128:0xc42e4067f800001007fffffc0401365
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k([2 x <{ i32, i32 }>] %v0, ptr %v1) {
b0:
  %v2 = extractvalue [2 x <{ i32, i32 }>] %v0, 1
  store <{ i32, i32 }> %v2, ptr %v1, align 1
  ret void
}
