// Special registers and CUDA's id variables. warpSize is a register too, and not the constant 32.

// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -emit-cir %s -o - | FileCheck %s --check-prefix=CIR
// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -emit-llvm %s -o - | FileCheck %s --check-prefix=LLVM
// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -S %s -o - | FileCheck %s --check-prefix=PTX

extern "C" __global__ void ids(long *out) {
  // CIR:  cir.call_llvm_intrinsic "nvvm.read.ptx.sreg.tid.x" : () -> !s32i
  // CIR:  cir.cast integral %{{[0-9]+}} : !s32i -> !u32i
  // LLVM: [[TID:%[0-9]+]] = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  // LLVM: zext i32 [[TID]] to i64
  // PTX:  %tid.x
  out[0] = threadIdx.x;

  // CIR:  "nvvm.read.ptx.sreg.ctaid.y"
  // CIR:  "nvvm.read.ptx.sreg.ntid.z"
  // CIR:  "nvvm.read.ptx.sreg.nctaid.x"
  // LLVM: call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  // LLVM: call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
  // LLVM: call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  // PTX:  %ctaid.y
  // PTX:  %ntid.z
  // PTX:  %nctaid.x
  out[1] = blockIdx.y * blockDim.z + gridDim.x;

  // CIR:  "nvvm.read.ptx.sreg.warpsize"
  // LLVM: [[SIZE:%[0-9]+]] = call i32 @llvm.nvvm.read.ptx.sreg.warpsize()
  // LLVM: sext i32 [[SIZE]] to i64
  // PTX:  WARP_SZ
  out[2] = warpSize;

  // CIR:  "nvvm.read.ptx.sreg.clock64" : () -> !s64i
  // LLVM: call i64 @llvm.nvvm.read.ptx.sreg.clock64()
  // PTX:  %clock64
  out[3] = __nvvm_read_ptx_sreg_clock64();
}
