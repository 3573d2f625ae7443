// Dynamic and large frames on several stacks, which do not end in the order in which they began.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { COUNT = 3, SMALL_STACK = 24000, LARGE_STACK = 1 << 20 };
static ucontext_t scheduler, contexts[COUNT];
static volatile int length = 64;

static void with_arrays(int id) {
  for (int turn = 0; turn < 3; turn++) {
    char text[length];
    snprintf(text, length, "coroutine %d, turn %d", id, turn);
    swapcontext(&contexts[id], &scheduler);
    puts(text);
  }
}

static void with_a_large_frame(int id) {
  char text[300000];
  for (int turn = 0; turn < 3; turn++) {
    snprintf(text + 1000 * turn, length, "large %d, turn %d", id, turn);
    swapcontext(&contexts[id], &scheduler);
    puts(text + 1000 * turn);
  }
}

// The jump lands on a `setjmp` that is older than what the coroutine then holds.
__attribute__((noinline)) static void resume(int id) {
  static jmp_buf landing;
  if (setjmp(landing)) return;
  char text[length];
  snprintf(text, length, "resumed %d", id);
  swapcontext(&scheduler, &contexts[id]);
  puts(text);
  longjmp(landing, 1);
}

int main(void) {
  char within_main[SMALL_STACK];
  for (int id = 0; id < COUNT; id++) {
    getcontext(&contexts[id]);
    contexts[id].uc_stack.ss_sp = id ? malloc(LARGE_STACK) : within_main;
    contexts[id].uc_stack.ss_size = id ? LARGE_STACK : SMALL_STACK;
    contexts[id].uc_link = &scheduler;
    makecontext(&contexts[id], (void (*)(void))(id < 2 ? with_arrays : with_a_large_frame), 1, id);
  }
  for (int turn = 0; turn < 4 * COUNT; turn++) resume(turn % COUNT);
}
