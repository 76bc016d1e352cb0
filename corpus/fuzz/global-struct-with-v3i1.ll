; A vector of i1 in an initialiser takes a byte for each lane.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(1) global { bfloat, <3 x i1>, <3 x i8> } { bfloat 0xR0000, <3 x i1> <i1 false, i1 false, i1 true>, <3 x i8> zeroinitializer }, align 8

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = load { bfloat, <3 x i1>, <3 x i8> }, ptr addrspace(1) @k_g0, align 4
  store { bfloat, <3 x i1>, <3 x i8> } %v1, ptr %v0, align 4
  ret void
}
