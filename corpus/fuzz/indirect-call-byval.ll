; The prototype of an indirect call declares a byval argument as a pointer.
; Fails with: llc-15, llc-16, llc-19
; TARGET: sm_75:ptx85
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:32
; ARG: zeros:32
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define internal void @k_f0() {
b0:
  ret void
}

define i32 @k_f1(ptr addrspace(1) %v0, ptr addrspace(1) %v1, { i32, <3 x i32>, i32 } %v2, ptr byval(i32) align 4 %v3) {
b0:
  %v4 = extractvalue { i32, <3 x i32>, i32 } %v2, 0
  %v5 = load i32, ptr %v3, align 4
  %v6 = load <3 x i64>, ptr addrspace(1) %v0, align 32
  %v7 = bitcast <3 x i64> %v6 to <6 x i32>
  store <6 x i32> %v7, ptr addrspace(1) %v1, align 32
  store i32 %v4, ptr addrspace(1) %v1, align 4
  store i32 %v5, ptr addrspace(1) %v1, align 4
  ret i32 0
}

define ptx_kernel void @k(ptr addrspace(1) %v0, ptr addrspace(1) %v1, ptr %v2) {
b0:
  %v3 = alloca i32, align 32
  %v4 = load i32, ptr %v2, align 4
  %v5 = trunc i32 %v4 to i1
  %v6 = select i1 %v5, ptr @k_f0, ptr @k_f1
  %v7 = call i32 %v6(ptr addrspace(1) %v0, ptr addrspace(1) %v1, { i32, <3 x i32>, i32 } zeroinitializer, ptr byval(i32) align 4 %v3)
  ret void
}
