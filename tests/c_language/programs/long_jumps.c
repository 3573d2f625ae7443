#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf buffer;
static sigjmp_buf signal_buffer;
volatile long seed = 3;

__attribute__((noinline)) static long next(void) { return seed = seed * 5 % 1009; }
__attribute__((noinline)) static void fail(int depth, int code) {
  if (depth == 0) _longjmp(buffer, code);
  fail(depth - 1, code);
  next();
}

/* More values live across the setjmp than there are registers, and the other path needs as many spill slots. */
#define MANY(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l) X(m) X(n)
#define MAKE(name) long name = next(); double name##_real = next() / 8.0;
#define SHOW(name) printf("%ld %g ", name, name##_real);
__attribute__((noinline)) static void crowded(long first, double second) {
  MANY(MAKE)
  if (_setjmp(buffer)) {
    MANY(SHOW)
    printf("%ld %g\n", first, second);
    return;
  }
  { MANY(MAKE) MANY(SHOW) }
  fail(5, 1);
}

__attribute__((noinline)) static void hungry(long size) {
  volatile char *block = alloca(size);
  block[size - 1] = 1;
  longjmp(buffer, 7);
}

static int compare(const void *a, const void *b) { longjmp(buffer, *(const int *)a + *(const int *)b); }
static void handle(int number) { siglongjmp(signal_buffer, number); }

int main(void) {
  crowded(next(), 2.5);

  volatile int turns = 0;
  char kept[seed % 7 + 20];
  strcpy(kept, "still here");
  setjmp(buffer);
  if (++turns < 600) {
    char own[seed % 2 + (1 << 19)];
    snprintf(own, 9, "%d", turns);
    hungry((1 << 20) + strlen(own));
  }
  printf("%d %s\n", turns, kept);

  int pair[] = {20, 22};
  switch (setjmp(buffer)) {
  case 0: qsort(pair, 2, sizeof *pair, compare);
  default: return 1;
  case 42: puts("left qsort");
  }

  signal(SIGUSR1, handle);
  for (volatile int round = 0; round < 3; round++) {
    if (sigsetjmp(signal_buffer, 1) == 0) raise(SIGUSR1);
    else printf("signal %d\n", round);
  }
  signal(SIGUSR1, SIG_DFL);
}
