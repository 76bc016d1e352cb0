#include <stdint.h>
#include <stddef.h>
typedef float pair __attribute__((ext_vector_type(2)));
static const short table[][3] = {{1, 2}, 3, 4, 5, {-6},};
static double scale = 1.0 / 4;
static _Bool flags[3] = {0, 7};

static int last(int rows[][3], size_t count) { return rows[count - 1][2]; }
static void swap(int *a, int *b) { int kept = *a; *a = *b; *b = kept; }

KERNEL {
  SHOW(sizeof table); // 18
  SHOW(table[0][2] * 100 + table[1][1] * 10 + table[2][0]); // 34
  SHOW(scale * 8 + flags[1] + flags[2]); // 3
  int grid[2][3] = {{1}, {4, 5, 6}}, (*row)[3] = grid, *p = &grid[1][1];
  SHOW(grid[0][1]); // 0
  SHOW(last(grid, 2)); // 6
  SHOW(row[1][0] + 1[p] + p[-1]); // 14
  SHOW(p - grid[1]); // 1
  SHOW(*p++); // 5
  SHOW(*(p - 2u)); // 4
  SHOW(p > grid[1] && p != NULL); // 1
  swap(p, &grid[0][0]);
  SHOW(**grid); // 6
  uint32_t word __attribute__((aligned(16))) = 0x11223344;
  SHOW(((uint8_t *)&word)[1]); // 51
  void *any = word ? &word : 0;
  SHOW(*(int16_t *)any); // 13124
  pair both = {1.5f};
  both.y = both[0] * 2;
  SHOW(both.x + both[1] + sizeof both); // 12
  __builtin_memcpy(&word, &table[2], 2);
  SHOW(word); // 287506426
  static int cell = -5;
  SHOW(__atomic_fetch_max(&cell, 3, __ATOMIC_RELAXED)); // -5
  int guess = 0;
  SHOW(__atomic_compare_exchange_n(&cell, &guess, 9, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)); // 0
  SHOW(guess + __atomic_load_n(&cell, __ATOMIC_SEQ_CST)); // 6
}
