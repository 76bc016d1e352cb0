; TARGET: sm_80:ptx70
; OPT: 1
; LAUNCH: k grid=1,1,1 block=1 shared=16
; ARG: zeros:4
; ARG: i32:-2
; EXPECT: arg0=hex:feffffff

; CHECK: text that no compiler prints
define ptx_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  store i32 %x, ptr addrspace(1) %out, align 4
  ret void
}
