; SPIR-V's and AMDGPU's ids in terms of PTX's registers, so that such kernels can run too.

; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx87 | FileCheck %s

; The product is 64 bits wide, since it may not fit 32.
; CHECK-LABEL: global_id(
; CHECK:       %ctaid.y
; CHECK:       %ntid.y
; CHECK:       mul.lo.s64
; CHECK:       %tid.y
; CHECK:       add.s64
define i64 @global_id() {
  %id = call i64 @llvm.spv.thread.id.i64(i32 1)
  ret i64 %id
}

; CHECK-LABEL: fourth_dimension(
; CHECK:       st.param.b32 [func_retval0], 1;
define i32 @fourth_dimension() {
  %size = call i32 @llvm.spv.workgroup.size.i32(i32 3)
  ret i32 %size
}

; The last subgroup has only the threads that are left.
; CHECK-LABEL: subgroup_size(
; CHECK:       sub.s32 [[LEFT:%r[0-9]+]]
; CHECK-NEXT:  min.u32 %r{{[0-9]+}}, [[LEFT]], 32;
define i32 @subgroup_size() {
  %size = call i32 @llvm.spv.subgroup.size()
  ret i32 %size
}

; CHECK-LABEL: work_item(
; CHECK:       mov.u32 %r1, %tid.z;
define i32 @work_item() {
  %id = call i32 @llvm.amdgcn.workitem.id.z()
  ret i32 %id
}
