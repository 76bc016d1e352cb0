static int minus_one = -1;

KERNEL {
  int i = minus_one;
  unsigned u = 1;
  long l = -1;
  unsigned char uc = 200;
  signed char sc = -100;
  unsigned short us = 65535;
  SHOW(i < u); // 0
  SHOW(l < u); // 1
  SHOW((long long)l < 1ul); // 0
  SHOW(i / 2u); // 2147483647
  SHOW(uc + uc); // 400
  SHOW(sc >> 2); // -25
  SHOW((unsigned)sc >> 28); // 15
  SHOW(~uc); // -201
  SHOW(-u); // 4294967295
  SHOW(us + 1); // 65536
  SHOW(uc += 100); // 44
  SHOW(++us); // 0
  SHOW(sc--); // -100
  SHOW(sc); // -101
  SHOW(i ? i : u); // 4294967295
  SHOW(1 << 4l); // 16
  SHOW(sizeof(1 << 4l)); // 4
  SHOW(sizeof(i < l)); // 4
  SHOW(sizeof 'a'); // 4
  SHOW(sizeof(uc + uc)); // 4
  SHOW(sizeof(2147483648)); // 8
  SHOW(sizeof(0x80000000)); // 4
  SHOW(-0x80000000); // 2147483648
  SHOW(-7 / 2 * 10 + -7 % 2); // -31
  SHOW(i * 7 / 2 * 10 + i * 7 % 2); // -31
  SHOW(017 + 0b11 + '\n' + '\xff'); // 27
  _Bool b = 256;
  SHOW(b); // 1
  SHOW(b += 2); // 1
  SHOW((_Bool)0.1); // 1
  SHOW(!l + !!l * 2); // 2
  float f = 16777217;
  SHOW(f); // 16777216
  SHOW(i * 2.9); // -2
  SHOW(0.1f == 0.1); // 0
  SHOW(0x1.8p1); // 3
  SHOW((float)0xffffff7fffffffff == 0x1.fffffep63f); // 1
  SHOW(i *= 2.5); // -2
  float nan = f * 0 * __builtin_inff();
  SHOW((nan != nan) + (nan == nan) * 2 + (nan < f) * 4 + !nan * 8); // 1
  _Float16 h = 2049;
  SHOW(h); // 2048
  __bf16 brain = 257.0f;
  SHOW((float)brain); // 256
  SHOW(__builtin_bit_cast(int, -0.0f)); // -2147483648
  SHOW(__builtin_popcount(i) + __builtin_clzll(u) + __builtin_ctz(8)); // 97
  SHOW(__builtin_bswap16(0x1234)); // 13330
  SHOW(__builtin_fmaxf(nan, 3) + __builtin_floor(-0.5)); // 2
}
