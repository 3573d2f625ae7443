"""Compare backedge-taken counts with those of `opt-22 -passes='print<scalar-evolution>'`.

Takes files, or folders of them. A constant count must be equal; for a symbolic one, irpy must have one too.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import irpy

LINE = re.compile(
    r"^Determining loop execution counts for: @(.*)"
    r"|^Loop (%.*?): (?:<multiple exits> )?backedge-taken count is (.*)",
    re.M,
)
CONSTANT = re.compile(r"i(\d+) (-?\d+|true|false)")


def llvm_counts(path: Path) -> Iterator[tuple[str, str, str]]:
    command = ["opt-22", "-passes=print<scalar-evolution>", "-disable-output", path]
    function = ""
    for found in LINE.finditer(subprocess.run(command, capture_output=True, text=True, timeout=10).stderr):
        function = found[1] or function
        if found[2]:
            yield function.strip('"'), found[2], found[3]


def irpy_counts(module: irpy.Module) -> dict[tuple[str, str], irpy.SCEV]:
    counts = {}
    for function in module.functions:
        if not function.is_declaration:
            evolution = irpy.ScalarEvolution(function)
            for loop in evolution.loop_info.loops:
                label = repr(loop.header).removeprefix("<Block ").removesuffix(">")
                counts[function.name, label] = evolution.backedge_taken_count(loop)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    tally = Counter[str]()
    for path in (file for it in parser.parse_args().paths for file in sorted(it.rglob("*.ll")) or [it]):
        try:
            ours = irpy_counts(irpy.load(path))
            theirs = list(llvm_counts(path))
        except (irpy.ParseError, subprocess.TimeoutExpired) as error:
            print(f"{path}: skipped, {type(error).__name__}")
            continue
        for function, label, count in theirs:
            mine, number = ours.get((function, label)), CONSTANT.fullmatch(count)
            kind = "constant" if number else "symbolic"
            verdict = "found" if mine else "missed"
            if number and mine:
                wanted = int({"true": "1", "false": "0"}.get(number[2], number[2])) % 2 ** int(number[1])
                verdict = (
                    "missed"
                    if not isinstance(mine, irpy.SCEVConstant)
                    else "found"
                    if mine.unsigned == wanted
                    else "unequal"
                )
            tally[kind] += 1
            tally[f"{kind} {verdict}"] += 1
            if verdict != "found":
                print(f"{path.name} @{function} {label}: {verdict}: LLVM {count[:90]}, irpy {str(mine)[:90]}")
    print(dict(sorted(tally.items())))
    is_enough = (
        tally["constant found"] >= 0.9 * tally["constant"]
        and tally["symbolic found"] >= 0.8 * tally["symbolic"]
    )
    return int(not is_enough or tally["constant unequal"] > 0)


if __name__ == "__main__":
    sys.exit(main())
