; A <2 x i8> is passed as four bytes in a parameter of two.
; Fails with: llc-19
; TARGET: sm_80:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define internal <2 x i8> @k_f0() {
b0:
  ret <2 x i8> zeroinitializer
}

define ptx_kernel void @k(ptr %done) {
b0:
  %v0 = call <2 x i8> @k_f0()
  store i32 1, ptr %done, align 4
  ret void
}
