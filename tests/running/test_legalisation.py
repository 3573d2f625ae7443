"""Operations that no machine instruction does, against Python's own arithmetic."""

import itertools
import math

import numpy as np
import pytest


def binary(build, ty, body):
    return build(f"define {ty} @f({ty} %a, {ty} %b) {{ {body.replace('$T', ty)} ret {ty} %r }}")["f"]


def edges(bits):
    top = 2 ** (bits - 1)
    return [1, -1, 3, -7, top - 1, -top + 1, top // 3, -(top // 5), 2 ** (bits // 2) + 1]


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


DIVISIONS = {
    "udiv": lambda a, b, size: a % size // (b % size),
    "urem": lambda a, b, size: a % size % (b % size),
    "sdiv": lambda a, b, size: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "srem": lambda a, b, size: abs(a) % abs(b) * (-1 if a < 0 else 1),
}


@pytest.mark.parametrize("bits", [7, 33, 65, 128, 200])
@pytest.mark.parametrize("opcode", DIVISIONS)
def test_division_of_any_width(build, opcode, bits):
    f = binary(build, f"i{bits}", f"%r = {opcode} $T %a, %b")
    for a, b in itertools.product(edges(bits), repeat=2):
        assert f(a, b) == signed(DIVISIONS[opcode](a, b, 2**bits), bits)


@pytest.mark.parametrize("predicate", ["slt", "sgt", "ult", "ugt"])
def test_a_128_bit_minimum_or_maximum(build, predicate):
    f = binary(build, "i128", f"%c = icmp {predicate} $T %a, %b  %r = select i1 %c, $T %a, $T %b")
    pick = min if predicate.endswith("lt") else max
    for a, b in itertools.product(edges(128), repeat=2):
        assert f(a, b) == pick(a, b, key=lambda x: x % 2**128 if predicate[0] == "u" else x)


def test_128_bit_conversions(build):
    program = build("""
        define double @there(i128 %a) { %r = sitofp i128 %a to double  ret double %r }
        define i128 @back(double %a) { %r = fptosi double %a to i128  ret i128 %r }""")
    assert [program["there"](a) for a in edges(128)] == [float(a) for a in edges(128)]
    assert [program["back"](x) for x in (-1e30, 2.9, 1e38)] == [int(-1e30), 2, int(1e38)]


HALVES = np.array([0.1, -1.5, 3.0, 2049.0, 65504.0, 6e-8, math.inf], dtype=np.float16)


@pytest.mark.parametrize(
    ("opcode", "model"),
    [("fadd", np.add), ("fsub", np.subtract), ("fmul", np.multiply), ("fdiv", np.divide), ("frem", np.fmod)],
)
def test_half_arithmetic(build, opcode, model):
    f = binary(build, "half", f"%r = {opcode} $T %a, %b")
    with np.errstate(all="ignore"):
        for a, b in itertools.product(HALVES, repeat=2):
            np.testing.assert_equal(f(float(a), float(b)), float(model(a, b)))


def test_a_double_rounds_to_half_once(build):
    f = build("define half @f(double %a) { %r = fptrunc double %a to half  ret half %r }")["f"]
    for x in (0.1, 1 + 2**-11 + 2**-40, -3e-8, 65519.9):
        assert f(x) == float(np.float16(x))


def test_a_struct_of_three_integers_crosses_calls(build):
    f = build("""
        define {i32, i32, i32} @turn({i32, i32, i32} %s) noinline {
          %first = extractvalue {i32, i32, i32} %s, 0
          %r = insertvalue {i32, i32, i32} %s, i32 %first, 2
          ret {i32, i32, i32} %r
        }
        define {i32, i32, i32} @f({i32, i32, i32} %s) {
          %r = call {i32, i32, i32} @turn({i32, i32, i32} %s)
          ret {i32, i32, i32} %r
        }""")["f"]
    assert f((-1, 2, 3)) == (-1, 2, -1)


@pytest.mark.parametrize("length", [1, 3, 4, 17])
def test_vectors_of_any_length(build, length):
    f = binary(build, f"<{length} x i32>", "%r = mul $T %a, %b")
    assert f(tuple(range(length)), (-3,) * length) == tuple(range(0, -3 * length, -3))


def test_odd_vectors_that_llvm_gets_wrong_by_itself(build):
    f = build("""
        define <1 x i4> @f(<1 x i4> %a, <1 x i1> %c) {
          %half = sdiv <1 x i4> %a, splat (i4 -2)
          %chosen = select <1 x i1> %c, <1 x i4> %half, <1 x i4> %a
          %r = ashr <1 x i4> %chosen, splat (i4 1)
          ret <1 x i4> %r
        }""")["f"]
    assert [f((-5,), (True,)), f((-5,), (False,))] == [(1,), (-3,)]


def test_a_subnormal_bfloat_is_not_flushed(build):
    assert binary(build, "bfloat", "%r = fdiv $T %a, %b")(2.0**-126, 4.0) == 2.0**-128
