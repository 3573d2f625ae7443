#include <pthread.h>
#include <stdio.h>

typedef unsigned __int128 Wide;
static Wide counter, mirrored;
static int torn;

static void show(Wide value) { printf("%lx.%lx\n", (long)(value >> 64), (long)value); }

static void *work(void *unused) {
  for (unsigned long i = 0; i < 20000; i++) {
    __atomic_fetch_add(&counter, ((Wide)1 << 63) + 1, __ATOMIC_SEQ_CST);
    __atomic_store_n(&mirrored, (Wide)i << 64 | i, __ATOMIC_RELEASE);
    Wide seen = __atomic_load_n(&mirrored, __ATOMIC_ACQUIRE);
    if (seen >> 64 != (unsigned long)seen) __atomic_store_n(&torn, 1, __ATOMIC_RELAXED);
  }
  return unused;
}

int main(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
  Wide mask = (Wide)0x1234 << 56, expected = 5;
  show(torn);
  show(__atomic_fetch_sub(&counter, mask, __ATOMIC_SEQ_CST));
  show(__atomic_fetch_xor(&counter, mask, __ATOMIC_SEQ_CST));
  show(__atomic_fetch_nand(&counter, ~mask, __ATOMIC_SEQ_CST));
  show(__atomic_fetch_or(&counter, 77, __ATOMIC_SEQ_CST));
  show(__atomic_fetch_and(&counter, ~mask, __ATOMIC_SEQ_CST));
  show(__atomic_fetch_min(&counter, mask, __ATOMIC_SEQ_CST));
  show(__atomic_exchange_n(&counter, mask + 1, __ATOMIC_SEQ_CST));
  for (int i = 0; i < 2; i++) show(__atomic_compare_exchange_n(&counter, &expected, 9, 0, 5, 5));
  show(expected), show(counter);
}
