; frexp of a pair of half or bfloat cannot be selected.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:16
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
declare { <2 x half>, <2 x i32> } @llvm.frexp.v2f16.v2i32(<2 x half>)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <2 x half>, ptr %v1, align 4
  %v3 = call { <2 x half>, <2 x i32> } @llvm.frexp.v2f16.v2i32(<2 x half> %v2)
  store { <2 x half>, <2 x i32> } %v3, ptr %v0, align 8
  ret void
}
