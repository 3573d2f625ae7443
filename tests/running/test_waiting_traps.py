"""Python code that runs while a trap waits for its foreign caller to return neither loses the trap nor suffers."""

import ctypes
import gc
import itertools
import operator
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import irpy

DIVIDE = "define i32 @f(i32 %n) { %q = sdiv i32 6, %n  ret i32 %q }"


class Finalised(ctypes.c_int):
    ended = 0

    def __del__(self):
        Finalised.ended += 1


def test_an_arguments_finaliser_neither_takes_the_trap_nor_is_cut_short(native):
    f, before = native(DIVIDE)["f"].pointer, Finalised.ended
    with pytest.raises(irpy.Trap, match="division by zero"):
        f(Finalised(0))
    assert Finalised.ended == before + 1


def test_a_finaliser_that_runs_as_the_trap_unwinds_does_not_repeat_it(native):
    f, before = native(DIVIDE)["f"].pointer, Finalised.ended
    with pytest.raises(irpy.Trap, match="division by zero"):
        (lambda: (Finalised(), f(0)))()
    assert Finalised.ended == before + 1 and f(2) == 3


def test_while_the_foreign_caller_sets_off_collections(native):
    f = native(DIVIDE)["f"].pointer
    thresholds, phases = gc.get_threshold(), []
    gc.callbacks.append(lambda phase, _: phases.append(phase))
    gc.set_threshold(5)
    try:
        with pytest.raises(irpy.Trap, match="division by zero"):
            list(map(list, zip(map(f, range(200)), strict=True)))
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
    assert phases.count("start") == phases.count("stop") > 0


@pytest.mark.parametrize("on_a_thread", [False, True])
def test_the_foreign_callers_other_callbacks_run_and_have_their_own_traps(native, on_a_thread):
    f, seen = native(DIVIDE)["f"].pointer, []

    @ctypes.CFUNCTYPE(None, ctypes.c_int)
    def note(result):
        try:
            seen.append(f(result))
        except irpy.Trap:
            seen.append("inner")

    def run():
        try:
            list(map(note, map(f, [3, 0, 0, 1])))
        except irpy.Trap as trap:
            seen.append(len(trap.__notes__))

    if on_a_thread:
        with ThreadPoolExecutor() as pool:
            pool.submit(run).result()
    else:
        run()
    assert seen == [3, "inner", "inner", 1, 1]


def test_an_error_thrown_into_a_generator_meanwhile_arrives(native):
    f, seen = native(DIVIDE)["f"].pointer, []

    def catch():
        try:
            yield
        except KeyError:
            seen.append("caught")
        yield

    generator = catch()
    next(generator)
    with pytest.raises(irpy.Trap, match="division by zero"):
        list(map(operator.call, [f, generator.throw], [0, KeyError]))
    assert seen == ["caught"]


def test_a_function_that_starts_after_the_foreign_code_never_sees_the_zero(native):
    f, seen = native(DIVIDE)["f"].pointer, []
    with pytest.raises(irpy.Trap, match="division by zero"):
        for result in map(f, [1, 0, 2]):
            (lambda it: seen.append(it))(result)
    assert seen == [6]


def test_a_generator_that_yields_the_zero_gets_its_own_trap(native):
    f = native(DIVIDE)["f"].pointer

    def results():
        try:
            for result in map(f, itertools.count()):  # noqa: UP028
                yield result
        except irpy.Trap:
            yield "caught"

    assert list(itertools.islice(results(), 5))[-1] == "caught"


def test_the_trap_takes_the_place_of_an_error_that_the_zero_causes(native):
    f = native(DIVIDE)["f"].pointer
    with pytest.raises(irpy.Trap, match="division by zero") as caught:
        list(map(lambda it: 1 / it, map(f, [1, 0])))  # noqa: C417
    assert isinstance(caught.value.__context__, ZeroDivisionError)


def test_when_ctypes_drops_the_error_of_a_callback(native):
    f = native(DIVIDE)["f"].pointer
    invert = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda it: 1 / it)
    with pytest.raises(irpy.Trap, match="division by zero"):
        list(map(invert, map(f, [0, 1, 0])))


def test_when_a_finaliser_starts_after_the_foreign_code(native):
    f, kept = native(DIVIDE)["f"].pointer, [Finalised()]
    with pytest.raises(irpy.Trap, match="division by zero"):
        (kept[0],) = map(f, [0])
        (lambda: None)()


PRELUDE = f"""
import _thread, ctypes, os, queue, sys, threading, time, irpy
from concurrent.futures import ThreadPoolExecutor
f = irpy.compile(irpy.parse("{DIVIDE}"))["f"].pointer
sys.unraisablehook = lambda report: print("reported", report.exc_type.__name__)

def on_a_thread_of_c(routine):
    c, thread = ctypes.CDLL(None), ctypes.c_ulong()
    routine = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(routine)
    c.pthread_create(ctypes.byref(thread), None, routine, None)
    c.pthread_join(thread, None)

def leave_a_thread_in(work):
    "`work` gets two iterators: the first lets this call return, and the second blocks in C."
    ready, never = queue.SimpleQueue(), queue.SimpleQueue()
    steps = map(type(ready).put, [ready], [0]), map(type(never).get, [never])
    threading.Thread(target=work, args=steps, daemon=True).start()
    ready.get()

def caught(ready, never):
    try:
        f(0)
    except irpy.Trap:
        list(zip(ready, never))

def waiting(ready, never):
    list(zip(map(f, [0]), ready, never))

def recurse(depth):
    sys.setrecursionlimit(2 * depth)
    count = lambda n: n and count(n - 1) + 1
    print(count(depth), flush=True)
"""
SCRIPTS = {
    "calls take no C stack once the trap is caught": (
        "leave_a_thread_in(caught); recurse(200_000)",
        "200000",
    ),
    "nor in a forked child": (
        """
leave_a_thread_in(waiting)
if not os.fork():
    (lambda: 0)()
    recurse(200_000)
    os._exit(0)
os.wait()""",
        "200000",
    ),
    "a finaliser runs as a thread's state is cleared": (
        """
leave_a_thread_in(waiting)
local, Kept = threading.local(), type("Kept", (), {"__del__": lambda self: print("finalised")})
on_a_thread_of_c(lambda _: setattr(local, "kept", Kept()))""",
        "finalised",
    ),
    "a callback waits for a profiled thread": (
        """
threading.setprofile(lambda *event: None)
pool = ThreadPoolExecutor(1)
try:
    list(map(lambda it: print(pool.submit(lambda: it).result()), map(f, [0])))
except irpy.Trap:
    print("caught")""",
        "0\ncaught",
    ),
    "a thread ends before Python looks": (
        """
def routine(_):
    (result,) = map(f, [0])
on_a_thread_of_c(routine)""",
        "reported Trap",
    ),
    "and then the main thread is traced": (
        """
def routine():
    (result,) = map(f, [0])
reports = queue.SimpleQueue()
sys.unraisablehook = reports.put
_thread.start_new_thread(routine, ())
while reports.empty():
    time.sleep(0.01)
sys.settrace(lambda *event: None)
print((lambda: reports.get().exc_type.__name__)())""",
        "Trap",
    ),
    "the main module ends before Python looks": (
        """
threading.Thread(target=lambda: (time.sleep(0.5), print("joined"))).start()
(result,) = map(f, [0])""",
        "reported Trap\njoined",
    ),
}


@pytest.mark.parametrize(("script", "expected"), SCRIPTS.values(), ids=SCRIPTS)
def test_the_process_goes_on(script, expected):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout.strip()) == (0, expected), done.stderr
