; minimum and maximum of bfloat cannot be selected below sm_80.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_75:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:2
; ARG: zeros:2

target triple = "nvptx64-nvidia-cuda"
declare bfloat @llvm.maximum.bf16(bfloat, bfloat)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load bfloat, ptr %v1, align 2
  %v3 = call bfloat @llvm.maximum.bf16(bfloat 0xR0000, bfloat %v2)
  store bfloat %v3, ptr %v0, align 2
  ret void
}
