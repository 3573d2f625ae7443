/* Each function is right for its first argument in the comment, and makes the named mistake for the others. */
#include <stdatomic.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

/* So that clang neither sees the mistake nor drops the access. */
static void *volatile passed;
static void *hidden(void *p) { passed = p; return passed; }
static volatile long sink;

int numbers[8], after_numbers[8];
const int constants[4] = {1, 2, 3, 4};
_Thread_local int own_numbers[8];
struct span { long length; int *data; };
struct wide { int *data; long other[5]; };
struct span initialised[] = {{8, after_numbers}, {4, numbers + 4}};

/* bounds: 7 8 -1 1000000 */
void global(int n) { numbers[n] = 1; }
/* bounds: 7 8 -1 */
void thread_local_array(int n) { own_numbers[n] = 1; }
/* bounds: 7 8 -1 */
void slot(int n) { int a[8] = {0}, b[8] = {0}; hidden(a); hidden(b); sink = a[n]; }
/* bounds: 4 3 */
void variable_length_array(int n) { int a[n]; ((int *)hidden(a))[3] = 1; }
/* bounds: 4 3 0 */
void from_malloc(int n) { ((int *)hidden(malloc(4 * n)))[3] = 1; }
/* bounds: 4 3 */
void from_calloc(int n) { sink = ((int *)hidden(calloc(n, 4)))[3]; }
/* bounds: 63 64 */
void from_aligned_alloc(int n) { ((char *)hidden(aligned_alloc(64, 64)))[n] = 1; }
/* bounds: 9 10 */
void from_posix_memalign(int n) { void *p; posix_memalign(&p, 32, 10); ((char *)hidden(p))[n] = 1; }
/* bounds: 9 10 50 */
void shrunk(int n) { ((char *)hidden(realloc(hidden(malloc(100)), 10)))[n] = 1; }
/* bounds: 8 9 15 -1 */
void straddling(int n) { long v = sink; memcpy((char *)hidden(malloc(16)) + n, &v, 8); }
/* bounds: 3 4 -5 */
void through_initialiser(int n) { initialised[1].data[n] = 1; }
/* bounds: 7 8 */
void through_choice(int n) { int small[2]; hidden(small); (n > 1 ? numbers : small)[n] = 1; }
/* bounds: 8 9 100000 */
void in_loop(int n) { int *p = hidden(numbers); while (n--) *p++ = n; }
/* bounds: 100 101 */
void in_vector_loop(int n) { float *p = hidden(calloc(100, 4)); for (int i = 0; i < n; i++) p[i] += 1; }

APART int *at(int *p, int n) { return p + n; }
int *(*volatile pointer_to_at)(int *, int) = at;
APART struct span whole(void) { return (struct span){8, hidden(numbers)}; }
APART void set_in_span(struct span s, int n) { s.data[n] = 1; }
APART void set_in_wide(struct wide w, int n) { w.data[n] = 1; }
APART struct wide make_wide(int *p) { return (struct wide){p}; }

/* bounds: 7 8 */
void through_call(int n) { *at(numbers, n) = 1; }
/* bounds: 7 8 */
void through_indirect_call(int n) { *pointer_to_at(numbers, n) = 1; }
/* bounds: 7 8 */
void through_struct_in_registers(int n) { set_in_span(whole(), n); }
/* bounds: 7 8 */
void through_struct_in_memory(int n) { set_in_wide(make_wide(hidden(numbers)), n); }
/* bounds: 7 8 */
void through_realloc(int n) {
    int **table = hidden(malloc(16));
    table[1] = numbers;
    ((int **)hidden(realloc(table, 1 << 20)))[1][n] = 1;
}
/* bounds: 7 8 */
void through_memcpy(int n) {
    int *from[8] = {[5] = numbers}, *to[8];
    memcpy(hidden(to), hidden(from), 56 + n);
    to[5][n] = 1;
}
/* bounds: 7 8 */
void through_struct_copy(int n) {
    struct span *from = hidden(malloc(sizeof *from)), *to = hidden(malloc(sizeof *to));
    from->data = numbers;
    *to = *(struct span *)hidden(from);
    ((struct span *)hidden(to))->data[n] = 1;
}
/* bounds: 7 8 */
void through_copy_of_one_pointer(int n) {
    int *from = numbers, *to;
    memcpy(hidden(&to), hidden(&from), sizeof to);
    (*(int **)hidden(&to))[n] = 1;
}
/* bounds: 7 8 */
void through_atomic_pointer(int n) { static int *_Atomic shared; shared = hidden(numbers); shared[n] = 1; }
/* bounds: 7 8 */
void through_list(int n) {
    struct link { struct link *next; int *data; } *head = NULL;
    for (int i = 0; i < 100; i++) {
        struct link *link = malloc(sizeof *link);
        *link = (struct link){head, calloc(8 + i, 4)};
        head = hidden(link);
    }
    while (head->next) head = head->next;
    head->data[n] = 1;
}
/* bounds: 7 8 */
void after_a_foreign_call(int n) {
    struct span *s = hidden(malloc(sizeof *s));
    s->data = numbers;
    sink = rand() + strlen(hidden("text"));
    ((struct span *)hidden(s))->data[n] = 1;
}
/* bounds: 7 8 */
void atomic_update(int n) { atomic_fetch_add((_Atomic int *)numbers + n, 1); }
/* bounds: 32 33 -1 */
void whole_memset(int n) { memset(numbers, 0, n); }
/* bounds: 32 33 */
void memcpy_source(int n) { char to[64]; memcpy(hidden(to), numbers, n); }
/* bounds: 28 29 */
void memmove_target(int n) { memmove(numbers + 1, numbers, n); }

