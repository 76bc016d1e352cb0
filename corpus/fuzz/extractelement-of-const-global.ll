; A lane of a vector in constant memory is read through a generic load of a .const address.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_80:ptx78
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(4) global <2 x i32> zeroinitializer, align 32

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <2 x i32>, ptr addrspace(4) @k_g0, align 8
  %v3 = load i32, ptr %v1, align 4
  %v4 = extractelement <2 x i32> %v2, i32 %v3
  store i32 %v4, ptr %v0, align 4
  ret void
}
