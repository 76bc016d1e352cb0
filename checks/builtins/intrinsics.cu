// Builtins that are one intrinsic, and those that take a little more.

// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -emit-cir %s -o - | FileCheck %s --check-prefix=CIR
// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -emit-llvm %s -o - | FileCheck %s --check-prefix=LLVM
// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -S %s -o - | FileCheck %s --check-prefix=PTX

typedef __fp16 half2 __attribute__((ext_vector_type(2)));

extern "C" __global__ void calls(int *i, float *f, half2 *h) {
  // CIR:  cir.call_llvm_intrinsic "nvvm.mulhi.ui" {{.*}} : (!u32i, !u32i) -> !u32i
  // LLVM: call i32 @llvm.nvvm.mulhi.ui(i32 %{{[0-9]+}}, i32 -1)
  // PTX:  mul.hi.u32
  i[0] = __nvvm_mulhi_ui(i[1], -1);

  // CIR:  "nvvm.ff2f16x2.rz" {{.*}} -> !cir.vector<2 x !cir.f16>
  // LLVM: call <2 x half> @llvm.nvvm.ff2f16x2.rz(float %{{[0-9]+}}, float 2.000000e+00)
  // PTX:  cvt.rz.f16x2.f32
  h[0] = __nvvm_ff2f16x2_rz(f[0], 2);

  // CIR:  "nvvm.shfl.sync.down.f32"
  // LLVM: call float @llvm.nvvm.shfl.sync.down.f32(i32 -1, float %{{[0-9]+}}, i32 1, i32 31)
  // PTX:  shfl.sync.down.b32
  f[1] = __nvvm_shfl_sync_down_f32(~0u, f[0], 1, 31);

  // CIR:  "nvvm.barrier.cta.sync.aligned.all"
  // LLVM: call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  // PTX:  {{bar|barrier}}{{.*}}.sync
  __syncthreads();

  // CIR:  "nvvm.barrier.cta.red.or.aligned.all" {{.*}} : (!s32i, !cir.bool) -> !cir.bool
  // LLVM: call i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32 0, i1 %{{[0-9]+}})
  // PTX:  .red.or
  i[2] = __nvvm_bar0_or(i[1]);

  // CIR:  "nvvm.match.all.sync.i32p" {{.*}} -> (!u32i, !cir.bool)
  // LLVM: call { i32, i1 } @llvm.nvvm.match.all.sync.i32p(i32 -1, i32 %{{[0-9]+}})
  // PTX:  match.all.sync.b32
  i[3] = __nvvm_match_all_sync_i32p(~0u, i[1], &i[4]);

  // CIR:  cir.load invariant align(4) %{{[0-9]+}} : !cir.ptr<!cir.float, target_address_space(1)>
  // LLVM: load float, ptr addrspace(1) %{{[0-9]+}}, align 4, !invariant.load
  // PTX:  ld.global
  f[2] = __nvvm_ldg_f(f);

  // CIR:  "nvvm.ldu.global.i.i32.p0"
  // LLVM: call i32 @llvm.nvvm.ldu.global.i.i32.p0(ptr %{{[0-9]+}}, i32 4)
  // PTX:  ldu.
  i[5] = __nvvm_ldu_i(i + 1);
}
