#include <stdio.h>

#define HANDLER __attribute__((preserve_none))
typedef HANDLER long Handler(const char *next, long value);
static Handler stop, add, triple;
static Handler *handlers[] = {stop, add, triple};

static HANDLER long stop(const char *next, long value) { return value; }
static HANDLER long add(const char *next, long value) {
  __attribute__((musttail)) return handlers[*next](next + 1, value + 1);
}
static HANDLER long triple(const char *next, long value) {
  __attribute__((musttail)) return handlers[*next](next + 1, value * 3);
}

int main(void) {
  const char *volatile code = "\1\2\2\1\2";
  printf("%ld\n", handlers[*code](code + 1, 4));
}
