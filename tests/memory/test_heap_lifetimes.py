"""What a program has from `malloc` goes with it, unless its address may have left it."""

import ctypes
import gc
import weakref
from array import array

import pytest

import irpy

SIZE = 40 << 20  # so large that the C library always maps it apart
LIBC = ctypes.CDLL(None)
pytestmark = pytest.mark.skipif(not hasattr(LIBC, "mallinfo2"), reason="needs glibc")

SOURCE = (
    f"#define SIZE {SIZE}"
    + """
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
void tell(void *), keep_elsewhere(void *);
extern void *outside;
void *volatile own;
volatile int zero;
volatile uintptr_t number;
static void *block(void) { own = malloc(SIZE); return own; }

void kept(void *_) { block(); }
void lost(void *_) { block(); own = NULL; }
void grown(void *_) { own = malloc(8); own = realloc(own, SIZE); }
void nested(void *_) { void **outer = malloc(8); *outer = block(); own = outer; }
void copied(void *_) { memset(block(), 1, 100 + zero); memmove(own, (char *)own + 1, 10 + zero); }
void trapped(void *_) { block(); number = 1 / zero; __builtin_trap(); }

static pthread_key_t key = -1;
void to_foreign_code(void *_) { pthread_setspecific(key, block()); }
void to_a_callback(void *_) { tell(block()); }
void to_another_program(void *_) { keep_elsewhere(block()); }
void to_an_integer(void *_) { number = (uintptr_t)block() ^ 1; }
void to_a_buffer(void **out) { *out = block(); }
void to_a_buffer_by_memcpy(void **out) { void *p = block(); memcpy(out, &p, 8 + zero); }
void to_a_foreign_variable(void *_) { outside = block(); }
void inside_a_block_that_left(void *_) { void **outer = malloc(8); *outer = block(); tell(outer); }
void into_a_block_that_left(void *_) { void **outer = malloc(8); tell(outer); *outer = block(); }

void *returned(void) { char *p = block(); p[5] = 7; return p; }
void trap_with_a_large_slot(void) { char slot[SIZE + zero]; own = slot; __builtin_trap(); }
static jmp_buf landing;
__attribute__((noinline)) static void jump(void) { char slot[SIZE + zero]; own = slot; longjmp(landing, 1); }
void jump_over_large_slots(void) { for (volatile int i = 0; i < 200; i++) if (!setjmp(landing)) jump(); }
char use_own(void) { return *(char *)own; }
"""
)


class _Statistics(ctypes.Structure):
    _fields_ = [("before", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t), ("after", ctypes.c_size_t * 5)]


def large_blocks():
    gc.collect()
    LIBC.mallinfo2.restype = _Statistics
    return LIBC.mallinfo2().mapped / SIZE


@pytest.fixture(scope="module")
def other(build_c):
    return build_c("void *held; void keep(void *p) { held = p; } long get(void) { return *(long *)held; }")


@pytest.fixture(scope="module")
def new_program(build_c, other):
    """Loading is quicker than compiling."""
    symbols = {"tell": lambda _: None, "keep_elsewhere": other["keep"], "outside": bytearray(8)}
    restore, arguments = build_c(SOURCE, symbols=symbols).__reduce__()
    return lambda: restore(*arguments)


STAYING = [
    line.split()[1].partition("(")[0]
    for line in SOURCE.splitlines()
    if line.startswith(("void to_", "void in"))
]


@pytest.mark.parametrize("name", ["kept", "lost", "grown", "nested", "copied", "trapped", *STAYING])
def test_a_block_goes_with_its_program_unless_it_left(new_program, name):
    program, before = new_program(), large_blocks()
    try:
        program[name](bytearray(8))
    except irpy.Trap:
        assert name == "trapped"
    assert round(large_blocks() - before) == 1
    del program
    assert round(large_blocks() - before) == (name in STAYING)


def test_a_returned_block_lives_as_long_as_its_pointer(new_program):
    before = large_blocks()
    pointer = new_program()["returned"]()
    assert round(large_blocks() - before) == 1 and ctypes.string_at(pointer, 6)[5] == 7


def test_a_slot_is_released_however_its_function_is_left(new_program):
    program = new_program()
    for _ in range(200):
        with pytest.raises(irpy.Trap) as caught:
            program["trap_with_a_large_slot"]()
        assert caught.value.kind == "trap"
    for leave in (lambda: None, program["jump_over_large_slots"]):
        leave()
        with pytest.raises(irpy.Trap) as caught:
            program["use_own"]()
        assert caught.value.kind == "freed"


def test_a_buffer_stored_in_a_linked_program_outlasts_the_caller(build_c, other):
    caller = build_c("void keep(void *); void f(void *p) { keep(p); }", symbols={"keep": other["keep"]})
    data = array("q", [6])
    caller["f"](data)
    data = weakref.ref(data)
    del caller
    assert data() is not None and other["get"]() == 6
    other["keep"](None)
    assert data() is None
