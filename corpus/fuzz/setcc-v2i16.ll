; A comparison of <2 x i16> that is sign-extended cannot be selected.
; Fails with: llc-19
; TARGET: sm_90:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <2 x i16>, ptr %v1, align 4
  %v3 = icmp ugt <2 x i16> %v2, zeroinitializer
  %v4 = sext <2 x i1> %v3 to <2 x i16>
  store <2 x i16> %v4, ptr %v0, align 4
  ret void
}
