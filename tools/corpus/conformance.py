#!/usr/bin/env python3
"""Compare irpy's parser, printer, verifier and bitcode with LLVM 22's, and fail below a threshold.

The checks:
  generated   canonical text of the generated set parses, verifies and prints back byte for byte
  canonical   the same, for the public files that LLVM accepts
  original    those files load and verify as they are, and LLVM reads irpy's printing as the same module
  parser      public files that LLVM's parser rejects are rejected
  verifier    public files that LLVM's verifier rejects are rejected
  reading     `llvm-as`'s bitcode of the generated and the accepted files prints as `llvm-dis` prints it
  writing     `llvm-dis` prints irpy's bitcode of those modules as it prints LLVM's own
"""

import argparse
import contextlib
import csv
import itertools
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from llvm_answers import LLVM, without_module_id

import irpy

PREDECESSORS = re.compile(rb" +; preds = .*$", re.MULTILINE)
LAYOUT = re.compile(rb"^target datalayout = .*\n", re.MULTILINE)
# A ThinLTO summary is about the module and no part of it. `opt` drops it too.
SUMMARY = re.compile(rb"\n(\^\d+ = .*\n)+\Z")
# Files for one run of `llvm-dis`.
BATCH = 32


class Miss(Exception):
    """irpy and LLVM disagree on a file; the message starts with the kind of disagreement."""


class NoCanonicalText(Exception):
    """`llvm-as` accepts the file but `opt` or `llvm-dis` does not, so there is nothing to compare with."""


def first_line(message: object) -> str:
    return str(message).partition("\n")[0][:200]


def reprint(text: bytes) -> bytes:
    """irpy's printing of `text`, once it has parsed and verified."""
    try:
        module = irpy.parse(text)
        module.verify()
    except irpy.Error as error:
        raise Miss(f"{type(error).__name__}: {first_line(error)}") from None
    return str(module).encode(errors="surrogateescape")


def expect_same(expected: bytes, actual: bytes) -> None:
    lines = (without_module_id(text).split(b"\n") for text in (expected, actual))
    for wanted, given in itertools.zip_longest(*lines, fillvalue=b"<end>"):
        if wanted != given:
            start = max(0, len(os.path.commonprefix([wanted, given])) - 80)
            raise Miss(
                f"text differs\n      LLVM: {wanted[start : start + 160]!r}"
                f"\n      irpy: {given[start : start + 160]!r}"
            )


def canonical_text(llvm: LLVM, text: bytes) -> bytes:
    answer = llvm.canonical(text)
    if not answer.accepted:
        raise NoCanonicalText
    return answer.text


def check_canonical(llvm: LLVM, text: bytes) -> None:
    canonical = canonical_text(llvm, text)
    expect_same(canonical, reprint(canonical))


def check_original(llvm: LLVM, text: bytes) -> None:
    canonical = canonical_text(llvm, text)
    layout = LAYOUT.search(canonical)
    if layout and not re.search(rb"target\s+datalayout", text):
        # `opt` infers a layout from the triple, and default alignments follow from it.
        reprint(text)
        text = layout[0] + text.removeprefix(b"\xef\xbb\xbf")
    reread = llvm.canonical(without_module_id(reprint(text)))
    if not reread.accepted:
        raise Miss(f"LLVM rejects irpy's text: {first_line(reread.text.decode(errors='replace'))}")
    # The order of predecessors is that of a use list, which is no part of the module.
    expect_same(PREDECESSORS.sub(b"", canonical), PREDECESSORS.sub(b"", reread.text))


def check_rejected(llvm: LLVM, text: bytes) -> None:
    try:
        irpy.parse(text).verify()
    except (irpy.ParseError, irpy.VerificationError):
        return
    except irpy.Error as error:
        raise Miss(f"{type(error).__name__}: {first_line(error)}") from None
    complaint = llvm.canonical(text).text.decode(errors="replace")
    raise Miss(f"accepted, but LLVM says: {first_line(complaint)}")


def llvm_bitcode(llvm: LLVM, text: bytes) -> bytes:
    answer = llvm.assembled(text)
    if not answer.accepted:
        raise NoCanonicalText
    return answer.text


def llvm_reading(llvm: LLVM, text: bytes) -> bytes:
    """What `llvm-dis` prints for `llvm-as`'s bitcode."""
    answer = llvm.disassembled(llvm_bitcode(llvm, text))
    if not answer.accepted:
        raise NoCanonicalText
    return SUMMARY.sub(b"", answer.text)


def check_reading(llvm: LLVM, text: bytes) -> None:
    expect_same(llvm_reading(llvm, text), reprint(llvm_bitcode(llvm, text)))


def irpy_bitcode(llvm: LLVM, text: bytes) -> bytes:
    """The module comes from text, so that a mistake of the reader's cannot hide one of the writer's."""
    try:
        return irpy.parse(llvm_reading(llvm, text)).bitcode()
    except irpy.Error as error:
        raise Miss(f"{type(error).__name__}: {first_line(error)}") from None


