#!/usr/bin/env python3
"""Edit every module of a corpus in a transaction, and check the text after the edits and after the revert.

Each instruction is swapped for its clone, which must not change the text; then every other instruction is
erased; then the revert must give back the original, byte for byte. Files that irpy rejects are counted apart.
"""

import argparse
import collections
import difflib
import re
import subprocess
import sys
from pathlib import Path

import irpy


class Miss(Exception):
    """A file that fails a check."""


def sort_predecessors(text: str) -> str:
    return re.sub(r"(?<=; preds = ).*", lambda found: ", ".join(sorted(found[0].split(", "))), text)


def expect_same(stage: str, expected: str, actual: str) -> None:
    if expected != actual:
        lines = list(difflib.unified_diff(expected.split("\n"), actual.split("\n"), n=0, lineterm=""))
        raise Miss("\n".join([f"{stage}: the text differs", *(line[:200] for line in lines[2:8])]))


def instructions(module: irpy.Module) -> list[irpy.Instruction]:
    return [inst for function in module.functions for inst in function.instructions]


def check_edits(module: irpy.Module) -> None:
    original = str(module)
    with module.context.transaction() as transaction:
        for inst in instructions(module):
            copy, name = inst.clone(), inst.name
            copy.insert_before(inst)
            inst.replace_all_uses_with(copy)
            inst.erase()
            copy.name = name
        expect_same("after the swaps", sort_predecessors(original), sort_predecessors(str(module)))
        for inst in instructions(module)[::2]:
            if inst.uses:
                inst.replace_all_uses_with(inst.type.zero if inst.type.is_token else inst.type.poison)
            inst.erase()
        module.context._check_invariants()
        transaction.revert()
    module.context._check_invariants()
    expect_same("after the revert", original, str(module))


def effects(inst: irpy.Instruction) -> str:
    facts = (
        inst.may_read_memory,
        inst.may_write_memory,
        inst.has_side_effects,
        inst.is_safe_to_speculate,
        inst.is_commutative,
    )
    return "".join(letter if fact else "-" for letter, fact in zip("rwesc", facts, strict=True))


def check_effects(module: irpy.Module, ask_llvm: Path, tally: collections.Counter[str]) -> None:
    """irpy may be more cautious than LLVM, but never less."""
    text = str(module).encode(errors="surrogateescape")
    answers = subprocess.run([ask_llvm, "effects"], input=text, capture_output=True, check=True).stdout
    for inst, theirs in zip(instructions(module), answers.decode().split(), strict=True):
        ours = effects(inst)
        tally["instructions with LLVM's effects" if ours == theirs else "with more cautious effects"] += 1
        if set(theirs[:3]) - set(ours[:3]) - {"-"} or set(ours[3:]) - set(theirs[3:]) - {"-"}:
            raise Miss(f"effects: LLVM {theirs}, irpy {ours}: {inst}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="DIR")
    parser.add_argument(
        "--ask-llvm", type=Path, metavar="PROGRAM", help="a build of ask_llvm.cpp: compare effects"
    )
    args = parser.parse_args()
    tally: collections.Counter[str] = collections.Counter()
    for path in sorted(path for folder in args.folders for path in folder.rglob("*.ll")):
        try:
            module = irpy.parse(path.read_bytes())
            module.verify()
        except (irpy.ParseError, irpy.VerificationError):
            tally["files rejected"] += 1
            continue
        try:
            check_edits(module)
            if args.ask_llvm:
                check_effects(module, args.ask_llvm, tally)
            tally["files passed"] += 1
        except (Miss, irpy.Error, subprocess.CalledProcessError) as problem:
            print(f"{path}: {problem}", flush=True)
            tally["files failed"] += 1
    print(", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    return 0 if tally["files passed"] and not tally["files failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
