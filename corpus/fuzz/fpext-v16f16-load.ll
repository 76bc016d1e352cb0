; A load of a long vector and an fpext become a load with no conversion.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_75:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:64
; ARG: hex:7041000000000000000000000000000000000000000000000000000000000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <16 x half>, ptr %v1, align 32
  %v3 = fpext <16 x half> %v2 to <16 x float>
  store <16 x float> %v3, ptr %v0, align 64
  ret void
}
