; scalar_to_vector of <2 x float> cannot be selected on sm_100.
; Fails with: llc-22
; TARGET: sm_100:ptx87
; OPT: 1
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = alloca <4 x half>, align 8
  %v3 = getelementptr i8, ptr %v2, i32 2
  %v4 = load float, ptr %v1, align 4
  store float %v4, ptr %v3, align 2
  %v5 = load <4 x half>, ptr %v2, align 8
  store <4 x half> %v5, ptr %v0, align 8
  ret void
}
