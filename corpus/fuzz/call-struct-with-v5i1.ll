; A vector of i1 in an argument overwrites the next field.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"

define <5 x float> @k_f0(ptr addrspace(1) %v0, { { <5 x i1>, <2 x i8> }, <2 x i32> } %v1) {
b0:
  %v2 = extractvalue { { <5 x i1>, <2 x i8> }, <2 x i32> } %v1, 0
  %v3 = extractvalue { <5 x i1>, <2 x i8> } %v2, 1
  store <2 x i8> %v3, ptr addrspace(1) %v0, align 2
  ret <5 x float> zeroinitializer
}

define ptx_kernel void @k(ptr addrspace(1) %v0) {
b0:
  %v1 = insertvalue { <5 x i1>, <2 x i8> } zeroinitializer, <2 x i8> <i8 0, i8 1>, 1
  %v2 = insertvalue { { <5 x i1>, <2 x i8> }, <2 x i32> } poison, { <5 x i1>, <2 x i8> } %v1, 0
  %v3 = call <5 x float> @k_f0(ptr addrspace(1) %v0, { { <5 x i1>, <2 x i8> }, <2 x i32> } %v2)
  ret void
}
