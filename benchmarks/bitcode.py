#!/usr/bin/env python3
"""Time reading and writing bitcode beside LLVM (through llvmlite), and how the cost scales.

Takes a folder of .ll files, such as the one that tools/corpus/make_corpus.py fills. Both read the
bitcode that LLVM writes for each. Times are CPU time, and each is the best of several runs.
"""

from support.formats import least_of, report_scaling, rows_by_kind, run
from support.measuring import timed
from workloads.as_text import function_texts

import irpy

STEPS = ("read", "write")


def irpy_times(bitcode):
    reading, module = timed(irpy.parse, bitcode)
    return reading, timed(module.bitcode)[0]


def llvm_times(bitcode):
    import llvmlite.binding as llvm

    # As for irpy, making the context counts, and freeing it does not.
    making, context = timed(llvm.create_context)
    reading, module = timed(llvm.parse_bitcode, bitcode, context)
    with module:
        return making + reading, timed(module.as_bitcode)[0]


def llvm_bitcode(text):
    import llvmlite.binding as llvm

    context = llvm.create_context()
    with llvm.parse_assembly(text, context=context) as module:
        return module.as_bitcode()


def compare(folder, repeats):
    def row_of(text):
        bitcode = llvm_bitcode(text)
        times = (*least_of(repeats, irpy_times, bitcode), *least_of(repeats, llvm_times, bitcode))
        return [len(bitcode), len(irpy.parse(bitcode).bitcode()), *times]

    groups = rows_by_kind(folder, row_of)
    print(f"{'':8}{'MB: LLVM, irpy':>16}" + "".join(f"{step + ': irpy, LLVM':>40}" for step in STEPS))
    for name, rows in groups.items():
        size, own_size, *times = map(sum, zip(*rows, strict=True))
        cells = []
        for step, (own, other) in enumerate(zip(times[:2], times[2:], strict=True)):
            worst = min(row[4 + step] / row[2 + step] for row in rows)
            cells.append(f"{own * 1e3:.0f} ms, {other * 1e3:.0f} ms ({other / own:.1f}x, worst {worst:.1f}x)")
        print(f"{name:8}{size / 1e6:10.1f}{own_size / 1e6:6.1f}" + "".join(f"{cell:>40}" for cell in cells))


def one_function(blocks):
    """A chain of blocks, each with a phi that names a later value."""
    body = "".join(
        f"b{n}:\n  %p{n} = phi i32 [ %v{n - 1}, %b{n - 1} ], [ %v{n}, %b{n} ]\n  %v{n} = add i32 %p{n}, {n}\n"
        f"  br i1 %c, label %b{n}, label %b{n + 1}\n"
        for n in range(1, blocks)
    )
    return f"define i32 @f(i32 %v0, i1 %c) {{\nb0:\n  br label %b1\n{body}b{blocks}:\n  ret i32 0\n}}\n"


def scaling(functions, repeats):
    report_scaling("functions", STEPS, lambda n: llvm_bitcode("".join(function_texts(n))), functions, repeats)
    report_scaling("blocks", STEPS, lambda n: llvm_bitcode(one_function(n)), 4 * functions, repeats)


if __name__ == "__main__":
    run(__doc__, irpy_times, compare, scaling)
