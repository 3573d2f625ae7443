#!/usr/bin/env python3
"""Time parsing, printing and verifying beside LLVM (through llvmlite), and how the cost scales.

Takes a folder of .ll files, such as the one that tools/corpus/make_corpus.py fills. Times are CPU time,
and each is the best of several runs.
"""

from support.formats import least_of, report_scaling, rows_by_kind, run
from support.measuring import timed
from workloads.as_text import function_texts

import irpy

STEPS = ("parse", "print", "verify")


def times_with(parse, text):
    """The seconds that each of `STEPS` takes."""
    parsing, module = timed(parse, text)
    return parsing, timed(str, module)[0], timed(module.verify)[0]


def irpy_times(text):
    return times_with(irpy.parse, text)


def llvm_times(text):
    import llvmlite.binding as llvm

    return times_with(lambda it: llvm.parse_assembly(it, context=llvm.create_context()), text)


def compare(folder, repeats):
    def row_of(text):
        return [len(text), *least_of(repeats, irpy_times, text), *least_of(repeats, llvm_times, text)]

    groups = rows_by_kind(folder, row_of)
    print(f"{'':8}{'MB':>6}" + "".join(f"{step + ': irpy, LLVM':>30}" for step in STEPS))
    for name, rows in groups.items():
        size, *times = map(sum, zip(*rows, strict=True))
        pairs = zip(times[:3], times[3:], strict=True)
        cells = (f"{own * 1e3:.0f} ms, {other * 1e3:.0f} ms ({other / own:.1f}x)" for own, other in pairs)
        print(f"{name:8}{size / 1e6:6.1f}" + "".join(f"{cell:>30}" for cell in cells))
    worst = (min(row[4 + n] / row[1 + n] for row in groups["all"]) for n in range(len(STEPS)))
    print(f"{'the worst file':14}" + "".join(f"{ratio:29.1f}x" for ratio in worst))


def scaling(functions, repeats):
    report_scaling("functions", STEPS, lambda n: "".join(function_texts(n)).encode(), functions, repeats)


if __name__ == "__main__":
    run(__doc__, irpy_times, compare, scaling)
