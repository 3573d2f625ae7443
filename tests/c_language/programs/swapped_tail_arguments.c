#include <stdio.h>

typedef struct { long words[5]; } Large;

__attribute__((noinline)) long bump(Large x, Large y, long n);
__attribute__((noinline)) long swap(Large x, Large y, long n) {
  if (n == 0) return x.words[0] * 10000 + y.words[4];
  __attribute__((musttail)) return bump(y, x, n - 1);
}
long bump(Large x, Large y, long n) {
  x.words[0]++;
  __attribute__((musttail)) return swap(x, y, n);
}

int main(void) { printf("%ld\n", swap((Large){{1, 2, 3, 4, 5}}, (Large){{6, 7, 8, 9, 10}}, 1000001)); }
