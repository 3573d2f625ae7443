"""A trap reaches the Python code that called through ctypes, in whatever state that code is."""

import ctypes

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


def test_while_another_exception_is_handled(native):
    f = native(DIVIDE)["f"].pointer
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


def test_in_place_of_a_python_object():
    machine = binding.Target.from_default_triple().create_target_machine()
    engine = binding.create_mcjit_compiler(binding.parse_assembly(BOXED), machine)
    engine.finalize_object()
    boxed = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_long)(engine.get_function_address("boxed"))
    with pytest.raises(irpy.Trap, match="division by zero"):
        boxed(0)
    assert boxed(2) == 3
