/* Correct C that looks suspicious. Each `check_*` must give what its native build gives. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <ctype.h>
#include <pthread.h>
#include <search.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static _Thread_local void *volatile passed;
static void *hidden(void *p) { passed = p; return passed; }
static char *filled(size_t size, int byte) { return hidden(memset(malloc(size), byte, size)); }

long check_union(void) {
    union { char *p; uintptr_t bits; double d; } *u = hidden(malloc(sizeof *u));
    char *small = filled(1, 1), *large = filled(100, 2);
    u->p = small;
    hidden(u), u->d = 1.5;
    hidden(u), u->bits = (uintptr_t)large;
    hidden(u);
    return u->p[99];
}

long check_tagged_pointer(void) {
    long *cell = hidden(calloc(2, 8)), *volatile tagged = (long *)((uintptr_t)cell | 3);
    char *volatile by_offset = (char *)cell + 1;
    ((long *)((uintptr_t)tagged & ~(uintptr_t)7))[1] = 5;
    volatile uint64_t boxed = (uintptr_t)cell | 0xfff8ull << 48;
    return ((long *)(by_offset - 1))[1] + ((long *)(boxed << 16 >> 16))[1];
}

long check_xor_list(void) {
    struct node { uintptr_t both; long value; } *nodes[6] = {0}, *previous = NULL;
    long total = 0;
    for (int i = 1; i < 5; i++) nodes[i] = hidden(malloc(sizeof **nodes));
    for (int i = 1; i < 5; i++) *nodes[i] = (struct node){(uintptr_t)nodes[i - 1] ^ (uintptr_t)nodes[i + 1], i};
    for (struct node *node = nodes[1], *next; node; previous = node, node = next) {
        total += node->value;
        next = (struct node *)(node->both ^ (uintptr_t)previous);
    }
    return total;
}

long check_distance_between_objects(void) {
    char *a = filled(4, 1), *b = filled(64, 2);
    uintptr_t distance = (uintptr_t)b - (uintptr_t)a;
    return ((char *)((uintptr_t)a + distance))[63];
}

long check_container_of(void) {
    struct item { long value; struct link { struct link *next; } link; } *item = hidden(malloc(sizeof *item));
    item->value = 9;
    struct link *link = hidden(&item->link);
    item = (struct item *)((char *)link - offsetof(struct item, link));
    long value = item->value;
    free(item);
    return value;
}

static int first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8};
long check_past_the_end(void) {
    int **ends = hidden(malloc(16));
    long total = 0;
    ends[0] = first + 4, ends[1] = second;
    hidden(ends);
    for (int *p = ends[0]; p != first;) total += *--p;
    memcpy(ends[0], second, (size_t)hidden(0));
    return total + ((int *)hidden(second - 1))[4] + *ends[1];
}

long check_flexible_array(void) {
    struct text { int length; char bytes[1]; } *t = hidden(malloc(sizeof *t + 50));
    for (int i = 0; i < 50; i++) t->bytes[i] = i;
    return ((struct text *)hidden(t))->bytes[49];
}

static int by_text(const void *a, const void *b) { return **(char **)a - **(char **)b; }
long check_qsort_moves_pointers(void) {
    char *words[40], key = 7, *key_pointer = &key;
    long total = 0;
    for (int i = 0; i < 40; i++) words[i] = filled(1 + i * 7 % 40, 1 + i * 7 % 40);
    qsort(words, 40, sizeof *words, by_text);
    for (int i = 0; i < 40; i++) total += words[i][i] * i;
    total += (*(char **)bsearch(&key_pointer, words, 40, sizeof *words, by_text))[6];
    for (int i = 0; i < 40; i++) free(words[i]);
    return total;
}

static FILE *long_lines(void) {
    static char text[3000];
    memset(text, 'x', sizeof text);
    text[20] = text[200] = '\n';
    return fmemopen(text, sizeof text, "r");
}

long check_getline_grows_our_block(void) {
    FILE *file = long_lines();
    size_t size = 2;
    char *line = malloc(size);
    long total = 0;
    for (ssize_t length; (length = getline(&line, &size, file)) > 0;) total += length + line[length - 1];
    line = realloc(line, 2 * size);
    line[2 * size - 1] = 0;
    free(hidden(line));
    fclose(file);
    return total;
}

long check_getline_in_a_heap_struct(void) {
    struct reader { char *line; size_t size; } *r = hidden(malloc(sizeof *r));
    FILE *file = long_lines();
    *r = (struct reader){malloc(2), 2};
    long length = getline(&r->line, &r->size, file);
    char **copy = hidden(malloc(8));
    memcpy(copy, &r->line, 8);
    fclose(file);
    /* The line is left for the program's end, which must not free the old block again. */
    return (*(char **)hidden(copy))[length - 1];
}

long check_foreign_blocks(void) {
    char *copy = strdup(hidden("four")), *printed, *streamed;
    size_t size;
    asprintf(&printed, "%s and %d", copy, 5);
    copy = realloc(copy, 100);
    copy[99] = 1;
    FILE *file = open_memstream(&streamed, &size);
    fputs(printed, file);
    fclose(file);
    long total = ((char *)hidden(copy))[99] + printed[9] + streamed[size - 1];
    free(copy), free(printed), free(streamed);
    return total;
}

