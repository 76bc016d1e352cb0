; A compare and select against zero becomes min, which tells -0 from +0.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 1
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: hex:00000080

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load float, ptr %v1, align 4
  %v3 = fcmp olt float %v2, 0.0
  %v4 = select i1 %v3, float %v2, float 0.0
  store float %v4, ptr %v0, align 4
  ret void
}
