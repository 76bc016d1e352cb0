; Two lanes are packed as if neither had overflowed, so a poison lane changes the next.
; Fails with: llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:16
; ARG: hex:00000000ffffffff000000000000000000000000000000000000000000000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <3 x i64>, ptr %v1, align 32
  %v3 = trunc nuw <3 x i64> %v2 to <3 x i32>
  store <3 x i32> %v3, ptr %v0, align 16
  ret void
}
