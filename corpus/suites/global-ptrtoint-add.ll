; An initialiser that adds to a ptrtoint is dropped.
; Fails with: llc-15, llc-16, llc-19, llc-22
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:08000000

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(1) global [4 x i32] zeroinitializer
@k_g1 = addrspace(1) global [2 x i64] [i64 0, i64 add (i64 ptrtoint (ptr addrspace(1) @k_g0 to i64), i64 4)], align 8

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load i32, ptr %v1, align 4
  %v3 = getelementptr i8, ptr addrspace(1) @k_g1, i32 %v2
  %v4 = load i64, ptr addrspace(1) %v3, align 8
  %v5 = inttoptr i64 %v4 to ptr addrspace(1)
  %v6 = load i32, ptr addrspace(1) %v5, align 4
  store i32 %v6, ptr %v0, align 4
  ret void
}