def check_writing(llvm: LLVM, text: bytes) -> None:
    reread = llvm.disassembled(irpy_bitcode(llvm, text))
    if not reread.accepted:
        raise Miss(f"LLVM rejects irpy's bitcode: {first_line(reread.text.decode(errors='replace'))}")
    # The bitcode keeps the order of predecessors that the text leads to, not the one that it shows.
    expect_same(PREDECESSORS.sub(b"", llvm_reading(llvm, text)), PREDECESSORS.sub(b"", reread.text))


@dataclass(frozen=True)
class Check:
    run: Callable[[LLVM, bytes], None]
    files: tuple[str, ...]
    """`generated`, or LLVM's verdicts on the public files that the check takes."""
    percent_needed: float
    bitcode: Callable[[LLVM, bytes], bytes] | None = None
    """What it will have `llvm-dis` read."""


CHECKS = {
    "generated": Check(check_canonical, ("generated",), 100),
    "canonical": Check(check_canonical, ("accepted",), 99),
    "original": Check(check_original, ("accepted",), 95),
    "parser": Check(check_rejected, ("parser",), 85),
    "verifier": Check(check_rejected, ("verifier",), 85),
    "reading": Check(check_reading, ("generated", "accepted"), 99.5, llvm_bitcode),
    "writing": Check(check_writing, ("generated", "accepted"), 99.5, irpy_bitcode),
}


def public_files(llvm: LLVM, folder: Path) -> dict[str, list[Path]]:
    """The files by LLVM's verdict, taken from the folder's `index.tsv` if it has one."""
    files: dict[str, list[Path]] = {"accepted": [], "parser": [], "verifier": []}
    if (folder / "index.tsv").exists():
        with (folder / "index.tsv").open(newline="") as index:
            for row in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE):
                files[row["verdict"]].append(folder / row["path"])
    else:
        for path in sorted(folder.rglob("*.ll")):
            files[llvm.verdict(path.read_bytes())].append(path)
    return files


def run_check(name: str, llvm: LLVM, paths: list[Path], jobs: int) -> bool:
    """Print the check's misses and score; return whether it reaches its threshold."""
    check = CHECKS[name]

    def outcome(path: Path) -> Exception | None:
        try:
            check.run(llvm, path.read_bytes())
        except (Miss, NoCanonicalText) as problem:
            return problem
        return None

    def prepare(batch: list[Path]) -> None:
        modules = []
        for path in batch:
            with contextlib.suppress(Miss, NoCanonicalText):
                modules += [check.bitcode(llvm, path.read_bytes())] if check.bitcode else []
        llvm.prepare_disassembled(modules)

    passed = compared = 0
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(prepare, (paths[start : start + BATCH] for start in range(0, len(paths), BATCH))))
        for path, problem in zip(paths, pool.map(outcome, paths), strict=True):
            if isinstance(problem, NoCanonicalText) and "accepted" in check.files:
                print(f"  {path}: left out, since one of LLVM's tools rejects it")
                continue
            compared += 1
            if problem is None:
                passed += 1
            else:
                print(f"  {path}: {str(problem) or 'opt-22 rejects it'}")
    reached = 100 * passed >= check.percent_needed * compared
    score = f"{passed}/{compared} ({100 * passed / max(compared, 1):.2f}%)"
    print(f"{name}: {score}, needs {check.percent_needed}%: {'ok' if reached else 'FAILED'}")
    return reached


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--public", type=Path, metavar="DIR", help="a folder of public .ll files")
    parser.add_argument("--generated", type=Path, metavar="DIR", help="output of make_corpus.py")
    parser.add_argument("--cache", type=Path, default=Path("build/llvm-answers"), metavar="DIR")
    parser.add_argument("--check", choices=CHECKS, action="append", help="run only these checks")
    parser.add_argument("--match", default="", metavar="REGEX", help="only paths that match")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, metavar="N")
    args = parser.parse_args()

    llvm = LLVM(args.cache)
    files: dict[str, list[Path]] = {}
    if args.generated:
        files["generated"] = sorted(args.generated.rglob("*.ll"))
        if not files["generated"]:
            parser.error(f"{args.generated} holds no .ll files; run tools/corpus/make_corpus.py")
    if args.public and args.public.is_dir():
        files |= public_files(llvm, args.public)
    elif args.public:
        print(f"The public set is absent ({args.public}), so its checks did not run.")
    results = [
        run_check(name, llvm, paths, args.jobs)
        for name in args.check or CHECKS
        if (
            paths := [
                p for kind in CHECKS[name].files for p in files.get(kind, []) if re.search(args.match, str(p))
            ]
        )
    ]
    if not results:
        parser.error("no file to check: give --public or --generated")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
