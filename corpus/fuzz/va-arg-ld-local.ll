; va_arg uses ld.local on a generic address.
; Fails with: llc-15, llc-16, llc-19, llc-22
; TARGET: sm_80:ptx87
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
declare void @llvm.va_start.p0(ptr)

define internal void @k_f1(ptr %v0, ptr %v1, i32 %v2, i32 %v3, i32 %v4, ...) {
b0:
  %v5 = alloca ptr, align 8
  call void @llvm.va_start.p0(ptr %v5)
  %v6 = va_arg ptr %v5, i32
  store i32 %v6, ptr %v1, align 4
  ret void
}

define ptx_kernel void @k(ptr %v0) {
b0:
  call void (ptr, ptr, i32, i32, i32, ...) @k_f1(ptr null, ptr %v0, i32 0, i32 0, i32 0, i32 0)
  ret void
}