long check_address_reused_by_a_library(void) {
    char **place = hidden(malloc(8));
    long total = 0;
    for (int i = 0; i < 50; i++) {
        *place = filled(2, 1);
        free(*place);
        asprintf(place, "%s", "twenty letters, say.");
        total += (*place)[19];
        free(*place);
    }
    return total;
}

long check_address_reused_through_an_integer(void) {
    union { char *p; volatile uintptr_t bits; } *u = hidden(malloc(sizeof *u));
    long total = 0;
    for (int i = 0; i < 50; i++) {
        u->p = filled(2, 1);
        free(u->p);
        u->bits = (uintptr_t)filled(20, 2);
        hidden(u);
        total += u->p[19];
        free(u->p);
    }
    return total;
}

long check_address_reused_through_bytes(void) {
    char **place = hidden(malloc(8));
    long total = 0;
    for (int i = 0; i < 50; i++) {
        *place = filled(2, 1);
        free(*place);
        char *fresh = filled(20, 2);
        for (int at = 0; at < 8; at++) ((volatile char *)place)[at] = ((volatile char *)&fresh)[at];
        total += (*(char **)hidden(place))[19];
        free(fresh);
    }
    return total;
}

APART static long small_frame(char **place) { char a[16] = {1}; *place = a; return **(char **)hidden(place); }
APART static long frame_for_strtol(char **place) {
    char a[16] = "x";
    strtol(a, place, 10);
    return **place;
}
long check_slot_address_reused(void) {
    char **place = hidden(malloc(8));
    return small_frame(place) + frame_for_strtol(place);
}

long check_pointer_through_a_pipe(void) {
    int ends[2];
    char *sent = filled(30, 3), *received = filled(1, 0);
    pipe(ends);
    write(ends[1], &sent, 8), read(ends[0], &received, 8);
    close(ends[0]), close(ends[1]);
    long last = received[29];
    free(received);
    return last;
}

static int by_byte(const void *a, const void *b) { return *(char *)a - *(char *)b; }
long check_library_frees_our_blocks(void) {
    void *root = NULL;
    for (int i = 0; i < 20; i++) tsearch(filled(8, i), &root, by_byte);
    char key = 5;
    long found = (*(char **)tfind(&key, &root, by_byte))[7];
    tdestroy(root, free);
    return found;
}

long check_memory_of_the_library(void) {
    time_t start = 86400;
    char words[] = "a bc", *rest;
    errno = 3;
    strtok_r(words, " ", &rest);
    return errno + gmtime(&start)->tm_mday + !!isalpha(*(char *)hidden("a")) + rest[1] + !!environ + strerror(2)[0];
}

long check_realloc_in_small_steps(void) {
    char *text = NULL;
    long total = 0;
    for (int i = 0; i < 3000; i++) (text = hidden(realloc(text, i + 1)))[i] = i;
    if (!hidden(realloc(text, (size_t)1 << 62))) total += text[2999];
    text = reallocarray(text, 100, 100);
    text[9999] = 1;
    free(hidden(text)), free(hidden(NULL)), free(hidden(malloc(0)));
    return total;
}

long check_own_allocator(void) {
    static char arena[256] __attribute__((aligned(16)));
    void **free_list = NULL;
    for (int i = 0; i < 8; i++) *(void **)(arena + 32 * i) = free_list, free_list = hidden(arena + 32 * i);
    long count = 0;
    for (void **next; free_list; free_list = next) next = *free_list, memset(free_list, 1, 32), count++;
    char *raw = filled(200, 4), *aligned = (char *)(((uintptr_t)raw + 71) & ~(uintptr_t)63);
    ((void **)aligned)[-1] = raw;
    free(((void **)hidden(aligned))[-1]);
    return count;
}

static jmp_buf landing;
APART static void dive(int depth, long *total) {
    long own[4] = {depth}, sized[depth + 1];
    *total += *(long *)hidden(own), hidden(sized);
    if (!depth) longjmp(landing, 1);
    dive(depth - 1, total);
    hidden(own);
}
long check_longjmp(void) {
    long kept[2] = {0}, *volatile moving = hidden(calloc(2, 8));
    for (volatile int turn = 0; turn < 2000; turn++) {
        if (!setjmp(landing)) moving = hidden(kept), dive(turn % 20, kept);
        moving[1]++;
    }
    return kept[0] + kept[1];
}

long check_slots_in_a_loop(void) {
    long total = 0;
    for (int i = 1; i < 100000; i++) {
        char sized[i % 1000 + 1], fixed[8];
        ((char *)hidden(sized))[i % 1000] = ((char *)hidden(fixed))[7] = 1;
        total += sized[i % 1000] + fixed[7];
    }
    return total;
}

