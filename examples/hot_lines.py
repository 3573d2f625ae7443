"""Count how often each block of a C program runs, and print its hottest source lines.

clang -g -c -emit-llvm examples/collatz.c && python examples/hot_lines.py collatz.bc 10000
"""

import argparse
import contextlib
import linecache
import os
from collections import Counter

import irpy
from irpy import MDNode

COUNTS = "hot_lines.counts"


def add_counters(module: irpy.Module) -> list[irpy.Block]:
    """Makes each block count its runs in one array, and returns the blocks in that array's order."""
    i64, blocks = module.context.i64, [block for f in module.functions for block in f.blocks]
    ty = module.context.array_type(i64, len(blocks))
    counts = module.add_global(COUNTS, ty, initializer=ty.zero)
    for number, block in enumerate(blocks):
        b = irpy.Builder(next(i for i in block.instructions if i.opcode not in ("phi", "landingpad")))
        counter = b.gep(i64, counts, [number])
        b.store(b.add(b.load(i64, counter), 1), counter)
    # Each function now writes memory, whatever it or a call of it had promised.
    for f in module.functions:
        owners: list[irpy.Function | irpy.CallBase] = [] if f.is_declaration else [f, *f.calls]
        for owner in owners:
            owner.attributes = {a for a in owner.attributes if not a.startswith(("memory(", "speculatable"))}
    return blocks


def run(module: irpy.Module, argv: list[str]) -> tuple[int, ...]:
    """Calls `main`, with its parameters turned into constants, and returns the counts."""
    ctx, main = module.context, module.function("main")
    words = [os.fsencode(word) + b"\0" for word in argv]
    strings = [
        module.add_global("", ctx.array_type(ctx.i8, len(w)), initializer=w, linkage="private") for w in words
    ]
    ty = ctx.array_type(ctx.ptr, len(argv) + 1)
    table = module.add_global("", ty, initializer=[*strings, ctx.ptr.zero], linkage="private")
    for parameter, value in zip(main.args, [ctx.i32.const(len(argv)), table], strict=False):
        parameter.replace_all_uses_with(value)
    main.remove_parameters(main.args)
    program = irpy.compile(module)
    with contextlib.suppress(SystemExit):
        program["main"]()
    return tuple(program.globals[COUNTS])


def line_of(location: MDNode) -> tuple[str, int]:
    scope = location.fields["scope"]
    assert isinstance(scope, MDNode) and isinstance(file := scope.fields["file"], MDNode)
    path = os.path.join(str(file.fields["directory"] or ""), str(file.fields["filename"]))
    return path, int(str(location.fields["line"]))


def count_lines(blocks: list[irpy.Block], counts: tuple[int, ...]) -> Counter[tuple[str, int]]:
    """A line runs as often as its hottest block. Copies that were inlined in several places add up."""
    copies: Counter[tuple[tuple[str, int], object]] = Counter()
    for block, count in zip(blocks, counts, strict=True):
        for location in {inst.location for inst in block.instructions if inst.opcode != "phi"}:
            if location is not None and location.fields["line"]:
                copy = line_of(location), location.fields.get("inlinedAt")
                copies[copy] = max(copies[copy], count)
    lines: Counter[tuple[str, int]] = Counter()
    for (line, _), count in copies.items():
        lines[line] += count
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--top", type=int, default=5, help="how many lines to print")
    parser.add_argument("file", help="bitcode or text, from clang -g")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the program")
    args = parser.parse_args()
    module = irpy.load(args.file)
    if "llvm.dbg.cu" not in module.named_metadata:
        parser.error(f"{args.file} has no source lines; compile it with -g")
    blocks = add_counters(module)
    lines = count_lines(blocks, run(module, [args.file, *args.arguments]))
    for (path, line), count in sorted(lines.items(), key=lambda item: (-item[1], item[0]))[: args.top]:
        print(f"{count:12,}  {os.path.basename(path)}:{line:<4} {linecache.getline(path, line).strip()}")


if __name__ == "__main__":
    main()
