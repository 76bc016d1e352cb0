; Two lanes are stored as one mul.wide, so an overflow in one changes the other.
; Fails with: llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 1
; LAUNCH: k grid=1 block=1
; ARG: zeros:16
; ARG: hex:00007600000000000000000000000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <3 x i32>, ptr %v1, align 16
  %v3 = mul nuw nsw <3 x i32> %v2, <i32 1044509, i32 0, i32 0>
  store <3 x i32> %v3, ptr %v0, align 16
  ret void
}
