; i1 true in an initialiser is printed as -1, and a load takes the byte for 0 or 1.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(1) global i1 true, align 1

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = load i1, ptr addrspace(1) @k_g0, align 1
  %v2 = zext i1 %v1 to i32
  store i32 %v2, ptr %v0, align 4
  ret void
}
