// A builtin that the target lacks is refused, with a target that has it.

// RUN: not %clang_cc1 -triple nvptx64 -target-cpu sm_60 -emit-llvm %s -o - 2>&1 | FileCheck %s
// RUN: not %clang_cc1 -triple spirv64 -emit-llvm %s -o - 2>&1 | FileCheck %s

void swap(unsigned short *p) {
  // CHECK: refused.c:{{ ?}}[[@LINE+1]]:3: {{.*}} has no `__nvvm_atom_cas_gen_us`; sm_70:ptx63 has
  __nvvm_atom_cas_gen_us(p, 1, 2);
}
