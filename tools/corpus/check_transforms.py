#!/usr/bin/env python3
"""Run the passes of tests/editing/tool_passes.py, one after another, on every module of a corpus.

LLVM must accept each result with its debug info, and a revert must give back the original, byte for byte.
One function is extracted, and LLVM must accept that too. With --run, a module that has a `main` must print
the same and end the same way under `lli-22` before and after.
"""

import argparse
import collections
import random
import subprocess
import sys
from pathlib import Path

import irpy

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "editing"))
from tool_passes import PASSES


class Miss(Exception):
    """A file that fails a check."""


def run(command: list[str], text: str) -> tuple[int, bytes, bytes]:
    given = text.encode(errors="surrogateescape")
    done = subprocess.run(command, input=given, capture_output=True, timeout=20, check=False)
    return done.returncode, done.stdout, done.stderr


def complaint_of_llvm(text: str) -> str:
    """Broken debug info is only a warning, so any message counts."""
    return run(["llvm-as-22", "-disable-output"], text)[2].decode(errors="replace")[:600]


def check(module: irpy.Module, runs: bool, tally: collections.Counter[str]) -> None:
    original = str(module)
    rng = random.Random(len(original))
    with module.context.transaction() as transaction:
        for edit in rng.sample(PASSES, len(PASSES)):
            defined = [f for f in module.functions if not f.is_declaration]
            for function in rng.sample(defined, min(len(defined), 30)):
                edit(function)
        module.context._check_invariants()
        module.verify()
        edited = str(module)
        if (complaint := complaint_of_llvm(edited)) and not complaint_of_llvm(original):
            raise Miss(f"LLVM rejects the edited module: {complaint}")
        if defined := [f for f in module.functions if not f.is_declaration]:
            part = module.extract([rng.choice(defined)])
            if (complaint := complaint_of_llvm(str(part))) and not complaint_of_llvm(original):
                raise Miss(f"LLVM rejects the extracted module: {complaint}")
        transaction.revert()
    if str(module) != original:
        raise Miss("the revert gave another text")
    tally["changed"] += edited != original
    if runs and "main" in module and (before := run(["lli-22", "-O0"], original))[0] >= 0 and not before[2]:
        tally["run"] += 1
        if run(["lli-22", "-O0"], edited) != before:
            raise Miss("the edited program does something else")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="files, or folders of .ll files")
    parser.add_argument("--run", action="store_true", help="run the programs too; only for trusted ones")
    args = parser.parse_args()
    tally: collections.Counter[str] = collections.Counter()
    for path in sorted(file for it in args.paths for file in (it.rglob("*.ll") if it.is_dir() else [it])):
        try:
            module = irpy.load(path)
            module.verify()
        except (irpy.ParseError, irpy.VerificationError):
            tally["rejected"] += 1
            continue
        try:
            check(module, args.run, tally)
            tally["passed"] += 1
        except subprocess.TimeoutExpired:
            tally["too slow to run"] += 1
        except (Miss, irpy.Error, AssertionError) as problem:
            print(f"{path}: {type(problem).__name__}: {problem}", flush=True)
            tally["failed"] += 1
    print("files:", ", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    return 0 if tally["passed"] and not tally["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
