// What older clangs wrote in forms that LLVM has since dropped. It needs no headers.

struct big { long a, b, c; };
struct node { struct node *next; void (*visit)(struct node); int bits : 3; };
enum sign { MINUS = -1, PLUS = 1 };

extern int optional(void) __attribute__((weak));
int snprintf(char *, unsigned long, const char *, ...);
void take_any(int, ...);

static int table[4] = {1, 2, 3, 4};
int *third = &table[2];
const char *greeting = "hello";
long double ratio = 1.25L;
#ifdef __linux__
__int128 wide = (__int128)5 << 70;
_Thread_local enum sign direction = MINUS;
#endif
struct node first = {&first, 0, 1};

__attribute__((noinline)) struct big doubled(struct big value) {
    struct big result = {2 * value.a, 2 * value.b, 2 * value.c};
    return result;
}

void pass_on(struct big *values) { take_any(1, values[1]); }

int has_optional(int otherwise) { return optional ? optional() : otherwise; }

long low_bits(int choice) {
    long bits = 0;
    if (choice) {
        take_any(0);
        bits = (long)&optional & 0xff0;
    }
    return bits;
}

int count(int *counter) {
    int expected = 1;
    __atomic_compare_exchange_n(counter, &expected, 5, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    return __atomic_fetch_add(counter, 2, __ATOMIC_ACQ_REL);
}

void touch(int *place) { __asm__ volatile("" : "+m"(*place)); }

int jump(int index) {
    static void *labels[] = {&&even, &&odd};
    goto *labels[index & 1];
even:
    return 10;
odd:
    return 11;
}

#if __clang_major__ >= 9
int maybe_jump(int value) {
    __asm__ goto("" : : "r"(value) : : taken);
    return 0;
taken:
    return 1;
}
#endif

int checksum(int n) {
    struct big start = {n, 2, 3}, end = doubled(start);
    int counter = 1, squares[8] = {0};
    for (int i = 0; i < n && i < 8; i++) squares[i] = i * table[i & 3];
    return end.a + end.c + count(&counter) + counter + squares[n & 3] + *third + greeting[1];
}
