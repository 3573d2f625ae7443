"""How the time and memory of building grow with a module's size. Each size has a process of its own."""

import argparse
import json
import subprocess
import sys
import time

from support.measuring import resident_bytes
from workloads import FUNCTION_SIZE, GROUP_SIZE
from workloads.with_irpy import build


def measure_size(shape, instructions):
    loops = instructions // FUNCTION_SIZE
    functions, *rest = {
        "many functions": (loops,),
        "one function": (1, loops),
        "one block": (1, 1, instructions // GROUP_SIZE),
    }[shape]
    build(1)
    before, start = resident_bytes(), time.process_time()
    m = build(functions, "mixed", *rest)
    seconds, grown = time.process_time() - start, resident_bytes() - before
    count = m.context.stats()["instructions"]
    return {"ns": seconds / count * 1e9, "bytes": grown / count}


def report_scaling(runs):
    def measure(shape, instructions):
        command = [sys.executable, __file__, "--measure", shape, str(instructions)]
        return min((json.loads(subprocess.check_output(command)) for _ in range(runs)), key=lambda r: r["ns"])

    print("scaling, for each instruction:")
    for shape in ("many functions", "one function", "one block"):
        small, large = measure(shape, 100_000), measure(shape, 1_000_000)
        print(
            f"  {shape:<15} {small['ns']:4.0f} ns at 100,000   {large['ns']:4.0f} ns at 1,000,000   "
            f"{large['ns'] / small['ns']:.2f}x   {large['bytes']:.0f} bytes"
        )


def report_contexts():
    marks = []
    for count in (10_000, 100_000):
        for _ in range(count):
            build(1, groups=4)
        marks.append(resident_bytes())
    print(f"100,000 contexts made, filled and dropped: {(marks[1] - marks[0]) // 1024:+} KiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure_size(args.measure[0], int(args.measure[1]))))
        return
    report_scaling(args.runs)
    report_contexts()


if __name__ == "__main__":
    main()
