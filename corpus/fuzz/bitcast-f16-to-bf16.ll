; A bitcast of half to bfloat cannot be selected.
; Fails with: llc-16, llc-19
; TARGET: sm_90:ptx85
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: hex:a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a500000000000000000000000000000000
; ARG: zeros:64
; ARG: zeros:64
; ARG: hex:80cc0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1, ptr %v2, ptr %v3) {
b0:
  %v4 = load half, ptr %v3, align 2
  br label %b1
b1:
  %v5 = load i32, ptr %v1, align 4
  %v6 = trunc i32 %v5 to i1
  br i1 %v6, label %b1, label %b2
b2:
  %v7 = bitcast half %v4 to bfloat
  br label %b3
b3:
  %v8 = load i32, ptr %v2, align 4
  %v9 = trunc i32 %v8 to i1
  br i1 %v9, label %b3, label %b4
b4:
  store bfloat %v7, ptr %v0, align 2
  ret void
}
