"""The numbers at which programs go wrong, simplest first; repeats make a number more likely."""

import math
from functools import cache

# Bits of precision and greatest exponent. Wider formats get the edges of a double.
_FORMATS = {"half": (11, 15), "bfloat": (8, 127), "float": (24, 127), "double": (53, 1023)}


@cache
def integer_edges(bits: int) -> tuple[int, ...]:
    """Unsigned values."""
    sign = 1 << bits - 1
    half = 1 << bits // 2
    values = [0, 0, 0, 1, 1, 1, 1, 1, -1, -1, -1, 2, 2, 4, 8, 16, 3, 5, 7, 10, -2, -4]
    values += [sign, sign, sign - 1, sign - 1, sign + 1, sign >> 1, half, half - 1]
    values += [bits - 1, bits, 127, 128, 255, -128]
    return tuple(value % (1 << bits) for value in values)


@cache
def float_edges(name: str) -> tuple[float, ...]:
    """Values that the format holds exactly."""
    precision, exponent = _FORMATS.get(name, _FORMATS["double"])
    epsilon = math.ldexp(1, 1 - precision)
    largest = math.ldexp(2 - epsilon, exponent)
    smallest_normal = math.ldexp(1, 1 - exponent)
    return (
        *(0.0, 0.0, 0.0, 0.0, -0.0, -0.0, -0.0, 1.0, 1.0, 1.0, -1.0, -1.0, 2.0, 2.0, 0.5, -0.5),
        *(3.0, 1.5, 2.5, 10.0, 128.0, 255.0, -128.0, 1 + epsilon, 2 / epsilon),
        *(math.inf, -math.inf, math.nan, math.nan, largest, -largest),
        *(smallest_normal, smallest_normal * epsilon),
    )
