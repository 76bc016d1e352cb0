; A cmpxchg on a stack slot, or an atomic that expands to one, becomes atom.local.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %done) {
b0:
  %v0 = alloca i32, align 4
  %v1 = cmpxchg ptr %v0, i32 0, i32 0 monotonic monotonic, align 4
  store i32 1, ptr %done, align 4
  ret void
}
