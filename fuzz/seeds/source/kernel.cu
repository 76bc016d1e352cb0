#define TWICE(x) ((x) + (x))

extern "C" __attribute__((global)) void k(int *out, float x) {
  int thread = __nvvm_read_ptx_sreg_tid_x();
  for (unsigned i = 0; i < 4u; ++i)
    out[thread] += thread & 1 ? TWICE(i) : (int)(x * 1.5f);
  __nvvm_atom_add_gen_i(out, 1);
}
