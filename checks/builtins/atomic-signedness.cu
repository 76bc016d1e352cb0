// An atomic minimum or maximum takes its signedness from its type, in every scope.

// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -emit-cir %s -o - | FileCheck %s --check-prefix=CIR
// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -emit-llvm %s -o - | FileCheck %s --check-prefix=LLVM
// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -S %s -o - | FileCheck %s --check-prefix=PTX

// CIR-LABEL:  @_Z10signed_maxPii(
// CIR:        cir.atomic.fetch max relaxed syncscope(system) fetch_first {{.*}} : (!cir.ptr<!s32i>, !s32i) -> !s32i
// LLVM-LABEL: @_Z10signed_maxPii(
// LLVM:       atomicrmw max ptr %{{[0-9]+}}, i32 %{{[0-9]+}} monotonic, align 4
// PTX-LABEL:  _Z10signed_maxPii(
// PTX:        atom.relaxed.sys.max.s32
__device__ int signed_max(int *p, int v) { return __nvvm_atom_sys_max_gen_i(p, v); }

// CIR-LABEL:  @_Z12unsigned_maxPjj(
// CIR:        cir.atomic.fetch max relaxed syncscope(system) fetch_first {{.*}} : (!cir.ptr<!u32i>, !u32i) -> !u32i
// LLVM-LABEL: @_Z12unsigned_maxPjj(
// LLVM:       atomicrmw umax ptr %{{[0-9]+}}, i32 %{{[0-9]+}} monotonic, align 4
// PTX-LABEL:  _Z12unsigned_maxPjj(
// PTX:        atom.relaxed.sys.max.u32
__device__ unsigned unsigned_max(unsigned *p, unsigned v) { return __nvvm_atom_sys_max_gen_ui(p, v); }

// CIR-LABEL:  @_Z8wide_minPmm(
// CIR:        cir.atomic.fetch min relaxed syncscope(workgroup) fetch_first {{.*}} -> !u64i
// LLVM-LABEL: @_Z8wide_minPmm(
// LLVM:       atomicrmw umin ptr %{{[0-9]+}}, i64 %{{[0-9]+}} syncscope("block") monotonic, align 8
// PTX-LABEL:  _Z8wide_minPmm(
// PTX:        atom.relaxed.cta.min.u64
__device__ size_t wide_min(size_t *p, size_t v) { return __nvvm_atom_cta_min_gen_ul(p, v); }
