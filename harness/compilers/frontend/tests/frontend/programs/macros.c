#define TWICE(x) ((x) * 2)
#define JOIN(a, b) a##b
#define EXPANDED(a, b) JOIN(a, b)
#define SUM(first, ...) sum(first, ##__VA_ARGS__, 0)
#define CALL(f, ...) f(__VA_ARGS__)
#define EMPTY
#define ONE 1
#define LONG 1 + \
  2
#define ALIAS TWICE
static int sum(int a, int b) { return a + b; }

#if defined(ONE) && !defined NONE && NONE == 0 && (1 << 40) > 0 && -1 > 0u
#define BRANCH 1
#elif 1 / 0
#else
#error it's not reached
#endif
#if 0
#if unbalanced (
#endif
#elif __CUDA_ARCH__ == 900 && __has_builtin(__nvvm_atom_cas_gen_us) && !__has_builtin(nothing)
#define ARCH 90
#endif
_Static_assert(ARCH == 90, "the default target");

KERNEL {
  int self = 3, ONE2 = 7, TWICE = 4;
#define self (self + 1)
  SHOW(TWICE(TWICE(self))); // 16
  SHOW(TWICE); // 4
  SHOW(ALIAS(5)); // 10
  SHOW(JOIN(ONE, 2)); // 7
  SHOW(EXPANDED(ONE, 2)); // 12
  SHOW(JOIN(, 4) JOIN(+, ) EXPANDED(EMPTY, ONE)); // 5
  SHOW(SUM(6)); // 6
  SHOW(CALL(sum, (1, 2), /* , */ 3)); // 5
  SHOW(LONG * 2); // 5
  SHOW(BRANCH); // 1
#undef self
  SHOW(self); // 3
}
