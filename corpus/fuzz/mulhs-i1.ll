; The high half of a product of two i1 cannot be selected.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: zeros:4
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1, ptr %v2) {
b0:
  %v3 = load i32, ptr %v1, align 4
  %v4 = load i32, ptr %v2, align 4
  %v5 = trunc i32 %v4 to i1
  %v6 = sext i1 %v5 to i2
  %v7 = trunc i32 %v3 to i1
  %v8 = sext i1 %v7 to i2
  %v9 = mul i2 %v6, %v8
  %v10 = lshr i2 %v9, 1
  %v11 = zext i2 %v10 to i32
  store i32 %v11, ptr %v0, align 4
  ret void
}
