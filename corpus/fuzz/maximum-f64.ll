; minimum and maximum get .NaN on f64, and below sm_80.
; Fails with: llc-15, llc-16
; TARGET: sm_80:ptx78
; OPT: 0
; LAUNCH: k grid=1 block=1
; ARG: zeros:8
; ARG: zeros:8

target triple = "nvptx64-nvidia-cuda"
declare double @llvm.maximum.f64(double, double)

define ptx_kernel void @k(ptr %v0, ptr %v1) {
b0:
  %v2 = load double, ptr %v1, align 8
  %v3 = call double @llvm.maximum.f64(double %v2, double 0.0)
  store double %v3, ptr %v0, align 8
  ret void
}
