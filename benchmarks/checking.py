"""What `checked=True` costs: its time as a multiple of that with `checked=False`, on both native engines.

The two take turns in one process, and each one's least processor time counts. Needs clang-22, llvmlite,
Numba and scikit-learn. Lua is fetched as for tools/programs/check_c_programs.py.
"""

import argparse
import ctypes
import statistics
import subprocess
import sys
import time
from array import array
from functools import partial
from pathlib import Path

import irpy

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent / "tools/programs"), str(HERE.parent / "examples")]
CHASING_SIZES = {"tree": 30_000, "chains": 100_000}


def compare(actions, runs, clock=time.process_time):
    """The least times of a checked action and an unchecked one, which must give the same result."""
    times, results = [[], []], []
    for turn in range(runs):
        for index in (turn % 2, 1 - turn % 2):
            start = clock()
            results.append(actions[index]())
            times[index].append(clock() - start)
    assert all(result == results[0] for result in results)
    return min(times[0]), min(times[1])


def show(backend, name, times):
    checked, unchecked = times
    print(
        f"{backend:10}{name:16}{checked * 1e3:9.2f} ms{unchecked * 1e3:9.2f} ms{checked / unchecked:7.2f}",
        flush=True,
    )
    return checked / unchecked


def both(module, backend, **options):
    return [irpy.compile(module, backend=backend, checked=checked, **options) for checked in (True, False)]


def as_a_front_end_would(source):
    """Unoptimised IR, without clang's marks of an unoptimised build."""
    options = ["-O0", "-Xclang", "-disable-O0-optnone", "-fno-math-errno", "-ffp-contract=off"]
    module = irpy.parse(
        subprocess.check_output(["clang-22", source, *options, "-S", "-emit-llvm", "-o", "-"])
    )
    for function in module.functions:
        function.attributes = ()
    return module


def run_each(source, sizes, backend, options):
    programs = both(as_a_front_end_would(HERE / "kernels" / source), backend)
    return [
        show(backend, name, compare([partial(it[f"run_{name}"], size) for it in programs], options.runs))
        for name, size in sizes.items()
        if not options.functions or name in options.functions
    ]


def kernels(backend, options):
    from backend import SIZES

    if ratios := run_each("kernels.c", SIZES, backend, options):
        print(f"{backend:10}geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.2f}")


def chasing(backend, options):
    run_each("chasing.c", CHASING_SIZES, backend, options)


def lua(backend, options):
    from check_c_programs import translate

    arguments = (ctypes.c_char_p * 3)(b"lua", bytes(HERE / "kernels/chasing.lua"), None)
    mains = [program["main"] for program in both(irpy.load(translate("lua", "O2")[0]), backend)]
    assert mains[0](2, arguments) == 0
    show(backend, "lua", compare([partial(main, 2, arguments) for main in mains], options.runs))


def forest(backend, options):
    import forest as example

    model, rows = example.train(options.trees)
    module = example.build_forest(example.plain_trees(model), model.n_features_in_, model.n_classes_)

    def predict(program):
        return example.predict(program["vote"], model, rows).tobytes()

    programs = both(module, backend, opt_level=0)
    show(backend, "forest", compare([partial(predict, it) for it in programs], 4 * options.runs))


def compiling(backend, options):
    """By the clock, since LLVM works in another process."""
    from backend import first_result_with_irpy

    def first_result(checked):
        return first_result_with_irpy(2, array("q", range(64)), backend=backend, checked=checked)

    def compile_kernels(checked):
        irpy.compile(module, backend=backend, checked=checked)

    module = as_a_front_end_would(HERE / "kernels/kernels.c")
    for action, runs in ((first_result, 2 * options.runs), (compile_kernels, options.runs)):
        times = compare([partial(action, True), partial(action, False)], runs, time.perf_counter)
        show(backend, action.__name__.replace("_", " "), times)


def main():
    parts = {part.__name__: part for part in (kernels, chasing, lua, forest, compiling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--backends", nargs="+", choices=["cranelift", "llvm"], default=["cranelift", "llvm"])
    parser.add_argument(
        "--functions", nargs="+", help="of the kernels or of chasing.c, such as sieve or tree"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--trees", type=int, default=100)
    options = parser.parse_args()
    print(f"{'':26}{'checked':>12}{'unchecked':>12}{'ratio':>7}")
    for name in options.only:
        for backend in options.backends:
            parts[name](backend, options)


if __name__ == "__main__":
    main()
