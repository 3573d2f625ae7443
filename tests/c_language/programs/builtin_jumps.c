#include <stdio.h>

static void *buffer[5];
static volatile long seed = 3, length = 100000;

__attribute__((noinline)) static void fail(long a, long b) {
  volatile char array[length];
  array[0] = a * seed + b;
  printf("%ld %ld %d\n", a, b, array[0]);
  __builtin_longjmp(buffer, 1);
}

__attribute__((noinline)) static long attempt(long x) {
  volatile long array[seed];
  array[2] = x * seed;
  if (__builtin_setjmp(buffer)) return array[2] + x;
  fail(x, seed);
  return -1;
}

int main(void) {
  long a = seed, b = seed * 5, c = seed * 7, d = seed * 11, e = seed * 13;
  for (int turn = 0; turn < 5; turn++) a += attempt(b), b ^= c + a, c += d, d -= e, e += a;
  printf("%ld %ld %ld %ld %ld\n", a, b, c, d, e);
}
