"""Arrays beside NumPy and Numba, the maths routines beside the C library, and memory over many calls."""

import itertools
import runpy
from contextlib import suppress
from pathlib import Path

import numba
import numpy as np
from support.measuring import resident_bytes, run_reports, seconds

import irpy

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples/fused.py"))
ELEMENTS = 10_000_000
CALLS = 100_000
RUNS = 5


def least_of_each(actions):
    """They take turns, so that a busy moment hits them alike."""
    runs = [[seconds(action) for action in actions] for _ in range(RUNS)]
    return np.min(runs, axis=0)


def fused():
    """Compiling is from the Python function to the first result, on 3 elements, after another function's."""
    compilers = {"Cranelift": EXAMPLE["fuse"], "Numba": numba.njit}
    arrays = tuple(np.random.default_rng(0).normal(size=(3, ELEMENTS)))
    small = tuple(array[:3] for array in arrays)
    for compiler in compilers.values():
        compiler(lambda x, y, z: x + y * z)(*small)
    print(f"{'run, ms':<12}{'NumPy':>8}{'Numba':>8}{'Cranelift':>10}{'LLVM':>8}{'to Numba':>10}", end="")
    print(f"{'compile, ms: Numba':>22}{'Cranelift':>10}{'Numba to it':>13}")
    for expression in EXAMPLE["EXPRESSIONS"]:
        functions = [expression, numba.njit(expression), EXAMPLE["fuse"](expression)]
        functions.append(EXAMPLE["fuse"](expression, "llvm"))
        for function in functions[1:]:
            np.testing.assert_allclose(function(*arrays), expression(*arrays), rtol=1e-12, atol=1e-12)
        plain, theirs, ours, llvm = 1e3 * least_of_each([lambda f=f: f(*arrays) for f in functions])
        quick, slow = 1e3 * least_of_each(
            [lambda c=c, e=expression: c(e)(*small) for c in compilers.values()]
        )
        print(f"{expression.__name__:<12}{plain:8.1f}{theirs:8.1f}{ours:10.1f}{llvm:8.1f}", end="")
        print(f"{ours / theirs:10.2f}{slow:22.1f}{quick:10.2f}{slow / quick:13.0f}")


def maths_module(routine, ty):
    """Loops that call the C library, the routine on lone numbers, and the routine as the engine likes."""
    m = irpy.Module(routine)
    ctx, count = m.context, 1 + (routine == "pow")
    lane = getattr(ctx, ty)
    library = m.declare(routine + "f" * (ty == "float"), ctx.function_type(lane, [lane] * count))
    for name in "library", "scalar", "loop":
        f = m.add_function(name, ctx.function_type(ctx.void, [ctx.i64, ctx.ptr, ctx.ptr, ctx.ptr]))
        b, (n, out, *inputs) = irpy.Builder(f.add_block("entry")), f.args
        with b.for_range(0, n) as i:
            values = [b.load(lane, b.gep(lane, it, [i]), volatile=name != "loop") for it in inputs[:count]]
            result = b.call(library, values) if name == "library" else b.intrinsic(routine, values)
            b.store(result, b.gep(lane, out, [i]))
        b.ret()
    return m


def maths():
    size = 100_000
    print(f"{'ns an item':<12}", *(f"{it:>10}: libm  scalar    loop" for it in ("Cranelift", "LLVM")))
    for routine, (ty, dtype) in itertools.product(
        ["exp", "log", "sin", "cos", "tanh", "pow"], {"float": "f4", "double": "f8"}.items()
    ):
        out, x, y = np.random.default_rng(0).uniform(0.01, 6, (3, size)).astype(dtype)
        row = f"{routine:<5}{ty:<7}"
        for backend in "cranelift", "llvm":
            program = irpy.compile(maths_module(routine, ty), backend=backend)
            times = least_of_each([lambda f=program[it], a=(out, x, y): f(size, *a) for it in program])
            row += " " * 9 + "".join(f"{time / size * 1e9:8.2f}" for time in times)
        print(row)


def calls_module():
    """`f(a, index)` makes two arrays and returns one. It raises for the index 0."""
    m = irpy.Module("calls")
    ctx = m.context
    vector = ctx.ndarray_type(ctx.double, 1)
    f = m.add_function("f", ctx.function_type(vector, [vector, ctx.i64]))
    b, (a, index) = irpy.Builder(f.add_block("entry")), f.args
    first, second = (b.new_ndarray(ctx.double, b.shape(a)) for _ in range(2))
    with b.if_(b.icmp("eq", index, 0)):
        b.raise_(ValueError, "the index is %ld", [index])
    out = b.select(b.icmp("eq", index, 1), first, second)
    b.store_item(b.load_item(a, [index]), out, [index])
    b.ret(out)
    return m


def calls():
    a = np.ones(1000)

    def repeat(function, index, count):
        for _ in range(count):
            with suppress(ValueError, irpy.Trap):
                np.asarray(function(a, index))

    print(f"{CALLS} calls that each make 16 kB of arrays: growth after the first 10,000, and the time of one")
    for backend, checked in ("cranelift", True), ("cranelift", False), ("llvm", True), ("interpreter", True):
        function = irpy.compile(calls_module(), backend=backend, checked=checked)["f"]
        row = f"{backend:<12}{'' if checked else 'unchecked':<10}"
        for outcome, index in list({"return": 1, "raise": 0, "trap": len(a)}.items())[: 2 + checked]:
            repeat(function, index, CALLS // 10)
            before, time = resident_bytes(), seconds(repeat, function, index, CALLS)
            row += f"{outcome:>8}{(resident_bytes() - before) / 1e3:6.0f} kB{time / CALLS * 1e6:6.1f} µs"
        print(row)


if __name__ == "__main__":
    run_reports(__doc__, fused=fused, maths=maths, calls=calls)
