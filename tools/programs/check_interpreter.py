"""Run outside programs in the interpreter, and list those whose results differ.

A folder may hold csmith programs (`NAME.O0.ll` beside its output `NAME.out`; see
make_csmith.py), and files with Vellvm's `; ASSERT EQ: <value> = call ...` comments.
"""

import argparse
import contextlib
import io
import math
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import irpy

MISALIGNED = "a misaligned access; with every alignment at 1, the output is right"
ASSERTION = re.compile(r"^[;\s]*ASSERT EQ:?\s+(.*?)\s*=\s*(?:tail )?call\s+(.*?)\s*(@.*\))", re.MULTILINE)


def check_output(text: str, expected: str) -> str | None:
    """What is wrong with the output of `main`, if anything."""
    main = irpy.compile(irpy.parse(text), backend="interpreter")["main"]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            main(*([] if "@main()" in text else [1, None]))
        except irpy.UndefinedBehavior as error:
            # csmith takes the addresses of packed fields, which is undefined and which x86 forgives.
            relaxed = re.sub(r"(?m)^(  (?:%\S+ = load|store) .*), align \d+", r"\1, align 1", text)
            if "misaligned" not in str(error) or relaxed == text:
                raise
            return check_output(relaxed, expected) or MISALIGNED
    return None if output.getvalue() == expected else f"printed {output.getvalue()!r}, not {expected!r}"


def same(got: object, wanted: object) -> bool:
    """Equality, under which all NaNs are one and the two zeros differ."""
    if isinstance(got, tuple) and isinstance(wanted, tuple):
        return len(got) == len(wanted) and all(map(same, got, wanted))
    if isinstance(got, float) and isinstance(wanted, float):
        return got.hex() == wanted.hex() or (math.isnan(got) and math.isnan(wanted))
    return got == wanted


def as_exact_float(literal: re.Match[str]) -> str:
    """Vellvm rounds a decimal `float`, which LLVM refuses."""
    single = irpy.Context().float
    return str(
        single.const(float(literal[1]) if abs(float(literal[1])) < 3.4e38 else float(literal[1]) * math.inf)
    )


def check_assertion(text: str, value: str, ty: str, call: str) -> str | None:
    """What is wrong with the result of `call`, if anything."""
    value, call = (re.sub(r"\bfloat (-?\d+\.[\dE+-]*)", as_exact_float, part) for part in (value, call))
    # Vellvm calls `main` with an `i64` and a pointer, whatever it takes.
    if call.startswith("@main("):
        call = f"@main({', '.join(str(it.type.zero) for it in irpy.parse(text).function('main').args)})"
    module = irpy.parse(
        f"{text}\ndefine {ty} @assert.got() {{\n%r = call {ty} {call}\nret {ty} %r\n}}\n"
        f"define {ty} @assert.wanted() {{\nret {value}\n}}\n"
    )
    program = irpy.compile(module, backend="interpreter", fuel=10**9)
    with contextlib.redirect_stdout(io.StringIO()):
        got, wanted = program["assert.got"](), program["assert.wanted"]()
    return None if same(got, wanted) else f"gave {got!r}"


def verdicts(path: Path) -> Iterator[tuple[str, str]]:
    """A verdict and its detail for each check that the file holds."""
    output = path.with_name(path.name.split(".")[0] + ".out")
    text = path.read_text(errors="replace")
    assertions = ASSERTION.findall(text)
    try:
        if assertions:
            irpy.parse(text).verify()
    except (irpy.ParseError, irpy.VerificationError):
        yield from [("invalid file", "")] * len(assertions)
        return
    for assertion in assertions or [None] * output.exists():
        try:
            fault = check_assertion(text, *assertion) if assertion else check_output(text, output.read_text())
        except (irpy.Error, SystemExit) as error:
            fault = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        subject = f"{assertion[0]} = {assertion[2]}: " if assertion else ""
        yield (
            ("misaligned" if fault == MISALIGNED else "differs", subject + fault) if fault else ("holds", "")
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    counts = Counter[str]()
    for folder in parser.parse_args().folders:
        for path in sorted(folder.rglob("*.ll")):
            for verdict, detail in verdicts(path):
                counts[verdict] += 1
                if detail:
                    print(f"{path.relative_to(folder)}: {detail}", flush=True)
    print(dict(counts), f"in {time.process_time():.1f} s")
    return int(counts["differs"] > 0)


if __name__ == "__main__":
    sys.exit(main())
