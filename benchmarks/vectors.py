"""Array kernels beside clang and Numba, from unoptimised IR with every check on.

Needs llvmlite, Numba, Matplotlib and clang-22. Each kernel's data fits the second-level cache.
A time is the best of several, in processor time, less that of a call with nothing to do.
"""

import argparse
import ctypes
import statistics
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from kernels import vectors_arrays

import irpy

SOURCE = Path(__file__).parent / "kernels/vectors.c"
PLOT = Path(__file__).parent.parent / "docs" / "array-kernels.svg"
PEER = ["-O2", "-march=native", "-fno-math-errno", "-fveclib=libmvec"]
# irpy gets such a kernel from the builder, and the peers the same source as before.
ON_ARRAYS = " (ndarray)"
BYTES = 128 * 1024
RANDOM = np.random.default_rng(0)


def array(dtype, count):
    """It starts at a cache line, so that no compiler is luckier than another."""
    size = count * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    values = memory[-memory.ctypes.data % 64 :][:size].view(dtype)
    if values.dtype.kind == "f":
        values[:] = RANDOM.uniform(-1.2, 1.2, count)
    else:
        values[:] = RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype, endpoint=True)
    return values


def over(*dtypes, scalars=(), length=np.int64):
    """The arguments of a kernel over arrays of these types: those, some scalars and the length."""
    count = BYTES // max(np.dtype(dtype).itemsize for dtype in dtypes) - 3
    return [*(array(dtype, count) for dtype in dtypes), *scalars, length(count)]


def workloads():
    u8, i16, i32, u32, i64, f32, f64 = (
        np.uint8,
        np.int16,
        np.int32,
        np.uint32,
        np.int64,
        np.float32,
        np.float64,
    )
    kernels = {
        "brighten": over(u8, u8, scalars=[i32(40)]),
        "blend": over(u8, u8, u8, scalars=[u8(77)]),
        "upper_case": over(u8),
        "count_byte": over(u8, scalars=[u8(10)]),
        "byte_distance": over(u8, u8, length=i32),
        "grey": [array(u8, 65_000), array(u8, 3 * 65_000), i64(65_000)],
        "normalise": over(f32, u8, scalars=[f32(2 / 255)]),
        "quantise": over(i16, f32),
        "dot_shorts": over(i16, i16, length=i32),
        "mix_bits": over(u32, u32),
        "largest": over(i32),
        "sum_ints": over(i32),
        "differences": over(i64, i64),
        "saxpy": over(f32, f32, scalars=[f32(0.001)], length=i32),
        "dot_floats": over(f32, f32),
        "leaky_relu": over(f32, f32),
        "reverse": over(f32, f32),
        "sigmoid": over(f32, f32),
        "polynomial": over(f64, f64),
        "hypotenuse": over(f64, f64, f64),
        "heat": [array(f64, 100 * 200), array(f64, 100 * 200), i32(100), i32(200)],
        "matrix_product": [*(array(f64, 100 * 100) for _ in range(3)), i64(100)],
    }
    grids = [it.reshape(100, 200) for it in kernels["heat"][:2]]
    on_arrays = {"blend": kernels["blend"], "saxpy": kernels["saxpy"], "heat": [*grids, i32(100), i32(200)]}
    return kernels | {name + ON_ARRAYS: arguments for name, arguments in on_arrays.items()}


def clang(*options):
    return subprocess.check_output(["clang-22", SOURCE, *options])


