"""Each thread has its own copy of each program's thread-local data."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import irpy

COUNTER = """
@n = thread_local({}) global i64 10, align 256
define i64 @next() {{ %p = call ptr @llvm.threadlocal.address(ptr @n)  %r = atomicrmw add ptr %p, i64 1 monotonic  ret i64 %r }}
define ptr @place() {{ ret ptr @n }}"""


@pytest.mark.parametrize("model", ["localdynamic", "initialexec", "localexec"])
def test_each_thread_starts_from_the_initial_value(native, model):
    program = native(COUNTER.format(model), release_gil=True)

    def count():
        return program["next"](), program["next"](), program["place"]().value % 256

    assert count() == (10, 11, 0)
    for _ in range(2):
        with ThreadPoolExecutor(1) as other:
            assert other.submit(count).result() == (10, 11, 0)
    assert count() == (12, 13, 0)


def test_a_new_program_inherits_nothing_from_one_that_has_gone(native):
    with ThreadPoolExecutor(1) as other:
        for _ in range(5):
            step = native(COUNTER.format("localexec"))["next"]
            assert (step(), other.submit(step).result(), other.submit(step).result()) == (10, 10, 11)


def test_what_has_no_one_address_is_refused(native):
    with pytest.raises(irpy.UnsupportedError, match="import the thread-local @n"):
        native(
            "@n = external thread_local global i8  define ptr @f() { ret ptr @n }",
            symbols={"n": bytearray(1)},
        )
    with pytest.raises(irpy.UnsupportedError, match="@p .* thread-local"):
        native("@n = thread_local global i64 0  @p = global ptr @n")
