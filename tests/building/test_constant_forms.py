"""Constants are interned, exact, and in the forms that LLVM gives them."""

import array
import math
import random
import struct
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_modules import FLOATS, Generator

import irpy
from oracle import assert_round_trip


def assert_llvm_prints_alike(constants):
    m = irpy.Module(context=constants[0].context)
    for index, constant in enumerate(constants):
        m.add_global(f"g{index}", constant.type, initializer=constant)
    assert_round_trip(m)


@pytest.mark.parametrize(
    ("type_text", "value", "kind", "text"),
    [
        ("i1", 1, "ConstantInt", "true"),
        ("i1", -1, "ConstantInt", "true"),
        ("[2 x i32]", [0, 0], "ConstantAggregateZero", "zeroinitializer"),
        ("[2 x i8]", bytes(2), "ConstantAggregateZero", "zeroinitializer"),
        ("[0 x i8]", [], "ConstantAggregateZero", "zeroinitializer"),
        ("{}", [], "ConstantAggregateZero", "zeroinitializer"),
        ("{ i8, [1 x double] }", [0, [0.0]], "ConstantAggregateZero", "zeroinitializer"),
        ("<4 x i32>", 0, "ConstantAggregateZero", "zeroinitializer"),
        ("[1 x double]", [-0.0], "ConstantDataSequential", "[double -0.000000e+00]"),
        ("[4 x i8]", b'a"\\\xff', "ConstantDataSequential", 'c"a\\22\\\\\\FF"'),
        ("[2 x i8]", [104, 105], "ConstantDataSequential", 'c"hi"'),
        ("[2 x i16]", (1, 65535), "ConstantDataSequential", "[i16 1, i16 -1]"),
        ("[2 x i64]", range(2), "ConstantDataSequential", "[i64 0, i64 1]"),
        ("<2 x half>", [1, 2], "ConstantDataSequential", "<half 0xH3C00, half 0xH4000>"),
        ("<4 x i32>", 5, "ConstantDataSequential", "splat (i32 5)"),
        ("[2 x i1]", [True, False], "ConstantArray", "[i1 true, i1 false]"),
        ("[1 x i128]", [1], "ConstantArray", "[i128 1]"),
        ("[2 x [1 x i8]]", [b"a", [0]], "ConstantArray", '[[1 x i8] c"a", [1 x i8] zeroinitializer]'),
        ("<2 x i7>", [1, 2], "ConstantVector", "<i7 1, i7 2>"),
        ("<{ i8, float }>", [1, 2], "ConstantStruct", "<{ i8 1, float 2.000000e+00 }>"),
    ],
)
def test_canonical_forms(ctx, type_text, value, kind, text):
    ty = ctx.parse_type(type_text)
    constant = ty.const(value)
    assert (type(constant).__name__, str(constant)) == (kind, f"{type_text} {text}")
    assert constant == ty.const(value)
    assert_llvm_prints_alike([constant])


@pytest.mark.parametrize("text", ["[2 x i32]", "<2 x i32>", "{ i32, i32 }"])
def test_aggregates_of_poison_and_undef(ctx, text):
    ty, poison, undef = ctx.parse_type(text), ctx.i32.poison, ctx.i32.undef
    assert ty.const([poison, poison]) == ty.poison
    assert ty.const([undef, undef]) == ty.undef
    assert_llvm_prints_alike([ty.const([undef, poison]), ty.const([poison, undef]), ty.const([1, poison])])


def test_random_constants_print_as_llvms_and_rebuild_to_themselves():
    generator = Generator(seed=0)
    constants = [generator.constant(generator.member()) for _ in range(3000)]
    assert_llvm_prints_alike(constants)
    assert len(set(constants)) == len(set(map(str, constants)))
    for constant in constants:
        if constant.elements:
            assert constant.type.const(constant.elements) == constant


@given(st.integers(1, 1000), st.randoms(use_true_random=True))
def test_integers_of_any_width(width, rng):
    ty, sign = irpy.Context().int_type(width), 1 << width - 1
    numbers = (0, -1, -sign, sign - 1, sign, 2 * sign - 1, rng.getrandbits(width))
    for number in numbers:
        constant = ty.const(number)
        assert (constant.unsigned, constant.signed) == (
            number % (2 * sign),
            (number + sign) % (2 * sign) - sign,
        )
        assert constant == ty.const(constant.signed) == ty.const(constant.unsigned)
    assert_llvm_prints_alike([ty.const(number) for number in numbers])
    for number in (2 * sign, -sign - 1):
        with pytest.raises(irpy.IRValueError):
            ty.const(number)


@pytest.mark.parametrize("name", FLOATS)
def test_floats_print_as_llvms(ctx, name):
    ty, rng = getattr(ctx, name), random.Random(0)
    numbers = [0.0, -0.0, math.inf, -math.inf, math.nan, 0.1, 1e-7, 1.0000005, 999.9995, 5e-324]
    numbers += [round(rng.uniform(-999, 999), rng.randrange(6)) for _ in range(500)]
    if ty.primitive_size_in_bits >= 64:
        numbers += [float(f"{rng.randrange(10**7)}e{rng.randint(-320, 300)}") for _ in range(2000)]
    assert_llvm_prints_alike([ty.const(number) for number in numbers])
    assert ty.const(0.0) == ty.zero != ty.const(-0.0)
    assert ty.const(math.nan) == ty.const(math.nan)


