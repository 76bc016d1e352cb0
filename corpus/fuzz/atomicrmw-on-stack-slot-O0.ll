; At -O0 an atomicrmw on a stack slot stays an atom, which PTX does not define on local memory.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %done) {
b0:
  %v0 = alloca i32, align 4
  %v1 = atomicrmw xchg ptr %v0, i32 0 monotonic, align 4
  store i32 1, ptr %done, align 4
  ret void
}
