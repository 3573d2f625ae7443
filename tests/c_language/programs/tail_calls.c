#include <stdio.h>

typedef struct { long a, b, c; } Triple;
typedef struct { long count; double sum; } Pair;
#define PARAMETERS long n, long a, long b, long c, long d, long e, long f, char g, double x, long double y
typedef Triple Step(PARAMETERS);

static Step even, odd;
static Step *volatile steps[] = {even, odd};

static Triple even(PARAMETERS) {
  if (n <= 0) return (Triple){a + 2 * b + 3 * c + 4 * d + 5 * e, f + g, x + y};
  __attribute__((musttail)) return odd(n - 1, b, c, d, e, f, a + 1, g ^ 1, x + 0.5, y + 1);
}

static Triple odd(PARAMETERS) {
  __attribute__((musttail)) return steps[n & 1 && n > 1](n - 1, f, a, b, c, d, g, e & 63, x, y);
}

__attribute__((noinline)) static Pair down(long n, double sum);
__attribute__((noinline)) static Pair up(long n, double sum) { __attribute__((musttail)) return down(n - 1, sum + n); }
static Pair down(long n, double sum) {
  if (n <= 0) return (Pair){n, sum};
  __attribute__((musttail)) return up(n, sum);
}

int main(void) {
  Triple triple = even(1000000, 1, 2, 3, 4, 5, 6, 7, 8, 9);
  Pair pair = down(3000000, 0);
  printf("%ld %ld %ld %ld %g\n", triple.a, triple.b, triple.c, pair.count, pair.sum);
}