def unoptimised_module():
    m = irpy.parse(
        clang("-O0", "-fno-math-errno", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-o", "-")
    )
    for function in m.functions:
        if function.blocks:
            # clang's marks of an unoptimised build, which a DSL would not write.
            function.attributes = ()
    return m


def with_irpy(m, backend):
    from_c, from_builder = (irpy.compile(it, backend=backend) for it in (m, vectors_arrays.build()))

    def prepare(name, arguments):
        program = from_builder if name.endswith(ON_ARRAYS) else from_c
        return program[name.removesuffix(ON_ARRAYS)], [it if it.ndim else it.item() for it in arguments]

    return prepare


def with_clang(m, path, *options):
    clang(*PEER, *options, "-shared", "-fPIC", "-o", path, "-lmvec", "-lm")
    library = ctypes.CDLL(path)
    results = {"void": None, "i32": ctypes.c_int32, "i64": ctypes.c_int64, "float": ctypes.c_float}

    def convert(value):
        return (
            ctypes.c_void_p(value.ctypes.data)
            if value.ndim
            else np.ctypeslib.as_ctypes_type(value.dtype)(value)
        )

    def prepare(name, arguments):
        name = name.removesuffix(ON_ARRAYS)
        function = library[name]
        function.restype = results[str(m.function(name).function_type.return_type)]
        return function, [convert(it) for it in arguments]

    return prepare


def with_numba():
    from kernels import vectors_numba

    return lambda name, arguments: (
        getattr(vectors_numba, name.removesuffix(ON_ARRAYS)),
        [it.ravel() if it.ndim else it for it in arguments],
    )


def check(name, arguments, ways):
    """All must give what the first does."""
    outcomes = []
    for prepare in ways.values():
        own = [it.copy() for it in arguments]
        function, values = prepare(name, own)
        outcomes.append([function(*values) or 0, *own])
    for way, outcome in zip(ways, outcomes, strict=True):
        for actual, expected in zip(outcome, outcomes[0], strict=True):
            is_exact = np.asarray(expected).dtype.kind != "f"
            same = np.array_equal(actual, expected) if is_exact else np.allclose(actual, expected, 1e-4, 1e-6)
            assert same, f"{name} differs on {way}"


def microseconds(name, arguments, ways, rounds):
    """The ways take turns, so that a busy moment of the machine does not fall on one alone."""

    def timer(prepare, arguments):
        function, values = prepare(name, arguments)
        return timeit.Timer("f(*values)", timer=time.thread_time, globals={"f": function, "values": values})

    empty = [it if it.ndim else it * 0 for it in arguments]
    timers = [timer(prepare, it) for prepare in ways.values() for it in (arguments, empty)]
    best = np.min([[it.timeit(20) / 20 * 1e6 for it in timers] for _ in range(rounds)], axis=0)
    return dict(zip(ways, best[0::2] - best[1::2], strict=True))


def summarise(times, way, peer):
    ratios = {name: row[way] / row[peer] for name, row in times.items()}
    worst = max(ratios, key=ratios.get)
    mean, without_wins = (
        statistics.geometric_mean(max(it, least) for it in ratios.values()) for least in (0, 1)
    )
    print(f"{way} / {peer}: {mean:.2f}, or {without_wins:.2f} if a win counts as 1", end="; ")
    print(f"worst {worst}, {ratios[worst]:.2f}")


def draw(times):
    import matplotlib
    from matplotlib.figure import Figure

    styles = {
        "Cranelift": ("#d9480f", "o"),
        "LLVM tier": ("#1c7ed6", "s"),
        "clang, 128 bits": ("#868e96", "|"),
        "Numba": ("#2f9e44", "^"),
    }
    figure = Figure(figsize=(7, 0.26 * len(times) + 1.3), layout="constrained")
    axes = figure.add_subplot(frame_on=False)
    axes.axvline(1, color="#343a40", linewidth=1)
    for way, (colour, marker) in styles.items():
        ratios = [row[way] / row["clang"] for row in times.values()]
        axes.scatter(
            ratios, list(times), color=colour, marker=marker, label=way, s=90 if marker == "|" else 28
        )
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(color="#e9ecef")
    axes.set_axisbelow(True)
    axes.tick_params(length=0)
    axes.set_title("Time as a multiple of clang's at full width: left is faster", loc="left", fontsize=11)
    figure.legend(loc="outside lower center", ncols=len(styles), frameon=False)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "irpy"}):
        figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def main():
    kernels = workloads()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=kernels, help="these kernels, and no plot")
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--no-numba", action="store_true", help="also leaves out the plot")
    options = parser.parse_args()
    m = unoptimised_module()
    with tempfile.TemporaryDirectory() as folder:
        ways = {
            "clang": with_clang(m, f"{folder}/full.so"),
            "clang, 128 bits": with_clang(m, f"{folder}/narrow.so", "-mprefer-vector-width=128"),
            "Cranelift": with_irpy(m, "cranelift"),
            "LLVM tier": with_irpy(m, "llvm"),
        }
    if not options.no_numba:
        ways["Numba"] = with_numba()
    print(f"{'microseconds':18}" + "".join(f"{way:>17}" for way in ways))
    times = {}
    for name in options.only or kernels:
        check(name, kernels[name], ways)
        times[name] = microseconds(name, kernels[name], ways, options.rounds)
        print(f"{name:18}" + "".join(f"{it:17.2f}" for it in times[name].values()))
    for way, peer in [("Cranelift", "clang, 128 bits"), ("Cranelift", "clang"), ("LLVM tier", "clang")]:
        summarise(times, way, peer)
    if not options.no_numba:
        summarise(times, "Numba", "clang")
        if not options.only:
            draw(times)


if __name__ == "__main__":
    main()
