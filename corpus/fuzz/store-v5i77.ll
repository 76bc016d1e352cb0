; A store of a long vector of wide odd lanes aborts.
; Fails with: llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 1
; LAUNCH: k grid=1 block=1
; ARG: zeros:64
; ARG: zeros:128

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <5 x i128>, ptr %v1, align 128
  %v3 = trunc <5 x i128> %v2 to <5 x i77>
  store <5 x i77> %v3, ptr %v0, align 64
  ret void
}
