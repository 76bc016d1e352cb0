; A variable index into a vector of odd-width lanes is scaled by whole bytes.
; Fails with: llc-15, llc-16
; TARGET: sm_80:ptx78
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: hex:01000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i32, ptr %v1, align 4
  %v3 = insertelement <2 x i27> zeroinitializer, i27 1, i32 %v2
  %v4 = zext <2 x i27> %v3 to <2 x i32>
  store <2 x i32> %v4, ptr %v0, align 8
  ret void
}
