; frexp of a vector of three cannot be widened.
; Fails with: llc-19
; TARGET: sm_80:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:32
; ARG: zeros:16

target triple = "nvptx64-nvidia-cuda"
declare { <3 x float>, <3 x i32> } @llvm.frexp.v3f32.v3i32(<3 x float>)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load <3 x float>, ptr %v1, align 16
  %v3 = call { <3 x float>, <3 x i32> } @llvm.frexp.v3f32.v3i32(<3 x float> %v2)
  store { <3 x float>, <3 x i32> } %v3, ptr %v0, align 16
  ret void
}
