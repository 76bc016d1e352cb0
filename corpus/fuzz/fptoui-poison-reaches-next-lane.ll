; An out-of-range lane of an fptoui to i8 changes the next lane.
; Fails with: llc-15, llc-16
; TARGET: sm_80:ptx78
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:0000807f000000000000000000000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <3 x float>, ptr %v1, align 16
  %v3 = fptoui <3 x float> %v2 to <3 x i8>
  store <3 x i8> %v3, ptr %v0, align 4
  ret void
}
