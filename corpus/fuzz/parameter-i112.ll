; An i112 kernel parameter is declared as .u112.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:16
; ARG: u128:0xfffffffffffffffffffffffffffe

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, i112 %v1) {
b0:
  store i112 %v1, ptr %v0, align 16
  ret void
}
