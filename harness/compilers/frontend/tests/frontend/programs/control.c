static int calls;
static int count(int value) { calls++; return value; }
static int odd(int n);
static int even(int n) { return n == 0 || odd(n - 1); }
static int odd(int n) { return n != 0 && even(n - 1); }

static int classify(int n) {
  int sum = 0;
  switch (n) {
  case 1: sum += 1;
  case 2: sum += 2; break;
  default: sum += 100;
  case -3: { int local = 4; sum += local; }
  }
  return sum;
}

KERNEL {
  SHOW(count(0) && count(1)); // 0
  SHOW(count(2) || count(1)); // 1
  SHOW(1 ? 5 : count(1)); // 5
  SHOW(sizeof count(1)); // 4
  SHOW((count(1), calls)); // 3
  SHOW(0 && 1 / 0); // 0
  SHOW(even(7)); // 0
  SHOW(classify(1)); // 3
  SHOW(classify(-3)); // 4
  SHOW(classify(9)); // 104
  int sum = 0;
#pragma unroll
  for (int i = 0, j = 10; i < j; i++, j--) {
    if (i == 1) continue;
    else if (i == 4) break;
    else sum += i * j;
  }
  SHOW(sum); // 37
  do sum++; while (0);
  while (sum % 5) switch (sum++) { case 38: continue; default: sum += 5; }
  SHOW(sum); // 45
  for (;;) { int sum = 1; if (sum) break; }
  if (sum) if (!sum) sum = 1; else sum = 2;
  SHOW(sum); // 2
  int once = count(8), twice = 1;
  if (once) twice = once * 2;
  SHOW(once + twice); // 24
}
