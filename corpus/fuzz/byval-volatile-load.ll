; A volatile load from a byval argument becomes ld.volatile.param.
; Fails with: llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define internal void @k_f0(ptr %v0, ptr byval(i32) align 4 %v1) {
b0:
  %v2 = load volatile i32, ptr %v1, align 4
  store i32 %v2, ptr %v0, align 4
  ret void
}

define ptx_kernel void @k(ptr %v0, ptr %done) {
b0:
  %v1 = alloca i32, align 16
  call void @k_f0(ptr %v0, ptr byval(i32) align 4 %v1)
  store i32 1, ptr %done, align 4
  ret void
}
