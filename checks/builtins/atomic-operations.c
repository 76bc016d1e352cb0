// Each kind of atomic builtin. All are relaxed, and those with no scope in their name have
// system scope.

// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -emit-cir %s -o - | FileCheck %s --check-prefix=CIR
// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -emit-llvm %s -o - | FileCheck %s --check-prefix=LLVM
// RUN: %clang_cc1 -triple nvptx64 -target-cpu sm_90 -S %s -o - | FileCheck %s --check-prefix=PTX

void update(int *i, unsigned *u, long long *ll, double *d) {
  // CIR:  cir.atomic.fetch add relaxed syncscope(system) fetch_first
  // LLVM: atomicrmw add ptr %{{[0-9]+}}, i32 1 monotonic, align 4
  // PTX:  atom.relaxed.sys.add.{{[su]}}32
  i[1] = __nvvm_atom_add_gen_i(i, 1);

  // CIR:  cir.atomic.fetch sub relaxed syncscope(system) fetch_first
  // LLVM: atomicrmw sub ptr %{{[0-9]+}}, i64 2 monotonic, align 8
  // PTX:  atom.relaxed.sys.add.u64
  ll[1] = __nvvm_atom_sub_gen_ll(ll, 2);

  // CIR:  cir.atomic.fetch and relaxed syncscope(workgroup)
  // CIR:  cir.atomic.fetch or relaxed syncscope(system)
  // CIR:  cir.atomic.fetch xor relaxed syncscope(system)
  // LLVM: atomicrmw and ptr %{{[0-9]+}}, i32 3 syncscope("block") monotonic
  // LLVM: atomicrmw or ptr %{{[0-9]+}}, i32 4 monotonic
  // LLVM: atomicrmw xor ptr %{{[0-9]+}}, i32 5 monotonic
  // PTX:  atom.relaxed.cta.and.b32
  // PTX:  atom.relaxed.sys.or.b32
  // PTX:  atom.relaxed.sys.xor.b32
  i[2] = __nvvm_atom_cta_and_gen_i(i, 3) + __nvvm_atom_sys_or_gen_i(i, 4) + __nvvm_atom_xor_gen_i(i, 5);

  // CIR:  cir.atomic.fetch uinc_wrap relaxed syncscope(workgroup)
  // CIR:  cir.atomic.fetch udec_wrap relaxed syncscope(system)
  // LLVM: atomicrmw uinc_wrap ptr %{{[0-9]+}}, i32 6 syncscope("block") monotonic
  // LLVM: atomicrmw udec_wrap ptr %{{[0-9]+}}, i32 7 monotonic
  // PTX:  atom.relaxed.cta.inc.u32
  // PTX:  atom.relaxed.sys.dec.u32
  u[1] = __nvvm_atom_cta_inc_gen_ui(u, 6) + __nvvm_atom_dec_gen_ui(u, 7);

  // CIR:  cir.atomic.fetch add relaxed syncscope(workgroup) fetch_first {{.*}} -> !cir.double
  // LLVM: atomicrmw fadd ptr %{{[0-9]+}}, double 8.000000e+00 syncscope("block") monotonic, align 8
  // PTX:  atom.relaxed.cta.add.f64
  d[1] = __nvvm_atom_cta_add_gen_d(d, 8);

  // CIR:  cir.atomic.xchg relaxed syncscope(workgroup) {{.*}} : (!cir.ptr<!s32i>, !s32i) -> !s32i
  // LLVM: atomicrmw xchg ptr %{{[0-9]+}}, i32 9 syncscope("block") monotonic, align 4
  // PTX:  atom.relaxed.cta.exch.b32
  i[3] = __nvvm_atom_cta_xchg_gen_i(i, 9);

  // CIR:       cir.atomic.cmpxchg success(relaxed) failure(relaxed) syncscope(system) {{.*}} -> (!s64i, !cir.bool)
  // LLVM:      [[PAIR:%[0-9]+]] = cmpxchg ptr %{{[0-9]+}}, i64 10, i64 11 monotonic monotonic, align 8
  // LLVM-NEXT: extractvalue { i64, i1 } [[PAIR]], 0
  // PTX:       atom.relaxed.sys.cas.b64
  ll[2] = __nvvm_atom_sys_cas_gen_ll(ll, 10, 11);

  // CIR:  cir.atomic.fetch nand acquire syncscope(device)
  // LLVM: atomicrmw nand ptr %{{[0-9]+}}, i32 12 syncscope("device") acquire
  // PTX:  atom.acquire.gpu.cas.b32
  i[4] = __scoped_atomic_fetch_nand(i, 12, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE);
}
