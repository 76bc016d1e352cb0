; An array of i48 is initialised without the padding of its elements.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:08000000

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(1) global [2 x i48] [i48 1, i48 1], align 8

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i32, ptr %v1, align 4
  %v3 = getelementptr i8, ptr addrspace(1) @k_g0, i32 %v2
  %v4 = load i32, ptr addrspace(1) %v3, align 4
  store i32 %v4, ptr %v0, align 4
  ret void
}
