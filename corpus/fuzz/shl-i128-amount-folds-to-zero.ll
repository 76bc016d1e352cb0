; An i128 shift by an amount that folds to zero leaves its high half undefined.
; Fails with: llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:64
; ARG: zeros:16

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <3 x i32>, ptr %v1, align 16
  %v3 = sext <3 x i32> %v2 to <3 x i128>
  %v4 = mul <3 x i128> %v3, <i128 0, i128 0, i128 -1>
  %v5 = zext <3 x i32> %v2 to <3 x i128>
  %v6 = add <3 x i128> %v4, %v5
  %v7 = shl <3 x i128> <i128 0, i128 0, i128 1>, %v6
  store <3 x i128> %v7, ptr %v0, align 64
  ret void
}
