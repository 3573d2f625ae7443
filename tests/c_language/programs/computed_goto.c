#include <stdio.h>

static long run(const char *code, long x) {
  static const void *const steps[] = {&&add, &&twice, &&again, &&stop};
  static const int distances[] = {&&add - &&add, &&twice - &&add};
  int turns = 5;
  const char *at = code;
  goto *steps[*at++ - '0'];
add:
  x += 3;
  goto *steps[*at++ - '0'];
twice:
  x *= 2;
  goto *steps[*at++ - '0'];
again:
  if (--turns) {
    at = code + 1;
    goto *(&&add + distances[turns & 1]);
  }
  goto *steps[*at++ - '0'];
stop:
  return x;
}

int main(void) { printf("%ld %ld\n", run("010123", 1), run("3", 7)); }
