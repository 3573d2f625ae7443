"""Checked memory as a C programmer meets it: each mistake traps, and correct code does not."""

import ctypes
import gc
import re
import subprocess
from array import array
from pathlib import Path

import pytest

import irpy

MISTAKES, CORRECT = (Path(__file__).with_name(name) for name in ("mistakes.c", "correct.c"))
CASES = re.findall(r"/\* (\w+): ([-\d ]+) \*/\nvoid (\w+)", MISTAKES.read_text())


@pytest.fixture(scope="module")
def mistakes(build_c):
    return build_c(MISTAKES)


@pytest.fixture(scope="module")
def correct(build_c):
    return build_c(CORRECT)


@pytest.fixture(scope="module")
def native_build(tmp_path_factory):
    library = tmp_path_factory.mktemp("correct") / "correct.so"
    subprocess.run(["clang-22", "-w", "-shared", "-fPIC", CORRECT, "-o", library], check=True)
    return ctypes.CDLL(library)


def kind_of_trap(function, *arguments):
    with pytest.raises(irpy.Trap) as caught:
        function(*arguments)
    return caught.value.kind


@pytest.mark.parametrize(("kind", "numbers", "name"), CASES, ids=[case[2] for case in CASES])
def test_a_mistake_traps(mistakes, kind, numbers, name):
    right, *wrong = map(int, numbers.split())
    for number in wrong:
        mistakes[name](right)
        assert kind_of_trap(mistakes[name], number) == kind
    mistakes[name](right)


@pytest.mark.parametrize("name", re.findall(r"long (check_\w+)", CORRECT.read_text()))
def test_correct_code_runs(correct, native_build, name):
    expected = native_build[name]
    expected.restype = ctypes.c_long
    assert correct[name]() == correct[name]() == expected()


BUFFERS = """
#include <string.h>
#include <stdlib.h>
int *saved;
int *give(void);
void count(int *p, int n) { for (int i = 0; i < n; i++) p[i] = i + 1; }
void clear(char *p, long n) { memset(p, 0, n); }
int get(int *p, int n) { return p[n]; }
void save(int *p) { saved = p; }
int get_saved(int n) { return saved[n]; }
void set_saved(int n) { saved[n] = 1; }
int get_given(int n) { return give()[n]; }
void release(void *p) { free(p); }
int *make(void) { return calloc(2, 4); }
"""


@pytest.fixture(scope="module")
def buffers(build_c):
    return build_c(BUFFERS, symbols={"give": lambda: array("i", [4, 5])})


def test_a_trap_comes_before_any_effect(buffers):
    data = bytearray(b"x" * 16)
    assert kind_of_trap(buffers["clear"], memoryview(data)[:8], 9) == "bounds" and data == b"x" * 16
    numbers = array("i", [0] * 5)
    assert kind_of_trap(buffers["count"], memoryview(numbers)[:3], 4) == "bounds"
    assert numbers.tolist() == [1, 2, 3, 0, 0]


def test_a_buffer_is_an_object(buffers):
    numbers = memoryview(array("i", [1, 2, 3, 4]))
    assert buffers["get"](numbers[1:3], 1) == 3 and buffers["get_given"](1) == 5
    assert [kind_of_trap(buffers["get"], numbers[1:3], n) for n in (2, -1)] == ["bounds"] * 2
    assert kind_of_trap(buffers["get"], b"", 0) == kind_of_trap(buffers["get_given"], 2) == "bounds"
    assert kind_of_trap(buffers["get"], None, 0) == "null"
    assert kind_of_trap(buffers["release"], bytearray(8)) == "free"


def test_the_message_gives_the_offset_the_size_and_the_argument(buffers):
    with pytest.raises(irpy.Trap, match=r"(?s)(?=.*\b20\b)(?=.*\b12\b)(?=.*argument 1)") as caught:
        buffers["get"](array("i", [1, 2, 3]), 5)
    assert caught.value.stack == ["get"]


def test_a_kept_buffer_keeps_its_bounds(buffers):
    buffers["save"](array("i", [1, 2]))
    assert buffers["get_saved"](1) == 2 and kind_of_trap(buffers["get_saved"], 2) == "bounds"
    buffers.globals["saved"] = bytes(12)
    assert buffers["get_saved"](2) == 0 and kind_of_trap(buffers["get_saved"], 3) == "bounds"
    assert kind_of_trap(buffers["set_saved"], 0) == "read_only"


def test_a_longer_view_at_the_same_address_is_another_object(buffers):
    numbers = array("i", [1, 2, 3, 4])
    buffers["save"](memoryview(numbers)[:1])
    buffers["save"](numbers)
    assert buffers["get_saved"](3) == 4
    buffers["save"](memoryview(numbers)[:1])
    buffers.globals["saved"] = ctypes.c_void_p(numbers.buffer_info()[0])
    assert buffers["get_saved"](3) == 4


def test_a_block_may_come_back_from_python_to_be_freed(build_c):
    program = build_c(BUFFERS, symbols={"give": print})
    for _ in range(3):
        block = program["make"]()
        assert program["get"](block, 1) == 0
        program["release"](block)
    del program, block
    gc.collect()


def test_a_pointer_keeps_its_object_between_programs(build_c, buffers):
    text = """
        int get(int *, int), *make(void);
        void release(void *), save(int *);
        extern int *saved, table[];
        int own[3];
        int passed(int n) { return get(own, n); }
        int returned(int n) { return make()[n]; }
        int shared(int n) { save(own); return saved[n]; }
        int in_symbol(int n) { return table[n]; }
        int freed(int n) { int *p = make(); if (n > 1) release(p); return *p; }"""
    symbols = {name: buffers[name] for name in ("get", "make", "release", "save")}
    symbols |= {"saved": buffers.variable("saved"), "table": array("i", [0, 0])}
    program = build_c(text, symbols=symbols)
    for name, last in [("passed", 2), ("returned", 1), ("shared", 2), ("in_symbol", 1), ("freed", 1)]:
        assert program[name](last) == 0
        assert kind_of_trap(program[name], last + 1) == ("freed" if name == "freed" else "bounds"), name
    buffers["save"](None)


def test_unchecked_code_has_no_checks_and_mixes_with_checked(build_c, buffers):
    unchecked = build_c(BUFFERS, symbols={"give": print}, checked=False)
    assert unchecked["get"](memoryview(array("i", [1, 2]))[:1], 1) == 2
    text = "int *make(void); void release(void *); int f(void) { int *p = make(), v = p[1]; release(p); return v; }"
    for maker, releaser in ((unchecked, buffers), (buffers, unchecked)):
        for checked in (True, False):
            symbols = {"make": maker["make"], "release": releaser["release"]}
            assert build_c(text, symbols=symbols, checked=checked)["f"]() == 0
