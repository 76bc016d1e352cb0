// On AMDGPU the id variables are HIP's, and sizes come from the dispatch packet. checks/ids has the
// PTX of the intrinsics.

// RUN: %clang_cc1 -triple amdgcn-amd-amdhsa -target-cpu gfx90a -x hip -emit-cir %s -o - | FileCheck %s --check-prefix=CIR
// RUN: %clang_cc1 -triple amdgcn-amd-amdhsa -target-cpu gfx90a -x hip -emit-llvm %s -o - | FileCheck %s --check-prefix=LLVM -DFAMILY=9
// RUN: %clang_cc1 -triple amdgcn-amd-amdhsa -target-cpu gfx1100 -x hip -emit-llvm %s -o - | FileCheck %s --check-prefix=LLVM -DFAMILY=11

// LLVM: define dso_local amdgpu_kernel void @ids(
// LLVM: alloca ptr, align 8, addrspace(5)
extern "C" __global__ void ids(unsigned *out) {
  // CIR:  "amdgcn.workitem.id.x" : () -> !u32i
  // CIR:  "amdgcn.wavefrontsize" : () -> !u32i
  // LLVM: [[ITEM:%[0-9]+]] = call i32 @llvm.amdgcn.workitem.id.x()
  // LLVM: [[LANES:%[0-9]+]] = call i32 @llvm.amdgcn.wavefrontsize()
  // LLVM: udiv i32 [[ITEM]], [[LANES]]
  out[0] = threadIdx.x / warpSize;

  // CIR:  "amdgcn.workgroup.id.z"
  // LLVM: call i32 @llvm.amdgcn.workgroup.id.z()
  out[1] = blockIdx.z;

  // CIR:  "amdgcn.dispatch.ptr" : () -> !cir.ptr<!u32i, target_address_space(4)>
  // LLVM: getelementptr inbounds i32, ptr addrspace(4) %{{[0-9]+}}, i64 4
  // LLVM: getelementptr inbounds i16, ptr addrspace(4) %{{[0-9]+}}, i64 3
  // LLVM: udiv i32
  out[2] = gridDim.y;

  // LLVM: store i32 [[FAMILY]],
#if defined(__GFX9__)
  out[3] = 9;
#elif defined(__GFX11__)
  out[3] = 11;
#endif
}
