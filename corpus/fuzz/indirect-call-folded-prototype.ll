; An indirect call that folds to a direct one keeps its prototype.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_80:ptx78
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: zeros:4
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define void @k_f0() {
b0:
  ret void
}

define internal i32 @k_f1(ptr %v0, ptr %v1, i32 %v2, i32 %v3) {
b0:
  %v4 = load i32, ptr %v0, align 4
  store i32 %v2, ptr %v1, align 4
  store i32 %v3, ptr %v1, align 4
  ret i32 %v4
}

define ptx_kernel void @k(ptr %v0, ptr %v1, ptr %v2) {
b0:
  %v3 = load i32, ptr %v2, align 4
  %v4 = and i32 %v3, 2
  %v5 = trunc i32 %v4 to i1
  %v6 = select i1 %v5, ptr @k_f0, ptr @k_f1
  %v7 = call i32 %v6(ptr %v0, ptr %v1, i32 %v3, i32 zeroext %v4)
  ret void
}
