; __nvvm_reflect is a constant, and the branch that it rules out is not lowered at all, so that may
; hold what the target lacks.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s --check-prefix=SM90 --implicit-check-not=call
; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_80 -mattr=+ptx87 | FileCheck %s --check-prefix=SM80 --implicit-check-not=cluster

@question = private constant [12 x i8] c"__CUDA_ARCH\00"

declare i32 @__nvvm_reflect(ptr)

; SM90:     %cluster_ctarank
; SM90-NOT: [func_retval0], 0;
; SM80:     st.param.b32 [func_retval0], 0;
define i32 @rank() {
  %arch = call i32 @__nvvm_reflect(ptr @question)
  %recent = icmp uge i32 %arch, 900
  br i1 %recent, label %ask, label %assume
ask:
  %rank = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
  ret i32 %rank
assume:
  ret i32 0
}
