#include <stdio.h>

static char code[64];

int main(void) {
  long sum = 0, stored = 0;
  for (int i = 0; i < 10; i++) {
    sum += i;
    __asm__ volatile("" : "+r"(sum));
    stored += sum;
    __asm__ volatile("" : : "r"(&stored), "m"(stored) : "memory");
    __asm__ volatile("" ::: "memory");
  }
  __builtin___clear_cache(code, code + sizeof code);
  printf("%ld %ld\n", sum, stored);
}
