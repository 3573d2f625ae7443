"""What the benchmarks of text and of bitcode share: their options, their corpus, and how a cost scales."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from support.measuring import resident_bytes

import irpy


def least_of(repeats, measure, source):
    """For each step that `measure` times, its best run."""
    return [min(times) for times in zip(*(measure(source) for _ in range(repeats)), strict=True)]


def rows_by_kind(folder, row_of):
    """A row for the text of each .ll file, under the name of its folder and under "all"."""
    kinds = {}
    for path in sorted(folder.rglob("*.ll")):
        kinds.setdefault(path.parent.name, []).append(row_of(path.read_text()))
    if not kinds:
        sys.exit(f"{folder} holds no .ll files")
    return kinds | {"all": [row for rows in kinds.values() for row in rows]}


def report_scaling(noun, steps, source_of, count, repeats):
    """Each size is measured in a process of its own, so that no memory is reused."""

    def measure(size):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(source_of(size))
            command = [sys.executable, sys.argv[0], "--repeats", str(repeats), "--measure", file.name]
            return json.loads(subprocess.check_output(command))

    rows = zip(("memory", *steps), measure(count), measure(10 * count), strict=True)
    print(f"{10 * count} {noun} against {count}: {', '.join(f'{name} {b / a:.1f}x' for name, a, b in rows)}")


def measure_file(path, irpy_times, repeats):
    """Print the memory that the file's module holds, and the time of each step."""
    source = path.read_bytes()
    before = resident_bytes()
    module = irpy.parse(source)
    memory = resident_bytes() - before
    del module
    print(json.dumps([memory, *least_of(repeats, irpy_times, source)]))


def run(description, irpy_times, compare, scaling):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only the scaling is measured")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--functions", type=int, default=5000, metavar="N", help="in the smaller module")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure_file(args.measure, irpy_times, args.repeats)
        return
    if args.folder:
        compare(args.folder, args.repeats)
    scaling(args.functions, args.repeats)
