; An indirect call that folds to a direct one aligns its arguments differently from the callee.
; Fails with: llc-16
; TARGET: sm_80:ptx78
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"

define internal <2 x i32> @k_f0(ptr %v0, ptr %v1, <2 x i32> %v2) {
b0:
  %v3 = load <2 x i32>, ptr %v0, align 8
  store <2 x i32> %v2, ptr %v1, align 8
  ret <2 x i32> %v3
}

define internal void @k_f1() {
b0:
  ret void
}

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = select i1 true, ptr @k_f0, ptr @k_f1
  %v3 = call <2 x i32> %v2(ptr %v0, ptr %v1, <2 x i32> zeroinitializer)
  ret void
}
