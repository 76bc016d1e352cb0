; A load of <6 x i76> loses the last bytes of its last lane.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: hex:0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000a5a5a5a5a5a5a5a5
; ARG: zeros:128

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v3 = load <6 x i76>, ptr %v0, align 64
  %v4 = zext <6 x i76> %v3 to <6 x i128>
  store <6 x i128> %v4, ptr %v1, align 128
  ret void
}