@pytest.mark.parametrize("name", ["half", "bfloat", "float", "double", "fp128"])
def test_floats_keep_their_bits_and_nan_payloads(ctx, name):
    ty, rng = getattr(ctx, name), random.Random(0)
    infinity = ty.const(math.inf).bits
    patterns = [rng.getrandbits(ty.primitive_size_in_bits) for _ in range(500)]
    patterns += [bits | infinity for bits in (1, 2, *patterns[:50])]
    constants = [ty.from_bits(bits) for bits in patterns]
    assert [constant.bits for constant in constants] == patterns
    packed = ctx.array_type(ty, len(constants)).const(constants)
    assert list(packed.elements) == constants
    assert_llvm_prints_alike([*constants, packed])


@pytest.mark.parametrize(("name", "code"), [("half", "e"), ("float", "f"), ("double", "d")])
@given(number=st.floats(allow_nan=False) | st.floats(-70000, 70000) | st.floats(-1e-4, 1e-4))
def test_floats_round_to_nearest_and_never_overflow(name, code, number):
    ty = getattr(irpy.Context(), name)
    try:
        packed = struct.pack(f"<{code}", number)
    except OverflowError:
        with pytest.raises(irpy.IRValueError):
            ty.const(number)
    else:
        assert ty.const(number).bits == int.from_bytes(packed, "little")


def test_a_large_integer_is_rounded_once(ctx):
    # As a double it is exactly halfway between two floats.
    assert ctx.float.const(2**60 + 2**36 + 1).value == 2**60 + 2**37
    assert ctx.fp128.const(2**100 + 1) != ctx.fp128.const(2**100)
    assert ctx.double.const(Fraction(1, 4)).value == 0.25


@pytest.mark.parametrize(
    ("dtype", "element"),
    [
        ("int8", "i8"),
        ("uint8", "i8"),
        ("int16", "i16"),
        ("uint32", "i32"),
        ("int64", "i64"),
        ("uint64", "i64"),
    ]
    + [
        ("float16", "half"),
        ("float32", "float"),
        ("float64", "double"),
        ("bool", "i1"),
        (">i4", "i32"),
        (">f8", "double"),
    ],
)
def test_numpy_arrays_equal_their_lists(ctx, dtype, element):
    grid = np.arange(-3, 9).astype(dtype).reshape(3, 4)
    for data in (grid[0], grid, grid.T, grid[:, 1], grid[1, ::-1], np.zeros_like(grid)):
        ty = ctx.parse_type(element)
        for length in reversed(data.shape):
            ty = ctx.array_type(ty, length)
        assert ty.const(data) == ty.const(data.tolist())


def test_a_buffer_is_copied_and_stays_packed(ctx):
    data = np.arange(1_000_000, dtype=np.int32)
    before = ctx.stats()
    constant = ctx.array_type(ctx.i32, len(data)).const(data)
    assert constant.data == data.tobytes()
    assert ctx.stats()["constants"] == before["constants"] + 1
    data[7] = -1
    assert constant.element(7).signed == 7
    pair = ctx.array_type(ctx.i8, 2)
    sources = (b"hi", bytearray(b"hi"), memoryview(b"hi"), array.array("b", b"hi"))
    assert len({pair.const(source) for source in sources}) == 1


def test_an_array_of_another_element_type_is_converted_or_refused_never_reinterpreted(ctx):
    for text, data in (
        ("[2 x i32]", np.array([1, 2])),
        ("[2 x float]", np.array([1, 2], np.int32)),
        ("[2 x double]", np.ones(2, "f")),
    ):
        ty = ctx.parse_type(text)
        try:
            assert ty.const(data) == ty.const(data.tolist())
        except irpy.IRTypeError as error:
            assert str(ty.element_type) in str(error)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(("i32", value) for value in (0.5, 1.0, "1", None, [1], b"abcd")),
        *(("double", value) for value in ("1.0", None, 1j, 10**400)),
        *(
            ("[2 x i8]", value)
            for value in ([1], [1, 2, 3], b"abc", [1, 256], [[1], [2]], {1, 2}, {1: 2, 3: 4})
        ),
        *(
            ("[2 x i32]", value)
            for value in (np.ones(2, "f"), np.ones(3, "i"), np.ones((2, 2), "i"), np.array([1, 2**40]))
        ),
        ("[2 x [3 x i32]]", np.ones((3, 2), "i")),
        ("{ i8, i8 }", [1]),
        ("{ i8, i8 }", 1),
        ("<vscale x 2 x i8>", [1, 2]),
        ("ptr", 4096),
        ("void", 0),
        ("label", 0),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_value_that_the_type_cannot_hold(ctx, text, value):
    with pytest.raises((irpy.IRTypeError, irpy.IRValueError)):
        ctx.parse_type(text).const(value)


def test_types_without_values_have_no_zero(ctx):
    for ty in (ctx.void, ctx.label, ctx.metadata, ctx.function_type(ctx.void, [])):
        for name in ("zero", "undef", "poison"):
            with pytest.raises(irpy.IRTypeError):
                getattr(ty, name)
