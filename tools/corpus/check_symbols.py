#!/usr/bin/env python3
"""Compare the symbols of Cranelift's object files with those that llc-22 writes for the same modules.

Each symbol of ours must have llc's binding, visibility, kind and section, and a variable its size too. Each
that llc's object offers to others must be in ours. Only the optimisers may differ: over which local symbols
remain, and which library functions are called. Needs Debian's llvm-22; make_corpus.py makes modules.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import irpy


class Symbol(NamedTuple):
    is_defined: bool
    is_local: bool
    facts: tuple[object, ...]


def run(*command: str | Path, stdin: str | None = None) -> str:
    return subprocess.run(command, input=stdin, check=True, text=True, stdout=subprocess.PIPE).stdout


def elf_symbols(path: Path) -> dict[str, Symbol]:
    text = run("llvm-readobj-22", "--elf-output-style=JSON", "-S", "-s", "-g", path)
    # It lists the groups under one key, over and over.
    (file,) = json.loads(text, object_pairs_hook=lambda it: it if it and it[0][0] == "Group" else dict(it))
    sections = {entry["Section"]["Index"]: entry["Section"] for entry in file["Sections"]}
    groups = {
        member["Index"]: (group["Signature"], group["Type"]["Value"])
        for _, group in file.get("Groups", [])
        for member in group["GroupSections"]
    }
    symbols = {}
    for symbol in (entry["Symbol"] for entry in file["Symbols"]):
        kind, binding, place = symbol["Type"]["Name"], symbol["Binding"]["Name"], symbol["Section"]
        if kind in ("Section", "File") or not symbol["Name"]["Name"]:
            continue
        facts: tuple[object, ...] = (binding, symbol["Other"]["Value"], kind, place["Name"])
        if section := sections.get(place["Value"] or None):
            facts += (section["Type"]["Name"], section["Flags"]["Value"], section["EntrySize"])
            facts += (groups.get(place["Value"]),)
        if kind != "Function":
            facts += (symbol["Size"], symbol["Value"] if place["Name"] == "Common" else None)
        symbols[symbol["Name"]["Name"]] = Symbol(place["Value"] != 0, binding == "Local", facts)
    return symbols


def mach_o_symbols(path: Path) -> dict[str, Symbol]:
    symbols = {}
    for line in run("llvm-nm-22", "-m", path).splitlines():
        found = re.fullmatch(r"(.{16}) (.*external(?: automatically hidden)?(?: \[[\w ]+\])*) (.*)", line)
        assert found, line
        value, words, name = found.groups()
        facts = (words, value) if "(common)" in words else (words,)
        symbols[name] = Symbol("(undefined)" not in words, "non-external" in words, facts)
    return symbols


def compare(text: str, triple: str, opt_level: int, folder: Path) -> tuple[int, list[str]]:
    """How many symbols both objects have, and how they differ. It leaves ours.o and llc.o in the folder."""
    module, ours, theirs = irpy.parse(text), folder / "ours.o", folder / "llc.o"
    irpy.emit_object(module, ours, triple=triple, opt_level=opt_level)
    run("llc-22", f"-mtriple={triple}", "-relocation-model=pic", "-filetype=obj", "-o", theirs, stdin=text)
    read = mach_o_symbols if "apple" in triple else elf_symbols
    found, expected = read(ours), read(theirs)
    shared = found.keys() & expected.keys()
    faults = [
        f"{name}: {found[name].facts}, not {expected[name].facts}"
        for name in shared
        if found[name] != expected[name]
    ]
    for name in found.keys() - shared:
        # An assembler keeps the label of private data only where a relocation needs it.
        if found[name].is_defined and not (found[name].is_local and name.startswith((".L", "l_", "ltmp"))):
            faults.append(f"{name}: llc has no such symbol")
    needed = {it.name for it in (*module.functions, *module.globals) if not it.linkage.startswith("linkonce")}
    for name in expected.keys() - shared:
        if expected[name].is_defined and not expected[name].is_local:
            if opt_level == 0 or name in needed or name.removeprefix("_") in needed:
                faults.append(f"{name}: is missing")
    return len(shared), sorted(faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--triple", default="x86_64-pc-linux-gnu", help="the modules' own by default")
    parser.add_argument("-O", dest="opt_level", type=int, choices=[0, 1, 2], default=2)
    args = parser.parse_args()
    paths, symbols, failures = sorted(args.folder.glob("*.ll")), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths:
            try:
                count, faults = compare(path.read_text(), args.triple, args.opt_level, Path(scratch))
            except irpy.UnsupportedError as refusal:
                count, faults = 0, [f"refused: {refusal}"]
            symbols, failures = symbols + count, failures + bool(faults)
            for fault in faults:
                print(f"{path.name}: {fault}")
    print(f"{len(paths) - failures} of {len(paths)} modules agree; {symbols:,} symbols compared")
    return 1 if failures or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
