; Extending a vector that was taken out of a struct crashes.
; Fails with: llc-16
; TARGET: sm_80:ptx78
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = extractvalue { float, <2 x i16> } zeroinitializer, 1
  %v2 = zext <2 x i16> %v1 to <2 x i32>
  store <2 x i32> %v2, ptr %v0, align 8
  ret void
}