/* null: 0 1 */
void null_read(int n) { sink = *(int *)hidden(n ? NULL : numbers); }
/* null: 0 1 */
void null_field(int n) { ((struct span *)hidden(n ? NULL : initialised))->length = 8; }
/* null: 0 1 */
void null_from_calloc(int n) { int **p = hidden(calloc(2, 8)); p[0] = numbers; *((int **)hidden(p))[n] = 1; }
/* null: 0 1 */
void null_from_integer(int n) { sink = n ? 0 : (long)numbers; *(int *)sink = 1; }
/* null: 0 1 */
void failed_malloc(int n) { *(char *)hidden(malloc(n ? (size_t)1 << 62 : 1)) = 1; }
/* null: 0 1 */
void null_memset(int n) { memset(hidden(NULL), 0, n); }

/* freed: 0 1 */
void after_free(int n) { int *p = hidden(malloc(8)); if (n) free(hidden(p)); *p = 1; }
/* freed: 0 1 */
void after_address_is_reused(int n) {
    int *p = hidden(malloc(8));
    if (n) free(hidden(p));
    for (int i = 0; i < 1000; i++) hidden(malloc(8));
    *p = 1;
}
/* freed: 0 1 */
void stored_before_free(int n) {
    struct span *s = hidden(malloc(sizeof *s));
    s->data = malloc(8);
    if (n) free(hidden(s->data));
    hidden(malloc(8));
    *((struct span *)hidden(s))->data = 1;
}
/* freed: 0 1 */
void after_realloc(int n) { int *p = hidden(malloc(8)); if (n) hidden(realloc(hidden(p), 1 << 20)); *p = 1; }
/* freed: 9 3 */
void freed_in_loop(int n) {
    volatile int *p = hidden(malloc(32));
    for (int i = 0; i < 8; i++) { p[i] = 1; if (i == n) free(hidden((void *)p)); }
}

APART void leak_slot(void) { int a[4] = {0}; hidden(a); }
/* freed: 0 1 */
void after_return(int n) { hidden(numbers); if (n) leak_slot(); sink = *(int *)passed; }

/* read_only: 0 1 */
void constant(int n) { *(int *)hidden(n ? (void *)constants : numbers) = 1; }
/* read_only: 0 1 */
void string_literal(int n) { memset(hidden("text"), 0, n); }

/* free: 0 1 */
void double_free(int n) { void *p = hidden(malloc(8)); free(hidden(p)); if (n) free(p); }
/* free: 0 1 */
void realloc_after_free(int n) { void *p = hidden(malloc(8)); if (n) free(hidden(p)); hidden(realloc(p, 9)); }
/* free: 0 1 16 32 */
void free_inside(int n) { free((char *)hidden(malloc(32)) + n); }
/* free: 0 1 */
void free_slot(int n) { int a; free(hidden(n ? &a : NULL)); }
/* free: 0 1 */
void free_global(int n) { free(hidden(n ? numbers : NULL)); }
/* free: 0 1 */
void free_through_pointer(int n) {
    void (*release)(void *) = hidden(free);
    void *p = hidden(malloc(8));
    release(p);
    if (n) release(p);
}
/* null: 0 1 */
void null_from_library(int n) { sink = *strchr(hidden("abc"), 'c' + n); }
APART void use_passed(void) { int b[4] = {0}, *p = passed; hidden(b); sink = *p; }
/* freed: 0 1 */
void after_return_under_another_frame(int n) { hidden(numbers); if (n) leak_slot(); use_passed(); }
