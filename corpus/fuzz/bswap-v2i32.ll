; bswap of <2 x i32> cannot be selected on sm_100.
; Fails with: llc-22, clang-23
; TARGET: sm_100:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"
declare <2 x i32> @llvm.bswap.v2i32(<2 x i32>)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <2 x i32>, ptr %v1, align 8
  %v3 = call <2 x i32> @llvm.bswap.v2i32(<2 x i32> %v2)
  store <2 x i32> %v3, ptr %v0, align 8
  ret void
}
