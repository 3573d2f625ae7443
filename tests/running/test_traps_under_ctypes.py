"""A trap reaches the Python code that called through ctypes, in whatever state that code is."""

import ctypes
import gc
import subprocess
import sys

import pytest

import irpy
from irpy.llvmlite import binding

BOXED = """
declare ptr @PyLong_FromLong(i64)
define ptr @boxed(i64 %n) {
  %q = sdiv i64 6, %n
  %object = call ptr @PyLong_FromLong(i64 %q)
  ret ptr %object
}"""
DIVIDE = "define i32 @f(i32 %n) { %q = sdiv i32 6, %n  ret i32 %q }"


@pytest.mark.parametrize("prototype", [ctypes.CFUNCTYPE, ctypes.PYFUNCTYPE])
def test_while_another_exception_is_handled(native, prototype):
    f = ctypes.cast(native(DIVIDE)["f"].pointer, prototype(ctypes.c_int, ctypes.c_int))
    try:
        raise KeyError
    except KeyError:
        with pytest.raises(irpy.Trap, match="division by zero") as caught:
            f(0)
    assert isinstance(caught.value.__context__, KeyError)


def test_with_the_gil_held(native):
    pointer = native(DIVIDE)["f"].pointer
    f = ctypes.cast(pointer, ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int))
    for _ in range(3):
        with pytest.raises(irpy.Trap, match="division by zero"):
            f(0)
        assert f(2) == 3


@pytest.mark.parametrize("prototype", [ctypes.CFUNCTYPE, ctypes.PYFUNCTYPE])
def test_while_collections_run_python_code(native, prototype):
    f = ctypes.cast(native(DIVIDE)["f"].pointer, prototype(ctypes.c_int, ctypes.c_int))
    thresholds, phases = gc.get_threshold(), []
    gc.callbacks.append(lambda phase, _: phases.append(phase))
    try:
        for allocations in range(1, 50):
            gc.set_threshold(allocations)
            with pytest.raises(irpy.Trap, match="division by zero"):
                f(0)
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
    assert phases and gc.isenabled()


def test_in_place_of_a_python_object():
    machine = binding.Target.from_default_triple().create_target_machine()
    engine = binding.create_mcjit_compiler(binding.parse_assembly(BOXED), machine)
    engine.finalize_object()
    boxed = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_long)(engine.get_function_address("boxed"))
    with pytest.raises(irpy.Trap, match="division by zero"):
        boxed(0)
    assert boxed(2) == 3


TRACED = """
import ctypes, sys, irpy
text = "declare i32 @g()  define i32 @f() { %n = call i32 @g()  %q = sdiv i32 6, %n  ret i32 %q }"
answer = ANSWER
f = irpy.compile(irpy.parse(text), symbols={"g": answer})["f"].pointer
reports = []
sys.unraisablehook = lambda report: reports.append(report.exc_type.__name__)
sys.settrace(lambda *event: None)
try:
    CALL
except Exception as error:
    print((lambda: type(error).__name__)(), *reports)
"""


@pytest.mark.parametrize(
    ("answer", "call", "expected"),
    [
        ("lambda: 0", "ctypes.cast(f, ctypes.PYFUNCTYPE(ctypes.c_int))()", "Trap"),
        # The second call fails while the first one's error waits.
        ("{}.popitem", "list(map(type(f).__call__, [f, f]))", "KeyError KeyError"),
        ("lambda: 0", "list(map(lambda n: n, map(type(f).__call__, [f, f])))", "Trap"),
    ],
    ids=["with the GIL held", "two errors", "with Python code in between"],
)
def test_under_a_tracer_such_as_a_debugger(answer, call, expected):
    script = TRACED.replace("ANSWER", answer).replace("CALL", call)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert done.stdout.strip() == expected, done.stderr
