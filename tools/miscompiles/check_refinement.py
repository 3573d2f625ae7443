"""Run `check_refinement` on Alive2's pairs that have no options and no intrinsics of a target."""

import argparse
import csv
import re
import sys
import time
from collections import Counter
from pathlib import Path

import irpy
from irpy import testing

TARGETS_INTRINSIC = re.compile(r"@llvm\.(x86|aarch64|arm|riscv)\.")
# From the worst to the best, for a file with several functions.
OUTCOMES = ("refuted", "unknown", "tested", "bounded", "proved")


def pairs(public: Path, row: dict[str, str]) -> list[tuple[irpy.Function, irpy.Function]]:
    source = irpy.load(public / row["path"])
    if row["pair"] == "@src/@tgt":
        targets = {f"src{it.name[3:]}": it for it in source.functions if it.name.startswith("tgt")}
    else:
        targets = {it.name: it for it in irpy.load(public / row["pair"]).functions if not it.is_declaration}
    return [(it, targets[it.name]) for it in source.functions if not it.is_declaration and it.name in targets]


def judge(public: Path, row: dict[str, str], options: argparse.Namespace) -> tuple[testing.Verdict, bool]:
    """The worst verdict, and whether there is a loop."""
    try:
        functions = pairs(public, row)
        verdicts = [
            testing.check_refinement(*pair, options.timeout, tries=options.tries, solver=options.solver)
            for pair in functions
        ]
        worst = min(verdicts, key=lambda it: OUTCOMES.index(it.outcome))
    except (irpy.Error, KeyError, ValueError) as error:
        return testing.Verdict("unknown", None, f"not run: {error!r}"), False
    return worst, "loop" in worst.reason


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="the folder with index.tsv")
    parser.add_argument("--timeout", type=float, default=5)
    parser.add_argument("--tries", type=int, default=20_000)
    parser.add_argument("--solver", choices=["bitwuzla", "z3"])
    parser.add_argument("--only", default="", help="a pattern for the paths")
    options, counts, decided, faults = parser.parse_args(), Counter[str](), Counter[str](), 0
    for row in csv.DictReader((options.public / "index.tsv").read_text().splitlines(), delimiter="\t"):
        is_plain = row["pair"] not in ("", "self") and row["verdict"] == "accepted" and not row["alive2_args"]
        if not is_plain or row["expected"] == "unspecified" or not re.search(options.only, row["path"]):
            continue
        if TARGETS_INTRINSIC.search((options.public / row["path"]).read_text(errors="replace")):
            continue
        start = time.monotonic()
        verdict, has_loop = judge(options.public, row, options)
        is_scalar, is_right = row["scalar_only"] == "yes", row["expected"] == "refines"
        proofs = ["proved", "bounded"] if has_loop or not is_scalar else ["proved"]
        kind = f"{'scalar' if is_scalar else 'memory'}, {'right' if is_right else 'wrong'}"
        is_decided = verdict.outcome in (proofs if is_right else ["refuted"])
        disagrees = verdict.outcome in (["refuted"] if is_right else ["proved", "bounded"])
        counts[kind] += 1
        decided[kind] += is_decided
        faults += disagrees
        if not is_decided:
            heading = f"{'DISAGREES' if disagrees else 'undecided'} {row['path']} ({kind})"
            print(
                f"{heading} {time.monotonic() - start:.1f}s {' | '.join(str(verdict).splitlines())[:400]}",
                flush=True,
            )
    for kind, count in sorted(counts.items()):
        print(f"{kind}: {decided[kind]} of {count} ({decided[kind] / count:.0%})")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
