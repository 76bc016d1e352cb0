; A store of <4 x i1> writes only the first lane.
; Fails with: llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 1
; LAUNCH: k grid=1 block=1
; ARG: zeros:1
; ARG: hex:00000001

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr addrspace(1) %v0, ptr %v1) {
b0:
  %v2 = load <4 x i8>, ptr %v1, align 4
  %v3 = trunc <4 x i8> %v2 to <4 x i1>
  store <4 x i1> %v3, ptr addrspace(1) %v0, align 1
  ret void
}
