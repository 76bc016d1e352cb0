; At -O0 an atomic store to a stack slot keeps its ordering, which PTX allows only on global and shared memory.
; Fails with: llc-22, clang-23
; TARGET: sm_90:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = alloca i32, align 4
  store atomic i32 0, ptr %v1 syncscope("block") monotonic, align 4
  store i32 1, ptr %v0, align 4
  ret void
}
