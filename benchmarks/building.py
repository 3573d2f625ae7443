"""Building and printing IR beside other libraries.

Times are processor time, the least of several rounds. The libraries take turns, so that a slow minute of the
machine slows them all. Python's collector stays on, as it is in a user's program.
"""

import argparse
import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from workloads import (
    FUNCTION_SIZE,
    GROUPS,
    KINDS,
    STYLES,
    irpy_kinds,
    llvmlite_kinds,
    with_irpy,
    with_llvmlite,
)

import irpy

HERE = Path(__file__).resolve().parent
FUNCTIONS = 1000


def timed(build, prints=False):
    gc.collect()
    start = time.process_time()
    module = build()
    if prints:
        str(module)
    return time.process_time() - start


def race(measures, rounds):
    """The least of each measure's times. In a round each gets a like share of time, and so of luck."""
    times = defaultdict(list)
    for _ in range(rounds):
        for name, measure in measures.items():
            start = time.perf_counter()
            while not times[name] or time.perf_counter() - start < 1.5:
                times[name].append(measure())
    return {name: min(found) for name, found in times.items()}


def report(title, seconds, instructions):
    print(f"{title}, {instructions:,} instructions")
    for name, spent in seconds.items():
        ratio = "" if name == "irpy" else f"  irpy is {spent / seconds['irpy']:.2f} times as fast"
        print(f"  {name:<14}{spent / instructions * 1e9:8.0f} ns{ratio}", flush=True)


def irbuilder(folder):
    """Compiles the C++ program, and checks that it builds what irpy does."""
    program = folder / "irbuilder"
    flags = subprocess.check_output(
        ["llvm-config-22", "--cxxflags", "--ldflags", "--libs"], text=True
    ).split()
    subprocess.run(
        ["c++", "-O2", "-w", HERE / "workloads/with_irbuilder.cpp", *flags, "-o", program], check=True
    )

    def run(functions):
        return subprocess.check_output([program, str(functions), str(GROUPS)], text=True).split("\n", 1)

    if str(irpy.parse(run(1)[1]).function("f0")) != str(with_irpy.build(1).function("f0")):
        raise SystemExit("the C++ program builds another function")
    return lambda: float(run(FUNCTIONS)[0])


def other_libraries(folder):
    from workloads import with_pyqir, with_xdsl

    return {
        "C++ IRBuilder": irbuilder(folder),
        "pyqir": partial(timed, partial(with_pyqir.build, FUNCTIONS)),
        "xDSL": partial(timed, partial(with_xdsl.build, FUNCTIONS)),
    }


def compare(title, ours, theirs, rounds, prints=False, others=()):
    measures = {"irpy": partial(timed, ours, prints), "llvmlite.ir": partial(timed, theirs, prints)}
    seconds = race(measures | dict(others), rounds)
    instructions = ours().context.stats()["instructions"]
    report(title + " with str()" * prints, seconds, instructions)
    return seconds


def loops(style):
    return style, partial(with_irpy.build, FUNCTIONS, style), partial(with_llvmlite.build, FUNCTIONS, style)


def compare_kinds(rounds):
    """Each kind's ratio, and its time for an instruction beside that of the mixed loop."""
    ratios, costs = {}, {}
    for kind in KINDS:
        _, ours, theirs = loops(kind)
        if kind != "mixed":
            ours, theirs = (partial(it.build, FUNCTIONS, kind) for it in (irpy_kinds, llvmlite_kinds))
        seconds = compare(kind, ours, theirs, rounds)
        ratios[kind] = seconds["llvmlite.ir"] / seconds["irpy"]
        costs[kind] = seconds["irpy"] / ours().context.stats()["instructions"]
    slowest, dearest = min(ratios, key=ratios.get), max(costs, key=costs.get)
    mean = statistics.geometric_mean(ratios.values())
    print(
        f"the six kinds: {mean:.0f} times as fast in the geometric mean, {ratios[slowest]:.0f} for {slowest}"
    )
    print(f"  an instruction of {dearest} takes {costs[dearest] / costs['mixed']:.2f} times one of mixed")


def compare_inlining(rounds):
    measures = {
        name: partial(timed, partial(with_irpy.build_stamped, FUNCTIONS, inlines))
        for name, inlines in (("irpy", True), ("call by call", False))
    }
    instructions = with_irpy.build_stamped(FUNCTIONS, True).context.stats()["instructions"]
    report("b.inline of a body of 48 instructions", race(measures, rounds), instructions)


def forests():
    sys.path.insert(0, str(HERE.parent / "examples"))
    import forest

    model, _ = forest.train(300)
    shape = (forest.plain_trees(model), model.n_features_in_, model.n_classes_)
    return "forest", partial(forest.build_forest, *shape), partial(with_llvmlite.build_forest, *shape)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=("all-libraries", "kinds", "inline", *STYLES, "forest"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="draw all the libraries' rates in this SVG file")
    args = parser.parse_args()
    wanted = args.only or ("all-libraries", "kinds", "inline", "named", "integers", "forest")
    if "all-libraries" in wanted:
        with tempfile.TemporaryDirectory() as folder:
            seconds = compare(*loops("mixed"), args.rounds, others=other_libraries(Path(folder)))
        compare(*loops("mixed"), args.rounds, prints=True)
        if args.chart:
            from support.chart import draw_rates

            draw_rates({name: FUNCTIONS * FUNCTION_SIZE / it for name, it in seconds.items()}, args.chart)
    if "kinds" in wanted:
        compare_kinds(args.rounds)
    if "inline" in wanted:
        compare_inlining(args.rounds)
    for style in (it for it in STYLES if it in wanted):
        compare(*loops(style), args.rounds)
    # Last, since scikit-learn's many objects slow the collector, and so llvmlite.
    if "forest" in wanted:
        compare(*(workload := forests()), args.rounds)
        compare(*workload, args.rounds, prints=True)


if __name__ == "__main__":
    main()
