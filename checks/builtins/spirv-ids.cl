// SPIR-V's ids are as wide as size_t, but for those of subgroups. checks/ids has their PTX.

// RUN: %clang_cc1 -triple spirv64 -emit-cir %s -o - | FileCheck %s --check-prefix=CIR
// RUN: %clang_cc1 -triple spirv64 -emit-llvm %s -o - | FileCheck %s --check-prefix=LLVM -DT=i64
// RUN: %clang_cc1 -triple spirv32 -emit-llvm %s -o - | FileCheck %s --check-prefix=LLVM -DT=i32

// CIR:  cir.func dso_local @ids({{.*}}) cc(spir_kernel)
// LLVM: define dso_local spir_kernel void @ids(ptr addrspace(1)
kernel void ids(global ulong *out) {
  // CIR:  "spv.num.workgroups.i64" %{{[0-9]+}} : (!s32i) -> !u64i
  // LLVM: call [[T]] @llvm.spv.num.workgroups.[[T]](i32 0)
  out[0] = __builtin_spirv_num_workgroups(0);

  // CIR:  "spv.workgroup.size.i64" %{{[0-9]+}} : (!s32i) -> !u64i
  // LLVM: call [[T]] @llvm.spv.workgroup.size.[[T]](i32 1)
  out[1] = __builtin_spirv_workgroup_size(1);

  // CIR:  "spv.group.id.i64" %{{[0-9]+}} : (!s32i) -> !u64i
  // LLVM: call [[T]] @llvm.spv.group.id.[[T]](i32 2)
  out[2] = __builtin_spirv_workgroup_id(2);

  // CIR:  "spv.thread.id.in.group.i64" %{{[0-9]+}} : (!s32i) -> !u64i
  // LLVM: call [[T]] @llvm.spv.thread.id.in.group.[[T]](i32 0)
  out[3] = __builtin_spirv_local_invocation_id(0);

  // CIR:  "spv.thread.id.i64" %{{[0-9]+}} : (!s32i) -> !u64i
  // LLVM: call [[T]] @llvm.spv.thread.id.[[T]](i32 1)
  out[4] = __builtin_spirv_global_invocation_id(1);

  // CIR:  "spv.global.size.i64" %{{[0-9]+}} : (!s32i) -> !u64i
  // LLVM: call [[T]] @llvm.spv.global.size.[[T]](i32 2)
  out[5] = __builtin_spirv_global_size(2);

  // CIR:  "spv.global.offset.i64" %{{[0-9]+}} : (!s32i) -> !u64i
  // LLVM: call [[T]] @llvm.spv.global.offset.[[T]](i32 0)
  out[6] = __builtin_spirv_global_offset(0);

  // CIR:  "spv.subgroup.size" : () -> !u32i
  // LLVM: call i32 @llvm.spv.subgroup.size()
  out[7] = __builtin_spirv_subgroup_size();

  // CIR:  "spv.subgroup.max.size" : () -> !u32i
  // LLVM: call i32 @llvm.spv.subgroup.max.size()
  out[8] = __builtin_spirv_subgroup_max_size();

  // CIR:  "spv.num.subgroups" : () -> !u32i
  // LLVM: call i32 @llvm.spv.num.subgroups()
  out[9] = __builtin_spirv_num_subgroups();

  // CIR:  "spv.subgroup.id" : () -> !u32i
  // LLVM: call i32 @llvm.spv.subgroup.id()
  out[10] = __builtin_spirv_subgroup_id();

  // CIR:  "spv.subgroup.local.invocation.id" : () -> !u32i
  // LLVM: call i32 @llvm.spv.subgroup.local.invocation.id()
  out[11] = __builtin_spirv_subgroup_local_invocation_id();
}
