; The mask 0xffff of pmevent is printed as -1.
; Fails with: llc-22
; TARGET: sm_80:ptx87
; OPT: 2
; LAUNCH: k grid=1 block=1
; ARG: zeros:4

target triple = "nvptx64-nvidia-cuda"
declare void @llvm.nvvm.pm.event.mask(i16)

define ptx_kernel void @k(ptr %done) {
b0:
  call void @llvm.nvvm.pm.event.mask(i16 -1)
  store i32 1, ptr %done, align 4
  ret void
}
