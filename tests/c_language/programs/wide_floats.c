#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
typedef __float128 Quad;
#else
typedef long double Quad;
#endif

static const char *const texts[] = {"0", "-0", "1", "-2.5", "0.1", "1e4000", "1e-4940", "inf", "-inf", "nan",
                                    "1.00048828125000000011", "18446744073709551615", "-123456789.987654321"};
static struct { char tag; long double value; Quad quad; } stored = {1, 3.14159265358979323846L, 0.1L};

static void show_quad(Quad value) {
  unsigned long words[2];
  memcpy(words, &value, sizeof words);
  value != value ? printf("nan ") : printf("%lx.%lx ", words[1], words[0]);
}
static void show(long double value) { value != value ? printf("nan ") : printf("%La ", value); }

#define COMPARE(a, b) printf("%d%d%d%d%d%d%d%d%d ", a < b, a <= b, a == b, a != b, a >= b, a > b, !(a < b), \
                             __builtin_isunordered(a, b), __builtin_islessgreater(a, b))
#define CLASSIFY(a) printf("%d%d%d%d ", !!__builtin_isinf(a), !!__builtin_isnormal(a), !!__builtin_signbit(a), \
                           __builtin_fpclassify(0, 1, 2, 3, 4, a))
#define CONVERT(a) printf("%a %a %a ", (double)a, (float)a, (double)(_Float16)a); \
  if (a > -1e18 && a < 1e18) printf("%ld %ld %ld ", (long)a, (long)(__int128)(a * 8), lroundl(a)); \
  if (a >= 0 && a < 0x1p64) printf("%lu ", (unsigned long)a)

__attribute__((noinline)) static long double complex turn(int n, long double complex z, long double by) {
  return z * z + by * n;
}

int main(void) {
  int count = sizeof texts / sizeof *texts, exponent;
  for (int i = 0; i < count; i++) {
    long double a = strtold(texts[i], 0), whole;
    Quad p = (Quad)a / 3;
    show(-a), show(fabsl(a)), show(sqrtl(a)), show(floorl(a)), show(roundl(a)), show(sinl(a)), show(ldexpl(a, i));
    show(frexpl(a, &exponent)), show(modfl(a, &whole)), show(whole), show(p), show_quad(-p);
    CLASSIFY(a), CLASSIFY(p);
    if (a == a) { CONVERT(a); CONVERT(p); }
    long number = -1234567890123456789 / (i + 1);
    show(number), show((unsigned long)number), show((__int128)number * number), show((short)number);
    show_quad(number), show_quad((unsigned long)number), show_quad((unsigned __int128)number), show_quad((float)a);
    printf("%d\n", isfinite(a) ? exponent : 0);
    for (int j = 0; j < count; j++) {
      long double b = strtold(texts[j], 0);
      Quad q = b;
      show(a + b), show(a - b), show(a * b), show(a / b), show(fmodl(a, b)), show(copysignl(a, b));
      show(fmaxl(a, b) + 0), show(fmal(a, b, a)), show(powl(a, b));
      show_quad(p + q), show_quad(p - q), show_quad(p * q), show_quad(p / q);
      COMPARE(a, b), COMPARE(p, q);
      puts("");
    }
  }
  long double complex z = csqrtl(turn(stored.tag, stored.value + 2.0L * I, stored.quad));
  printf("%.20Lf %.20Lf\n", creall(z), cimagl(z));
  for (int i = 0; i < 4; i++) {
#pragma STDC FENV_ACCESS OFF
    fesetround((int[]){FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST}[i]);
    printf("%d\n", FLT_ROUNDS);
  }
}
