#!/usr/bin/env python3
"""Time parsing, printing and verifying beside LLVM (through llvmlite), and how the cost scales.

Takes a folder of .ll files, such as the one that tools/corpus/make_corpus.py fills. Times are CPU time,
and each is the best of several runs.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from support.measuring import resident_bytes, timed
from workloads.as_text import function_texts

import irpy

STEPS = ("parse", "print", "verify")


def best_times(parse, text, repeats):
    """The seconds that each of `STEPS` takes."""
    runs = []
    for _ in range(repeats):
        parsing, module = timed(parse, text)
        runs.append((parsing, timed(str, module)[0], timed(module.verify)[0]))
        del module
    return [min(times) for times in zip(*runs, strict=True)]


def compare(folder, repeats):
    import llvmlite.binding as llvm

    def llvm_parse(text):
        return llvm.parse_assembly(text, context=llvm.create_context())

    groups = {}
    for path in sorted(folder.rglob("*.ll")):
        text = path.read_text()
        row = [len(text), *best_times(irpy.parse, text, repeats), *best_times(llvm_parse, text, repeats)]
        groups.setdefault(path.parent.name, []).append(row)
    if not groups:
        sys.exit(f"{folder} holds no .ll files")
    groups["all"] = [row for rows in groups.values() for row in rows]
    print(f"{'':8}{'MB':>6}" + "".join(f"{step + ': irpy, LLVM':>30}" for step in STEPS))
    for name, rows in groups.items():
        size, *times = map(sum, zip(*rows, strict=True))
        pairs = zip(times[:3], times[3:], strict=True)
        cells = (f"{own * 1e3:.0f} ms, {other * 1e3:.0f} ms ({other / own:.1f}x)" for own, other in pairs)
        print(f"{name:8}{size / 1e6:6.1f}" + "".join(f"{cell:>30}" for cell in cells))


def measure_size(functions, repeats):
    """Print the memory that a module of this many functions holds, and the time of each step."""
    text = bytearray()
    for function in function_texts(functions):
        text += function.encode()
    source = bytes(text)
    before = resident_bytes()
    module = irpy.parse(source)
    memory = resident_bytes() - before
    del module
    print(json.dumps([memory, *best_times(irpy.parse, source, repeats)]))


def scaling(functions, repeats):
    """Each size is measured in a process of its own, so that no memory is reused."""
    command = [sys.executable, __file__, "--repeats", str(repeats), "--measure"]
    small, large = (
        json.loads(subprocess.check_output([*command, str(n)])) for n in (functions, 10 * functions)
    )
    ratios = (f"{name} {b / a:.1f}x" for name, a, b in zip(("memory", *STEPS), small, large, strict=True))
    print(f"{10 * functions} functions against {functions}: {', '.join(ratios)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only the scaling is measured")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--functions", type=int, default=5000, metavar="N", help="in the smaller module")
    parser.add_argument("--measure", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure_size(args.measure, args.repeats)
        return
    if args.folder:
        compare(args.folder, args.repeats)
    scaling(args.functions, args.repeats)


if __name__ == "__main__":
    main()
