"""Run the functions of draw_functions.py in the interpreter and in LLVM's JIT, and list the differences.

LLVM verifies each module, and runs it unoptimised and after `opt -O2`. Results and external variables
are compared lane by lane, unless the run rested on an arbitrary choice. Needs LLVM 22's tools.
"""

import argparse
import math
import re
import struct
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from draw_functions import read_drawn

import irpy

BATCH = 50
Lane = int | float


@dataclass
class Case:
    """A module whose `@N.main` writes its lanes to standard output, and the interpreter's lanes."""

    name: str
    text: str
    widths: list[int]
    lanes: list[Lane]


def flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for item in value:
            yield from flatten(item)
    else:
        yield value


def widened_lanes(b: irpy.Builder, value: irpy.Value) -> Iterator[irpy.Value]:
    """Each lane as a `double`, or as an integer of whole words."""
    ty, ctx = value.type, b.context
    if isinstance(ty, irpy.IntegerType):
        wide = ctx.int_type(-(-ty.width // 64) * 64)
        yield value if ty == wide else (b.zext if ty.width == 1 else b.sext)(value, wide)
    elif isinstance(ty, irpy.VectorType):
        for index in range(ty.length):
            yield from widened_lanes(b, b.extractelement(value, index))
    elif isinstance(ty, irpy.ArrayType | irpy.StructType):
        for index in range(ty.length if isinstance(ty, irpy.ArrayType) else len(ty.elements)):
            yield from widened_lanes(b, b.extractvalue(value, index))
    else:
        yield value if ty == ctx.double else b.fpext(value, ctx.double)


def add_main(m: irpy.Module, variables: list[irpy.GlobalVariable], calls: list[list[Any]]) -> list[int]:
    """Add a `@main` that makes the calls, with arguments that LLVM can't see. Returns the lanes' sizes."""
    ctx, f = m.context, m.function("f")
    row = ctx.struct_type([argument.type for argument in f.args])
    table = m.add_global("table", ctx.array_type(row, len(calls)), initializer=calls)
    count = m.add_global("count", ctx.i64, initializer=len(calls))
    write = m.declare("write", ctx.function_type(ctx.i64, [ctx.i32, ctx.ptr, ctx.i64]))
    b = irpy.Builder(m.add_function("main", ctx.function_type(ctx.void, [])).add_block("entry"))
    with b.for_range(0, b.load(ctx.i64, count)) as call:
        arguments = [b.load(a.type, b.gep(row, table, [call, i])) for i, a in enumerate(f.args)]
        values = [b.call(f, arguments), *(b.load(g.value_type, g) for g in variables)]
        lanes = [lane for value in values for lane in widened_lanes(b, value)]
        widths = [lane.type.primitive_size_in_bits // 8 for lane in lanes]
        out, offset = b.alloca(ctx.array_type(ctx.i8, sum(widths)), in_entry=True), 0
        for lane, width in zip(lanes, widths, strict=True):
            b.store(lane, b.gep(ctx.i8, out, [offset]), align=1)
            offset += width
        b.call(write, [1, out, offset])
    b.ret()
    return widths * len(calls)


def interpret(path: Path, counts: Counter[str]) -> Case:
    module, calls = read_drawn(path)
    program = irpy.compile(module, backend="interpreter", fuel=10**7)
    variables = [g for g in module.globals if g.linkage == "external"]
    lanes: list[Lane] = []
    settled: list[list[Any]] = []
    for arguments in calls:
        run = program["f"].run(*arguments)
        seen = list(flatten((run.result, *(program.globals[g.name] for g in variables))))
        if any(lane is irpy.POISON for lane in seen):
            raise irpy.UndefinedBehavior("poison escaped")
        # What a call leaves in the variables matters to the later ones.
        if run.arbitrary - {"nan"} or run.arbitrary and not any(lane != lane for lane in seen):
            counts["calls left out as arbitrary"] += len(calls) - len(settled)
            break
        lanes += seen
        settled.append(arguments)
    counts["calls compared"] += len(settled)
    widths = add_main(module, variables, settled)
    text = re.sub(
        r'c"[^"]*"|(@)(?!llvm\.|write\b)', lambda m: m[0] + f"n{path.stem}." * bool(m[1]), str(module)
    )
    return Case(path.stem, text, widths, lanes)


def joined(cases: list[Case]) -> str:
    """One module that runs all the cases. `@f` stays a function of its own."""
    lines = [line for case in cases for line in case.text.splitlines()]
    shared = dict.fromkeys(re.sub(r" #\d+$", "", x) for x in lines if x.startswith(("target", "declare")))
    own = [x for x in lines if not x.startswith(("target", "declare", "source_", "attributes"))]
    body = re.sub(r"(?m)^(define .*\.(?:f|main)\(.*\)) \{$", r"\1 noinline {", "\n".join(own))
    calls = [f"call void @n{case.name}.main()" for case in cases]
    return "\n".join([*shared, body, "define i32 @main() {", *calls, "ret i32 0", "}"])


def output_of(text: str, level: str, options: argparse.Namespace) -> bytes:
    def run(*command: str, given: bytes) -> bytes:
        return subprocess.run(command, input=given, capture_output=True, check=True, timeout=600).stdout

    code = run(f"opt{options.suffix}", level, given=text.encode())
    return run(f"lli{options.suffix}", level, f"--extra-archive={options.builtins}", given=code)


def same(data: bytes, lane: Lane) -> bool:
    if isinstance(lane, float):
        return struct.pack("d", lane) == data or math.isnan(lane) and math.isnan(*struct.unpack("d", data))
    return lane == int.from_bytes(data, sys.byteorder, signed=True)


def faults(cases: list[Case], level: str, options: argparse.Namespace) -> Iterator[str]:
    try:
        output = output_of(joined(cases), level, options)
    except subprocess.CalledProcessError as error:
        if len(cases) == 1:
            yield f"{cases[0].name} {level}: {error.cmd[0]} failed: {error.stderr[:200]!r}"
        else:
            yield from faults(cases[: len(cases) // 2], level, options)
            yield from faults(cases[len(cases) // 2 :], level, options)
        return
    offset = 0
    for case in cases:
        wrong = []
        for index, (width, lane) in enumerate(zip(case.widths, case.lanes, strict=True)):
            data, offset = output[offset : offset + width], offset + width
            if not same(data, lane):
                wrong.append(f"lane {index} is {lane!r}, but LLVM gives 0x{data[::-1].hex()}")
        if wrong:
            yield f"{case.name} {level}: {wrong[0]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="drawn files, or folders of them")
    parser.add_argument("--suffix", default="-22", help="of the names of LLVM's tools")
    options = parser.parse_args()
    ask = [f"clang{options.suffix}", "--rtlib=compiler-rt", "--print-libgcc-file-name"]
    options.builtins = subprocess.check_output(ask, text=True).strip()
    paths = [file for path in options.paths for file in (sorted(path.glob("*.ll")) or [path])]
    counts = Counter({"functions": len(paths), "faults": 0})
    for start in range(0, len(paths), BATCH):
        cases, found = [], []
        for path in paths[start : start + BATCH]:
            try:
                cases.append(interpret(path, counts))
            except irpy.Error as error:
                found.append(f"{path.stem}: {error}")
        for fault in [*found, *faults(cases, "-O0", options), *faults(cases, "-O2", options)]:
            counts["faults"] += 1
            print(fault, flush=True)
    print(dict(counts))
    return int(counts["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
