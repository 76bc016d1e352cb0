; A store of a truncated vector is dropped after a store of the whole vector to the same place.
; Fails with: llc-15, llc-16, llc-19, llc-22, clang-23
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: hex:0000000000ff0000

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = alloca i64, align 8
  %v3 = load <2 x i32>, ptr %v1, align 8
  %v4 = bitcast <2 x i32> %v3 to i64
  %v5 = addrspacecast ptr %v2 to ptr addrspace(5)
  %v6 = addrspacecast ptr addrspace(5) %v5 to ptr
  store i64 %v4, ptr %v6, align 8
  %v7 = trunc <2 x i32> %v3 to <2 x i16>
  store <2 x i16> %v7, ptr %v6, align 8
  %v8 = load i64, ptr %v6, align 8
  store i64 %v8, ptr %v0, align 8
  ret void
}
