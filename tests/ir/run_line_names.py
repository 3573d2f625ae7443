"""What a run line may name, beside Python's builtins: inputs, and models that owe nothing to irpy."""

import math
import operator
from array import array
from itertools import cycle, islice, product

import numpy as np

inf, nan = math.inf, math.nan
half, single, double = np.float16, np.float32, np.float64


class Buffer:
    """`i32[1, 2]` is a new buffer."""

    def __init__(self, code):
        self.code = code

    def __getitem__(self, values):
        return array(self.code, values if isinstance(values, tuple | list) else [values])


i8, i16, i32, i64, f32, f64 = map(Buffer, "bhiqfd")


def edges(bits):
    """Integers of both signs, without the zero and the least number that make a division trap."""
    top = 2 ** (bits - 1)
    return [1, -1, 3, -7, top - 1, -top + 1, top // 3, -(top // 5), 2 ** (bits // 2) + 1]


def integers(bits):
    return [0, -(2 ** (bits - 1)), *edges(bits)]


def pairs(values):
    return product(values, repeat=2)


def vector(length, *values):
    """The values, repeated to fill so many lanes."""
    return tuple(islice(cycle(values), length))


def vector_pairs(length, left, right=None):
    """Pairs of vectors in whose lanes each left value meets each right one."""
    lanes = list(product(left, right) if right else pairs(left))
    for start in range(0, len(lanes), length):
        yield tuple(zip(*vector(length, *lanes[start:]), strict=True))


def unsigned(value, bits):
    return operator.index(value) % 2**bits


def signed(value, bits):
    return unsigned(value + 2 ** (bits - 1), bits) - 2 ** (bits - 1)


def quotient(a, b):
    """Rounded towards zero."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def clamp_signed(value, bits):
    return max(-(2 ** (bits - 1)), min(value, 2 ** (bits - 1) - 1))


def clamp_unsigned(value, bits):
    return max(0, min(value, 2**bits - 1))


def digits(value, bits):
    """In binary, the highest first."""
    return format(unsigned(value, bits), f"0{bits}b")


def bfloat(value):
    """The nearest number with 8 significant bits and the exponents of a `float`."""
    if value == 0 or not math.isfinite(value):
        return double(value)
    step = 2.0 ** max(math.frexp(value)[1] - 8, -133)
    rounded = abs(round(value / step) * step)
    return double(math.copysign(rounded if rounded < 2.0**128 else inf, value))
