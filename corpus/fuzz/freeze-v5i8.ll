; scalar_to_vector of <2 x i32> cannot be selected on sm_100.
; Fails with: llc-22
; TARGET: sm_100:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr addrspace(1) %v0, ptr %v1) {
b0:
  %v2 = load <5 x i8>, ptr addrspace(1) %v0, align 1
  %v3 = freeze <5 x i8> %v2
  store <5 x i8> %v3, ptr %v1, align 8
  ret void
}
