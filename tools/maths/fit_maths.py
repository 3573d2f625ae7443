"""Derives the polynomials and constants of the maths routines, and writes them as Rust.

Each polynomial is a minimax fit by Remez's exchange. Its coefficients are rounded one at a time, from the
first, and the rest are fitted again to make up for that.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from mpmath import mp

OUTPUT = Path(__file__).parents[2] / "rust/src/compile/maths/constants.rs"
POINTS = 400
MOST_EXCHANGES = 20
FLOAT, DOUBLE = 24, 53

mp.prec = 256
Number = Any


class Fit(NamedTuple):
    """`weight * (polynomial - target)` is the relative error of the function that the polynomial serves."""

    formula: str
    low: Number
    high: Number
    target: Callable[[Number], Number]
    weight: Callable[[Number], Number]


def rounded(value: Number, bits: int) -> Number:
    with mp.workprec(bits):
        return +value


def extremes(errors: list[Number], count: int) -> list[int]:
    """The places of the `count` largest errors that alternate in sign."""
    places: list[int] = []
    for place, error in enumerate(errors):
        if not places or (error > 0) != (errors[places[-1]] > 0):
            places.append(place)
        elif abs(error) > abs(errors[places[-1]]):
            places[-1] = place
    while len(places) > count:
        sizes, ends = [abs(errors[place]) for place in places], (0, len(places) - 1)
        least = min(ends if len(places) == count + 1 else range(len(places)), key=sizes.__getitem__)
        # Within the row, a neighbour must go too.
        gone = {least} if least in ends else {least, min(least - 1, least + 1, key=sizes.__getitem__)}
        places = [place for index, place in enumerate(places) if index not in gone]
    return places


def minimax(xs: list[Number], targets: list[Number], weights: list[Number], terms: int) -> list[Number]:
    # Where the weight vanishes, no error can be largest.
    places = [round((len(xs) - 1) * (k + 0.6) / (terms + 1)) for k in range(terms + 1)]
    for _ in range(MOST_EXCHANGES):
        rows = [
            [xs[at] ** n for n in range(terms)] + [(-1) ** k / weights[at]] for k, at in enumerate(places)
        ]
        *coefficients, _ = mp.lu_solve(rows, [targets[at] for at in places])
        errors = [w * (evaluate(coefficients, x) - t) for x, t, w in zip(xs, targets, weights, strict=True)]
        earlier, places = places, extremes(errors, terms + 1)
        if places == earlier:
            break
    return coefficients


def evaluate(coefficients: list[Number], x: Number) -> Number:
    total = 0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def polynomial(name: str, fit: Fit, terms: int, bits: int) -> str:
    middle, half = (fit.high + fit.low) / 2, (fit.high - fit.low) / 2
    xs = [middle - half * mp.cospi(mp.mpf(2 * k + 1) / (2 * POINTS)) for k in range(POINTS)]
    targets, weights = [fit.target(x) for x in xs], [abs(fit.weight(x)) for x in xs]
    coefficients = []
    for left in range(terms, 0, -1):
        coefficients.append(rounded(minimax(xs, targets, weights, left)[0], bits))
        targets = [(target - coefficients[-1]) / x for x, target in zip(xs, targets, strict=True)]
        weights = [weight * abs(x) for x, weight in zip(xs, weights, strict=True)]
    error = max(abs(weight * target) for weight, target in zip(weights, targets, strict=True))
    return constant(name, f"`{fit.formula}`, to {float(-mp.log(error, 2)):.1f} bits.", coefficients)


def parts(name: str, value: Number, widths: list[int]) -> str:
    pieces: list[Number] = []
    for bits in widths:
        pieces.append(rounded(value - sum(pieces), bits))
    return constant(name, f"A sum of parts that have {widths} bits.", pieces)


def constant(name: str, comment: str, values: list[Number]) -> str:
    lines = "".join(f"    {float(value)!r},\n" for value in values)
    return f"/// {comment}\n#[rustfmt::skip]\npub const {name}: [f64; {len(values)}] = [\n{lines}];\n"


def two_over_pi() -> str:
    """With enough bits for the largest double, and enough zeros above them for 1."""
    scale, count = 1216, 21
    with mp.workprec(2 * scale):
        number = int(mp.floor(mp.ldexp(2 / mp.pi, scale)))
    lines = "".join(f"    {number >> 64 * index & 2**64 - 1:#018x},\n" for index in range(count))
    return (
        f"pub const TWO_OVER_PI_SCALE: i64 = {scale};\n"
        "/// `2^TWO_OVER_PI_SCALE * 2 / pi`, with its lowest word first.\n"
        f"pub const TWO_OVER_PI: [u64; {count}] = [\n{lines}];\n"
    )


def of_square(function: Callable[[Number], Number]) -> Callable[[Number], Number]:
    return lambda square: function(mp.sqrt(square))


def main() -> None:
    # A reduced argument may lie a little outside its range.
    margin, zero = mp.mpf("1.001"), mp.mpf(0)
    half_ln2, quarter_turn = margin * mp.ln2 / 2, (margin * mp.pi / 4) ** 2
    ratio = (margin * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)) ** 2
    exp = Fit(
        "exp(r) = 1 + r + r^2 P(r)",
        -half_ln2,
        half_ln2,
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.exp(r),
    )
    log = Fit(
        "2 atanh(s) = 2 s + s^3 P(s^2)",
        zero,
        ratio,
        of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        lambda z: z / 2,
    )
    long_log = Fit(
        "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2)",
        zero,
        ratio,
        lambda z: (log.target(z) - mp.mpf(2) / 3) / z,
        lambda z: z**2 / 2,
    )
    cos = Fit(
        "cos(r) = 1 + r^2 P(r^2)",
        zero,
        quarter_turn,
        of_square(lambda r: (mp.cos(r) - 1) / r**2),
        of_square(lambda r: r**2 / mp.cos(r)),
    )

    def odd(name: str, high: Number) -> Fit:
        f = getattr(mp, name)
        target, weight = of_square(lambda r: (f(r) - r) / r**3), of_square(lambda r: r**3 / f(r))
        return Fit(f"{name}(r) = r + r^3 P(r^2)", zero, high, target, weight)

    tanh_limit = mp.mpf("0.625")
    sin, tanh = odd("sin", quarter_turn), odd("tanh", tanh_limit**2)
    items = [
        "//! Written by `tools/maths/fit_maths.py`. Polynomials start with their constant terms.\n"
        "#![allow(clippy::approx_constant)]\n",
        f"/// Below this, `tanh` is a polynomial.\npub const TANH_LIMIT: f64 = {float(tanh_limit)};\n",
        parts("LN_2_DOUBLE", mp.ln2, [DOUBLE, DOUBLE]),
        parts("LN_2_FLOAT", mp.ln2, [FLOAT, FLOAT]),
        parts("SHORT_LN_2", mp.ln2, [42, DOUBLE]),
        parts("HALF_PI_DOUBLE", mp.pi / 2, [DOUBLE, 33, DOUBLE]),
        parts("HALF_PI_FLOAT", mp.pi / 2, [FLOAT, 11, FLOAT]),
        parts("TWO_THIRDS", mp.mpf(2) / 3, [DOUBLE, DOUBLE]),
        two_over_pi(),
        polynomial("EXP_DOUBLE", exp, 10, DOUBLE),
        polynomial("EXP_FLOAT", exp, 5, FLOAT),
        polynomial("LOG_DOUBLE", log, 7, DOUBLE),
        polynomial("LOG_FLOAT", log, 3, FLOAT),
        polynomial("LOG_FOR_POW_DOUBLE", long_log, 8, DOUBLE),
        polynomial("LOG_FOR_POW_FLOAT", log, 4, DOUBLE),
        polynomial("SIN_DOUBLE", sin, 6, DOUBLE),
        polynomial("SIN_FLOAT", sin, 3, FLOAT),
        polynomial("COS_DOUBLE", cos, 7, DOUBLE),
        polynomial("COS_FLOAT", cos, 4, FLOAT),
        polynomial("TANH_DOUBLE", tanh, 11, DOUBLE),
        polynomial("TANH_FLOAT", tanh, 5, FLOAT),
    ]
    OUTPUT.write_text("\n".join(items))


if __name__ == "__main__":
    main()
