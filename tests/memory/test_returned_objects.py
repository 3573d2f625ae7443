"""A pointer that a program returns is checked when it comes back, and no undefined address gets past a check."""

from array import array

import numpy as np
import pytest

import irpy

TEXT = """
define ptr @same(ptr %p) { ret ptr %p }
define ptr @slot() { %s = alloca i64  store volatile i64 1, ptr %s  ret ptr %s }
define void @write(ptr %p, i64 %i) { %q = getelementptr i8, ptr %p, i64 %i  store i8 88, ptr %q  ret void }
define i32 @shifted(ptr %p, i64 %n) {
  %i = shl i64 %n, 64  %q = getelementptr i32, ptr %p, i64 %i  %v = load i32, ptr %q  ret i32 %v
}
define i32 @unset() noinline optnone { %s = alloca ptr  %p = load ptr, ptr %s  %v = load i32, ptr %p  ret i32 %v }
define void @twice(ptr %p) {
  %q = getelementptr float, ptr %p, i64 1
  %v = load <4 x float>, ptr %q  %w = fadd <4 x float> %v, %v  store <4 x float> %w, ptr %q  ret void
}"""


@pytest.fixture(scope="module", params=["cranelift", "llvm"])
def program(request):
    return irpy.compile(irpy.parse(TEXT), backend=request.param)


def kind_of(function, *arguments):
    with pytest.raises(irpy.Trap) as caught:
        function(*arguments)
    return caught.value.kind


def test_a_returned_pointer_has_its_object(program):
    data, text = bytearray(4), bytes(bytearray(b"text"))
    program["write"](program["same"](data), 3)
    assert data == b"\0\0\0X"
    assert kind_of(program["write"], program["same"](data), 4) == "bounds"
    assert kind_of(program["write"], program["same"](text), 0) == "read_only"
    assert kind_of(program["write"], program["slot"](), 0) == "freed"


def test_an_undefined_address_traps_or_lies_in_its_object(program):
    assert kind_of(program["unset"]) == "null"
    assert program["shifted"](array("i", [7, 7]), 1) == 7


def test_a_misaligned_vector_is_accessed_as_it_lies(program):
    data = np.ones(6, "float32")
    program["twice"](data)
    assert list(data) == [1, 2, 2, 2, 2, 1]
