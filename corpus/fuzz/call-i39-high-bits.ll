; The callee takes the spare bits of an odd-width argument for zero, but the caller does not clear them.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_80:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: hex:00000000ff000000

target triple = "nvptx64-nvidia-cuda"

define internal void @k_f0(ptr addrspace(1) %v0, i39 %v1) {
b0:
  %v2 = zext i39 %v1 to i64
  store i64 %v2, ptr addrspace(1) %v0, align 8
  ret void
}

define ptx_kernel void @k(ptr addrspace(1) %v0, ptr %v1) {
b0:
  %v2 = load i64, ptr %v1, align 8
  %v3 = trunc i64 %v2 to i39
  call void @k_f0(ptr addrspace(1) %v0, i39 %v3)
  ret void
}