APART static long add_all(int count, va_list list) {
    long total = 0;
    while (count--) total += va_arg(list, char *)[count] + va_arg(list, double);
    return total;
}
APART static long variadic(int count, ...) {
    va_list list, again;
    va_start(list, count), va_copy(again, list);
    return add_all(count, list) + add_all(count, again);
}
long check_variadic(void) {
    return variadic(7, filled(7, 1), 1., filled(6, 1), 2., filled(5, 1), 3., "abcd", 4., "abc", 5., "ab", 6., "a", 7.);
}

struct large { char *data; long other[6]; };
APART static struct large changed(struct large it) { it.other[5] += it.data[9]; it.data = filled(20, 2); return it; }
long check_structs_by_value(void) {
    struct large it = changed(changed((struct large){filled(10, 1)}));
    return it.other[5] + it.data[19];
}

long check_pointers_in_vectors(void) {
    char **from = hidden(malloc(64 * 8)), **to = hidden(malloc(64 * 8));
    long total = 0;
    for (int i = 0; i < 64; i++) from[i] = filled(i + 1, i), to[i] = "";
    hidden(from);
    for (int i = 0; i < 64; i++) to[i] = from[63 - i] + 63 - i;
    hidden(to);
    memmove(to + 1, to, 63 * 8);
    for (int i = 0; i < 64; i++) total += *to[i];
    return total;
}

long check_loops_that_leave_early(void) {
    char *text = filled(10, 1);
    long total = 0, limit = (long)hidden((void *)1000);
    text[9] = 0;
    for (long i = 0; i < limit && text[i]; i++) total++;
    for (long i = -5; i < limit; i++) if (i >= 0 && i < 10) total += text[i];
    for (long i = limit; i < (long)hidden((void *)5); i++) total += text[i];
    return total;
}

static char *_Atomic mailbox;
static char *_Atomic racing;
static void *trade(void *own) {
    long total = 0;
    for (int i = 0; i < 20000; i++) {
        char size = 1 + (i * 7 + *(int *)own) % 100, *got = atomic_exchange(&mailbox, filled(size, size));
        total += got[*got - 1] == *got;
        free(got);
        racing = i % 2 ? "\1" : "\7......";
        char *seen = racing;
        total += seen[*seen - 1] != 0;
    }
    *(int *)own = total;
    return filled(8, 1);
}
long check_threads(void) {
    pthread_t threads[4];
    int totals[4] = {0, 1, 2, 3};
    long total = 0;
    mailbox = filled(1, 1), racing = "\1";
    for (int i = 0; i < 4; i++) pthread_create(threads + i, NULL, trade, totals + i);
    for (int i = 0; i < 4; i++) {
        char *result;
        pthread_join(threads[i], (void **)&result);
        total += totals[i] + result[7];
        free(result);
    }
    return total;
}

static void *leave_early(void *unused) { long own[2]; hidden(own); pthread_exit(filled(4, 6)); }
long check_pthread_exit(void) {
    pthread_t thread;
    char *result;
    pthread_create(&thread, NULL, leave_early, NULL);
    pthread_join(thread, (void **)&result);
    return result[3];
}

__attribute__((section("entries"), used)) static long entry_a = 1, entry_b = 2, entry_c = 4;
extern long __start_entries[], __stop_entries[];
long check_section_walk(void) {
    long total = 0;
    for (long *p = __start_entries; p < __stop_entries; p++) total += *p;
    return total;
}

long check_computed_goto(void) {
    static void *labels[] = {&&again, &&done};
    char *p = filled(5, 1);
    long total = 0;
again:
    total += *p++;
    goto *labels[total == 5];
done:
    return total;
}

/* A copy from a struct that foreign code has seen goes over an entry for a slot that has ended. */
static struct named { int *out; char name[32]; } current;
APART static long copy_named(int is_named) {
    int value = 7;
    struct named own = {&value, ""};
    if (is_named) sscanf("x", "%s", own.name);
    current = own;
    long result = *((volatile struct named *)&current)->out;
    current.out = NULL;
    return result;
}
long check_copy_over_an_old_entry(void) { return copy_named(0) + copy_named(1); }

static struct reader { size_t size; char *line; } reader;
APART static void read_tagged(FILE *file, uintptr_t handle) {
    struct reader *r = (struct reader *)(handle & ~(uintptr_t)1);
    if (getline(&r->line, &r->size, file) < 0) abort();
}
long check_getline_through_a_tag(void) {
    static char text[30000];
    long total = 0;
    memset(text, 'a', sizeof text - 1);
    for (int i = 0; i < 8; i++) {
        FILE *file = fmemopen(text, sizeof text - 1, "r");
        ungetc(getc(file), file);
        reader.line = malloc(reader.size = 20000);
        read_tagged(file, (uintptr_t)&reader | 1);
        total += reader.line[25000];
    }
    return total;
}

static struct { char *base, *at; } cursor;
APART static void resize_cursor(size_t size) {
    uintptr_t old = (uintptr_t)cursor.base, offset = cursor.at - cursor.base;
    char *new = realloc(cursor.base, size);
    if ((uintptr_t)new != old) cursor.base = new, cursor.at = new + offset;
}
long check_realloc_in_place(void) {
    cursor.base = memset(malloc(9000), 3, 9000), cursor.at = cursor.base + 5;
    resize_cursor(8000);
    return *cursor.at;
}
