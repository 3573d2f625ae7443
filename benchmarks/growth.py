"""How time and peak memory grow with size, for each shape of code and each operation. 10 is linear.

Each run has a process of its own, since a second run in one would find its memory ready only if it is small.
A cell is the growth from one size to the next: in time, then in memory. The sizes take turns, and each counts
by its least cost.
"""

import argparse
import ctypes
import itertools
import json
import os
import re
import runpy
import signal
import traceback
from pathlib import Path

from support.measuring import resident_bytes, seconds

import irpy

OPERATIONS = {
    "build": lambda make, n: make(n),
    "parse": irpy.parse,
    "verify": lambda module: module.verify(),
    "print": str,
    "clone": lambda module: module.clone(),
    "optimize": irpy.optimize,
    "compile": irpy.compile,
    "compile-0": lambda module: irpy.compile(module, opt_level=0),
}

# Memory comes in pages of up to this size, so less counts as this much.
LEAST_BYTES = 2 << 20
# Noise only adds time, so a row with a cell above this is run again, at every size.
SUSPECT_GROWTH = 13
MOST_ROUNDS = 4


def as_module(made):
    return irpy.parse(made) if isinstance(made, str) else made


def units_for(make, instructions):
    """The `n` that gives about so many instructions. A shape of data counts one for each `n`."""
    few, more = (as_module(make(n)).context.stats()["instructions"] for n in (10, 20))
    return instructions * 10 // max(more - few, 10)


def arguments_for(operation, make, n):
    if operation == "build":
        return make, n
    return (str(make(n)),) if operation == "parse" else (as_module(make(n)),)


def peak_bytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def measure(operation, make, n, timeout):
    action = OPERATIONS[operation]
    action(*arguments_for(operation, make, 4))
    arguments = arguments_for(operation, make, n)
    # Memory that the preparation freed would hide what the operation takes.
    ctypes.CDLL(None).malloc_trim(0)
    before = resident_bytes()
    Path("/proc/self/clear_refs").write_text("5")
    signal.setitimer(signal.ITIMER_REAL, timeout)
    time = seconds(action, *arguments)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return time, max(peak_bytes() - before, LEAST_BYTES)


def in_child(action, *args):
    """The result of a call, or `None` if it fails or is stopped."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.write(writing, json.dumps(action(*args)).encode())
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return json.loads(answer) if answer else None


def growth(small, large):
    return (large[0] / small[0], large[1] / small[1]) if small and large else (float("inf"), float("inf"))


def report_row(name, make, operation, sizes, timeout):
    """Prints a row, and returns each of its ratios with its description."""
    units, costs = [units_for(make, size) for size in sizes], [None] * len(sizes)
    for _ in range(MOST_ROUNDS):
        for index, n in enumerate(units):
            known = filter(None, (costs[index], in_child(measure, operation, make, n, timeout)))
            costs[index] = [min(column) for column in zip(*known, strict=True)]
        steps = [growth(*pair) for pair in itertools.pairwise(costs)]
        if not all(costs) or max(map(max, steps)) <= SUSPECT_GROWTH:
            break
    cells = "".join(f"{time:12.1f}{memory:6.1f}" for time, memory in steps)
    last = f"{costs[-1][0]:10.3f} s{costs[-1][1] >> 20:6} MiB" if costs[-1] else "   failed, or took too long"
    print(f"{name:<24}{operation:<10}{cells}{last}", flush=True)
    return [
        (ratio, f"{what} to {operation} {name}, up to {size:,}")
        for size, step in zip(sizes[1:], steps, strict=True)
        for what, ratio in zip(("time", "memory"), step, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--file", default=Path(__file__).parent / "workloads/shapes.py", help="a file that defines SHAPES"
    )
    parser.add_argument("--shapes", nargs="+", metavar="NAME")
    parser.add_argument("--operations", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    parser.add_argument(
        "--sizes", nargs="+", type=int, default=[3_000, 30_000, 300_000], help="in instructions"
    )
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one operation")
    args = parser.parse_args()
    shapes = runpy.run_path(str(args.file))["SHAPES"]
    print(" " * 34 + "".join(f"{f'to {size:,}':>18}" for size in args.sizes[1:]) + f"{'at the largest':>22}")
    ratios = []
    for name, operation in itertools.product(args.shapes or shapes, args.operations):
        if operation != "build" or not isinstance(shapes[name](4), str):
            ratios += report_row(name, shapes[name], operation, args.sizes, args.timeout)
    if ratios:
        print("worst: {:.1f} times the {}".format(*max(ratios)))


if __name__ == "__main__":
    main()
