"""A program shares a library's thread-local data with it, thread by thread."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from program_tools import build, on_linux, shared_library

import irpy

pytestmark = [on_linux, pytest.mark.parametrize("native", ["cranelift", "llvm"])]

LIBRARY = """
_Thread_local int before = 1, pair[2] = {10, 20};
int plain;
int second(void) { return before * pair[1]; }"""
USER = """
@pair = external thread_local global [2 x i32]
declare i32 @second()
define i32 @step() {
  %old = atomicrmw add ptr getelementptr (i32, ptr @pair, i64 1), i32 1 monotonic
  %seen = call i32 @second()
  ret i32 %seen
}"""


@pytest.fixture
def library(tmp_path):
    return shared_library(tmp_path / "library.so", LIBRARY)


def test_each_thread_meets_the_librarys_copy(native, library):
    step = build(USER, native, libraries=[library])["step"]
    assert (step(), step()) == (21, 22)
    with ThreadPoolExecutor(1) as other:
        assert other.submit(step).result() == 21
    assert step() == 23


def test_a_weak_one_may_be_missing(native):
    text = "@absent = extern_weak thread_local global i32  define i1 @f() { %r = icmp eq ptr @absent, null  ret i1 %r }"
    assert build(text, native)["f"]() is True


def test_it_must_be_there_and_be_thread_local(native, library):
    text = "@plain = external thread_local global i32  define ptr @f() { ret ptr @plain }"
    with pytest.raises(irpy.LinkError, match="no definition of @plain"):
        build(text, native)
    with pytest.raises(irpy.LinkError, match="plain.* is declared thread_local"):
        build(text, native, libraries=[library])
    with pytest.raises(irpy.LinkError, match="@pair is thread-local in its library"):
        build(USER.replace("thread_local ", ""), native, libraries=[library])
