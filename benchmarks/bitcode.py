#!/usr/bin/env python3
"""Time reading and writing bitcode beside LLVM (through llvmlite), and how the cost scales.

Takes a folder of .ll files, such as the one that tools/corpus/make_corpus.py fills. Both read the
bitcode that LLVM writes for each. Times are CPU time, and each is the best of several runs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from support.measuring import resident_bytes, timed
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


def best_times(measure, bitcode, repeats):
    return [min(times) for times in zip(*(measure(bitcode) for _ in range(repeats)), strict=True)]


def compare(folder, repeats):
    groups = {}
    for path in sorted(folder.rglob("*.ll")):
        bitcode = llvm_bitcode(path.read_text())
        times = (*best_times(irpy_times, bitcode, repeats), *best_times(llvm_times, bitcode, repeats))
        groups.setdefault(path.parent.name, []).append(
            [len(bitcode), len(irpy.parse(bitcode).bitcode()), *times]
        )
    if not groups:
        sys.exit(f"{folder} holds no .ll files")
    groups["all"] = [row for rows in groups.values() for row in rows]
    print(f"{'':8}{'MB: LLVM, irpy':>16}" + "".join(f"{step + ': irpy, LLVM':>40}" for step in STEPS))
    for name, rows in groups.items():
        size, own_size, *times = map(sum, zip(*rows, strict=True))
        cells = []
        for step, (own, other) in enumerate(zip(times[:2], times[2:], strict=True)):
            worst = min(row[4 + step] / row[2 + step] for row in rows)
            cells.append(f"{own * 1e3:.0f} ms, {other * 1e3:.0f} ms ({other / own:.1f}x, worst {worst:.1f}x)")
        print(f"{name:8}{size / 1e6:10.1f}{own_size / 1e6:6.1f}" + "".join(f"{cell:>40}" for cell in cells))


def measure_size(path, repeats):
    """Print the memory that the file's module holds, and the time of each step."""
    bitcode = path.read_bytes()
    before = resident_bytes()
    module = irpy.parse(bitcode)
    memory = resident_bytes() - before
    del module
    print(json.dumps([memory, *best_times(irpy_times, bitcode, repeats)]))


def one_function(blocks):
    """A chain of blocks, each with a phi that names a later value."""
    body = "".join(
        f"b{n}:\n  %p{n} = phi i32 [ %v{n - 1}, %b{n - 1} ], [ %v{n}, %b{n} ]\n  %v{n} = add i32 %p{n}, {n}\n"
        f"  br i1 %c, label %b{n}, label %b{n + 1}\n"
        for n in range(1, blocks)
    )
    return f"define i32 @f(i32 %v0, i1 %c) {{\nb0:\n  br label %b1\n{body}b{blocks}:\n  ret i32 0\n}}\n"


def scaling(noun, text_of, count, repeats):
    """Each size is measured in a process of its own, so that no memory is reused."""

    def measure(size):
        with tempfile.NamedTemporaryFile(suffix=".bc") as file:
            Path(file.name).write_bytes(llvm_bitcode(text_of(size)))
            command = [sys.executable, __file__, "--repeats", str(repeats), "--measure", file.name]
            return json.loads(subprocess.check_output(command))

    rows = zip(("memory", *STEPS), measure(count), measure(10 * count), strict=True)
    print(f"{10 * count} {noun} against {count}: {', '.join(f'{name} {b / a:.1f}x' for name, a, b in rows)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only the scaling is measured")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--functions", type=int, default=5000, metavar="N", help="in the smaller module")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure_size(args.measure, args.repeats)
        return
    if args.folder:
        compare(args.folder, args.repeats)
    scaling("functions", lambda count: "".join(function_texts(count)), args.functions, args.repeats)
    scaling("blocks", one_function, 4 * args.functions, args.repeats)


if __name__ == "__main__":
    main()
