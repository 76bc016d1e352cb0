; Of two adjacent i1 fields in a byval argument, only the first is copied.
; Fails with: llc-22, clang-23
; TARGET: sm_75:ptx87
; OPT: 3
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"

define internal void @k_f0(ptr addrspace(1) %v0, ptr byval({ i1, i1 }) align 1 %v1) {
b0:
  %v2 = load { i1, i1 }, ptr %v1, align 1
  %v3 = extractvalue { i1, i1 } %v2, 1
  %v4 = sext i1 %v3 to i32
  store i32 %v4, ptr addrspace(1) %v0, align 4
  ret void
}

define ptx_kernel void @k(ptr addrspace(1) %v0) {
b0:
  %v1 = alloca { i1, i1 }, align 1
  %v2 = insertvalue { i1, i1 } zeroinitializer, i1 true, 1
  store { i1, i1 } %v2, ptr %v1, align 1
  call void @k_f0(ptr addrspace(1) %v0, ptr byval({ i1, i1 }) align 1 %v1)
  ret void
}
