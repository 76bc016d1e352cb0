; An integer of 2 to 7 bits in an aggregate is passed as two bytes, and overruns its parameter.
; Fails with: llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define [1 x i7] @k_f0() {
b0:
  ret [1 x i7] zeroinitializer
}

define ptx_kernel void @k(ptr %done) {
b0:
  %v0 = call [1 x i7] @k_f0()
  store i32 1, ptr %done, align 4
  ret void
}
