; A product of two i1 cannot be selected.
; Fails with: llc-15, llc-16
; TARGET: sm_80:ptx78
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %done) {
b0:
  %v0 = trunc i8 0 to i1
  br label %b1
b1:
  %v2 = phi i1 [ %v0, %b0 ], [ %v1, %b1 ]
  %v1 = mul i1 %v2, %v0
  br i1 false, label %b1, label %b2
b2:
  store i32 1, ptr %done, align 4
  ret void
}
