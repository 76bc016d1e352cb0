; Lanes that do not fill whole bytes are not packed in an initialiser.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
@k_g0 = addrspace(1) global <3 x i7> <i7 0, i7 0, i7 1>, align 4

define ptx_kernel void @k(ptr %v0) {
b0:
  %v1 = load <3 x i7>, ptr addrspace(1) @k_g0, align 4
  %v2 = extractelement <3 x i7> %v1, i32 2
  %v3 = zext i7 %v2 to i32
  store i32 %v3, ptr %v0, align 4
  ret void
}
