"""Run `check_refinement` on each function that a pass of LLVM's changes in some real modules."""

import argparse
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import irpy
from irpy import testing


def code_of(function: irpy.Function) -> str:
    """Without the numbers of attributes and metadata, which other functions' changes shift."""
    return re.sub(r"(?m)[!#]\d+| *;.*", "", str(function))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", type=Path, nargs="+")
    parser.add_argument("--passes", default="instcombine<no-verify-fixpoint>")
    parser.add_argument("--timeout", type=float, default=5)
    parser.add_argument("--tries", type=int, default=20_000)
    parser.add_argument("--sample", type=int, help="the most functions of one module")
    options, counts = parser.parse_args(), Counter[str]()
    for path in options.modules:
        text, command = (
            path.read_bytes().replace(b" optnone", b""),
            ["opt-22", "-S", f"-passes={options.passes}"],
        )
        output = subprocess.run(command, input=text, capture_output=True, check=True).stdout
        before, after = irpy.parse(text), irpy.parse(output)
        pairs = [
            (it, after.function(it.name)) for it in before.functions if it.name and not it.is_declaration
        ]
        changed = [pair for pair in pairs if code_of(pair[0]) != code_of(pair[1])]
        for source, target in Random(0).sample(changed, min(len(changed), options.sample or len(changed))):
            verdict = testing.check_refinement(source, target, options.timeout, tries=options.tries)
            counts[verdict.outcome] += 1
            print(f"{path.name} @{source.name}: {verdict}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return int(counts["refuted"] > 0)


if __name__ == "__main__":
    sys.exit(main())
