; A vector of i1 overruns its parameter.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: hex:ffff

target triple = "nvptx64-nvidia-cuda"

define <2 x i1> @k_f0(<2 x i1> %v0) {
b0:
  ret <2 x i1> %v0
}

define ptx_kernel void @k(ptr %out) {
b0:
  %v0 = call <2 x i1> @k_f0(<2 x i1> zeroinitializer)
  %v1 = zext <2 x i1> %v0 to <2 x i8>
  store <2 x i8> %v1, ptr %out, align 2
  ret void
}
