constant int squares[] = {0, 1, 4};

static void bump(int *anywhere) { *anywhere += 1; }

KERNEL {
  local int shared;
  int own = 33;
  shared = squares[2];
  barrier(CLK_LOCAL_MEM_FENCE);
  bump(&shared);
  bump(&own);
  SHOW(shared + own); // 39
  SHOW(1 << own); // 4
  SHOW(get_global_id(0) + get_global_size(1) + get_local_size(3)); // 2
  SHOW(atomic_add(&shared, 2)); // 5
  SHOW((uchar)-1 + sizeof(long)); // 263
}
