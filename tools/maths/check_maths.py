"""Measures the errors of irpy's maths routines against mpmath, in units of the last place.

Each routine gets drawn inputs, its hard ones, and C's special values. It must stay within 2 units, and give
the same bits on both native engines, alone, in a loop and as a vector. With --every-float, the routines of
one float also get every input, and NumPy's doubles are the judge.
"""

import argparse
import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import libmp, mp

import irpy

ROUTINES = ["exp", "log", "sin", "cos", "tanh", "pow"]
TYPES = {"float": np.float32, "double": np.float64}
MOST_ERROR = 2
PRECISION = 80
LANES = 8

Array = np.ndarray[Any, Any]


def kernels(routine: str, ty: str, backend: irpy.Backend) -> list[Callable[..., Array]]:
    """The routine in a loop that may be vectorised, in one that may not, and on vectors."""
    m = irpy.Module(routine)
    ctx, count = m.context, 2 if routine == "pow" else 1
    lane = getattr(ctx, ty)
    forms = {"loop": (lane, False), "alone": (lane, True), "vectors": (ctx.vector_type(lane, LANES), False)}
    for name, (item, volatile) in forms.items():
        f = m.add_function(name, ctx.function_type(ctx.void, [ctx.i64, *[ctx.ptr] * (count + 1)]))
        b, (n, out, *inputs) = irpy.Builder(f.add_block("entry")), f.args
        with b.for_range(0, n) as i:
            values = [b.load(item, b.gep(item, it, [i]), align=4, volatile=volatile) for it in inputs]
            b.store(b.intrinsic(routine, values), b.gep(item, out, [i]), align=4)
        b.ret()
    program = irpy.compile(m, backend=backend)

    def kernel(name: str, step: int) -> Callable[..., Array]:
        def run(*inputs: Array) -> Array:
            size = len(inputs[0])
            padded = [np.pad(it, (0, -size % step)) for it in inputs] if size % step else inputs
            out = np.empty_like(padded[0])
            program[name](len(out) // step, out, *padded)
            return out[:size]

        return run

    return [kernel("loop", 1), kernel("alone", 1), kernel("vectors", LANES)]


def around(values: Any, dtype: Any, reach: int = 3) -> Array:
    """Each value's neighbours, with both signs."""
    centres = np.asarray(values, np.float64).astype(dtype)
    near = (centres.view(f"i{centres.itemsize}")[:, None] + np.arange(-reach, reach + 1)).ravel()
    near = near.astype(f"i{centres.itemsize}").view(dtype)
    return np.concatenate([near, -near])


def special_values(dtype: Any) -> Array:
    info = np.finfo(dtype)
    ends = [info.smallest_subnormal, info.tiny, info.max, 2.0**info.nmant + 1, 2.0 ** (info.nmant + 1)]
    sizes = np.array([0, 0.5, 1, 1.5, 2, 3, 1e10, np.inf, np.nan, *ends], dtype)
    return np.concatenate([sizes, -sizes])


def drawn_inputs(routine: str, dtype: Any, count: int, rng: np.random.Generator) -> list[Array]:
    """A quarter are any bits at all; the rest lie where the result is neither flat nor out of range."""
    info, part = np.finfo(dtype), count // 4
    low, high = np.log(float(info.smallest_subnormal)), np.log(float(info.max))

    def any_bits() -> Array:
        return np.frombuffer(rng.bytes(part * info.bits // 8), dtype)

    def sizes(least: float, most: float) -> Array:
        return np.exp2(rng.uniform(least, most, part)) * rng.choice([-1, 1], part)

    def uniform(least: float, most: float) -> Array:
        return rng.uniform(least, most, part)

    if routine == "pow":
        bases = np.concatenate([np.abs(any_bits()), uniform(0.5, 2), 1 + sizes(-info.nmant, -1)]).astype(
            dtype
        )
        exponents = rng.uniform(low, high, len(bases)) / np.log(bases.astype(np.float64))
        columns = [[bases, uniform(-20, 20)], [exponents, np.round(uniform(-30, 30))]]
    elif routine == "log":
        columns = [[np.abs(any_bits()), uniform(0.5, 2), 1 + sizes(-info.nmant, -1), np.abs(sizes(-8, 8))]]
    elif routine == "exp":
        columns = [[any_bits(), uniform(low, high), uniform(-2, 2), sizes(-30, 5)]]
    elif routine == "tanh":
        columns = [[any_bits(), uniform(-20, 20), uniform(-1.2, 1.2), sizes(-30, 1)]]
    else:
        columns = [[any_bits(), uniform(-8, 8), sizes(-20, 4), sizes(4, 23)]]
    return [np.concatenate([piece.astype(dtype) for piece in column]) for column in columns]


def nearest_to_quarter_turns(dtype: Any, count: int) -> list[float]:
    """Of the first million multiples of pi/2, those that a number of this type comes closest to."""
    # A long double holds the product of `n` and 40 bits exactly.
    with mp.workprec(200):
        high = mp.floor(mp.pi * 2**38) / 2**39
        high, low = np.longdouble(float(high)), np.longdouble(float(mp.pi / 2 - high))
    n = np.arange(1, 2**20 if dtype == np.float64 else 2**13, dtype=np.longdouble)
    angles = (n * high + n * low).astype(dtype)
    return list(angles[np.argsort(np.abs(angles - n * high - n * low) / n)[:count]])


def hard_inputs(routine: str, dtype: Any, count: int) -> list[Array]:
    """Where a routine changes its course, where a reduction cancels, and the ends of the ranges."""
    info, specials = np.finfo(dtype), special_values(dtype)
    ends = np.log([float(info.smallest_subnormal), float(info.tiny), float(info.max)])
    ends = np.append(ends, ends[0] - np.log(2))
    powers = np.exp2(np.linspace(info.minexp - info.nmant, info.maxexp - 1, count).round())
    if routine == "pow":
        bases = np.abs(around([1, 2**0.5, 0.5**0.5, 2, 10, info.tiny], dtype, 2 + count // 100))
        pairs = [(x, end / np.log(float(x))) for x in bases if x != 1 for end in ends]
        pairs += itertools.product(specials, specials)
        return [np.array(column, dtype) for column in zip(*pairs, strict=True)]
    if routine == "exp":
        places = [*ends, *(np.linspace(0, -ends[3] / np.log(2), count).round() + 0.5) * np.log(2)]
    elif routine == "log":
        places = [1, info.tiny, *powers, *powers * 2**0.5]
    elif routine == "tanh":
        places = [0.625, 9.01, 19.06, 20, *powers, *(np.arange(60) + 0.5) * np.log(2) / 2]
    else:
        # The first is the double that lies nearest of all to a multiple of pi/2.
        places = [6381956970095103 * 2.0**797, 1.2e4, 1.6e6, *powers, *np.arange(1, count) * np.pi / 4]
        places += nearest_to_quarter_turns(dtype, count)
    return [np.concatenate([around(places, dtype), specials])]


def exact_result(routine: str, *inputs: float) -> Any:
    x = libmp.from_float(inputs[0])
    if routine != "pow":
        return getattr(libmp, f"mpf_{routine}")(x, PRECISION)
    logarithm = libmp.mpf_log(libmp.mpf_abs(x), PRECISION + 20)
    size = libmp.mpf_exp(libmp.mpf_mul(logarithm, libmp.from_float(inputs[1])), PRECISION)
    return libmp.mpf_neg(size) if inputs[0] < 0 and inputs[1] % 2 == 1 else size


def errors(routine: str, inputs: list[Array], results: Array) -> Array:
    """Where an input is special, or the result is far out of range, it must be what C's long doubles give."""
    info, found = np.finfo(results.dtype), np.zeros(len(results))
    wide = getattr(np, {"pow": "power"}.get(routine, routine))(*(it.astype(np.longdouble) for it in inputs))
    is_ordinary = (np.abs(wide) > np.longdouble(info.smallest_subnormal) / 8) & (np.abs(wide) / 2 < info.max)
    for column in inputs:
        is_ordinary &= np.isfinite(column) & (column != 0)
    found[~is_ordinary & ~are_same(results, wide.astype(results.dtype))] = np.inf
    found[np.isnan(results) & is_ordinary] = np.inf
    places = np.flatnonzero(is_ordinary & ~np.isnan(results))
    overflow = libmp.from_man_exp(1, info.maxexp)
    rows = zip(results[places].tolist(), *(it[places].tolist() for it in inputs), strict=True)
    for place, (result, *arguments) in zip(places, rows, strict=True):
        exact = exact_result(routine, *arguments)
        sign, _, exponent, bit_count = exact
        if abs(result) == np.inf and sign == (result < 0):
            if exponent + bit_count > info.maxexp:
                continue
            exact, given = libmp.mpf_abs(exact), overflow
        else:
            given = libmp.from_float(result)
        last_place = max(exponent + bit_count - 1, info.minexp) - info.nmant
        found[place] = abs(libmp.to_float(libmp.mpf_shift(libmp.mpf_sub(given, exact, 30), -last_place)))
    return found


def are_same(first: Array, second: Array) -> Any:
    return (first == second) & (np.signbit(first) == np.signbit(second)) | np.isnan(first) & np.isnan(second)


def measure(routine: str, ty: str, count: int) -> tuple[float, list[float], int]:
    """The worst error and its inputs, and how many inputs get different results from different kernels."""
    with np.errstate(all="ignore"):
        drawn = drawn_inputs(routine, TYPES[ty], count, np.random.default_rng(0))
        hard = hard_inputs(routine, TYPES[ty], min(count // 20, 2000))
        inputs = [np.concatenate(pair) for pair in zip(drawn, hard, strict=True)]
        first, *others = (run(*inputs) for it in ("cranelift", "llvm") for run in kernels(routine, ty, it))
        found = errors(routine, inputs, first)
    differing = np.count_nonzero(~np.all([are_same(first, other) for other in others], axis=0))
    return found.max(), [float(it[found.argmax()]) for it in inputs], int(differing)


def measure_floats(routine: str, patterns: range) -> tuple[float, float]:
    """The worst error among the floats with these bits, and its input."""
    run, worst, step = kernels(routine, "float", "llvm")[0], (0.0, 0.0), 2**15
    for start in patterns[::step]:
        x = (np.arange(step, dtype=np.uint32) + np.uint32(start)).view(np.float32)
        with np.errstate(all="ignore"):
            result, exact = run(x), getattr(np, routine)(x.astype(np.float64))
            binade = (exact.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
            found = np.abs(result - exact) / np.maximum(binade * 2.0**-23, 2.0**-149)
            if not np.isfinite(found).all():
                found = np.where(
                    are_same(result, exact.astype(np.float32)), 0, np.nan_to_num(found, nan=np.inf)
                )
        worst = max(worst, (found.max(), float(x[found.argmax()])))
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routines", nargs="*", default=ROUTINES)
    parser.add_argument("--count", type=int, default=1_000_000, help="drawn inputs for each routine and type")
    parser.add_argument("--every-float", action="store_true")
    args = parser.parse_args()
    has_failed = False
    for routine, ty in itertools.product(args.routines, TYPES):
        worst, inputs, differing = measure(routine, ty, args.count)
        print(
            f"{routine:<5}{ty:<7}{worst:6.3f} ulp at {inputs}; the kernels differ on {differing}", flush=True
        )
        has_failed |= not worst <= MOST_ERROR or differing > 0
        if args.every_float and ty == "float" and routine != "pow":
            worst, x = measure_floats(routine, range(2**32))
            print(f"{routine:<5}every  {worst:6.3f} ulp at {x}", flush=True)
            has_failed |= not worst <= MOST_ERROR
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
