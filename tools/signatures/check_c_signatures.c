/* The driver of check_c_signatures.py: fills in the values, makes one call, and compares what arrived. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A scalar or a vector. `widened_at` is the place of a narrow integer in `widened`, or -1. */
struct leaf { int offset, size, lanes, kind, widened_at; };

/* As `Way` in the script. */
enum { TO_CLANG, FROM_CLANG, TO_GCC, FROM_GCC, GCC_TO_CLANG, CLANG_TO_GCC, CLANG_TO_CLANG, WAYS };
enum { CALLER, CALLEE };

_Alignas(64) char sent[32 << 16], got[32 << 16];
int64_t widened[32];
extern const struct leaf *const all_leaves[];
extern void *gcc_functions[][2], *clang_functions[][2];
static sigjmp_buf landing;

static void crashed(int signal) { siglongjmp(landing, signal); }

/* Clang's code moves a bfloat by way of a float, and gcc 12's runtime library can't bring it back. */
__attribute__((weak)) _Float16 __truncsfbf2(float exact) {
  _Float16 upper;
  memcpy(&upper, (char *)&exact + 2, 2);
  return upper;
}

static void fill(const struct leaf *leaf) {
  static uint64_t state = 1;
  for (int at = 0; at < leaf->size * leaf->lanes; at++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    int byte = state >> 56, is_last = at % leaf->size == leaf->size - 1;
    /* Floats are ordinary numbers, which every conversion keeps. */
    if (leaf->kind == 'b') byte &= 1;
    if (leaf->kind == 'x' && at == 7) byte |= 0x80;
    if ((leaf->kind == 'f' || leaf->kind == 'x') && is_last) byte = (byte & 0x83) | 0x40;
    sent[leaf->offset + at] = byte;
    got[leaf->offset + at] = ~byte;
  }
}

static int has_arrived(const struct leaf *leaf) {
  if (memcmp(sent + leaf->offset, got + leaf->offset, leaf->size * leaf->lanes)) return 0;
  if (leaf->widened_at < 0) return 1;
  uint16_t bits = 0;
  memcpy(&bits, sent + leaf->offset, leaf->size);
  int64_t wanted = leaf->kind != 's' ? bits : leaf->size == 1 ? (int8_t)bits : (int16_t)bits;
  return widened[leaf->widened_at] == wanted;
}

/* `ours` is irpy's caller or callee. Gives 0, or 1 + the number of the first wrong value, or minus a signal. */
int try_call(int signature, int way, void *ours) {
  void **gcc = gcc_functions[signature], **clang = clang_functions[signature];
  void *callers[WAYS] = {ours, clang[CALLER], ours, gcc[CALLER], gcc[CALLER], clang[CALLER], clang[CALLER]};
  void *callees[WAYS] = {0, ours, 0, ours, clang[CALLEE], gcc[CALLEE], clang[CALLEE]};
  int signals[] = {SIGSEGV, SIGBUS, SIGILL};
  struct sigaction catching = {.sa_handler = crashed}, before[3];
  if (!callers[way] || (!callees[way] && way != TO_CLANG && way != TO_GCC)) return 0;
  for (const struct leaf *leaf = all_leaves[signature]; leaf->size; leaf++) fill(leaf);
  for (int at = 0; at < 3; at++) sigaction(signals[at], &catching, &before[at]);
  int signal = sigsetjmp(landing, 1);
  if (!signal) ((void (*)(void *))callers[way])(callees[way]);
  for (int at = 0; at < 3; at++) sigaction(signals[at], &before[at], 0);
  if (signal) return -signal;
  for (const struct leaf *leaf = all_leaves[signature]; leaf->size; leaf++)
    if (!has_arrived(leaf)) return 1 + (leaf->offset >> 16);
  return 0;
}

/* In an executable, irpy's object has this. It calls `try_call`. */
__attribute__((weak)) int try_ours(int signature, int way);

/* A call that is expected to go wrong may write anywhere. */
static int try_in_child(int signature, int way) {
  int status;
  if (!fork()) _exit(try_ours(signature, way) != 0);
  wait(&status);
  return status != 0;
}

/* Takes the number of signatures, and any second argument to make the calls in child processes. */
int main(int argc, char **argv) {
  for (int signature = 0; signature < atoi(argv[1]); signature++)
    for (int way = 0; way < WAYS; way++)
      printf("%d\n", argc == 2 ? try_ours(signature, way) : way <= FROM_CLANG && try_in_child(signature, way));
  return 0;
}
