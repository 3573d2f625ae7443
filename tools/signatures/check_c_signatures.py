"""Checks `abi="c"` and `c_entry` on drawn signatures, against the code of gcc and clang at -O2.

irpy calls each compiler's code and is called by it: on both native engines, through `.pointer`, and from
both generators' object files. AArch64 has object files only, under qemu-user. Where the compilers disagree,
clang decides.
"""

import argparse
import ctypes
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal

from c_signatures import Drawer, Signature, Source, Struct, Vector, ir_type, is_narrow

import irpy

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
GENERATORS: tuple[Literal["cranelift", "llvm"], ...] = ("cranelift", "llvm")
BATCH = 250

Outcomes = list[list[int]]


class Way(IntEnum):
    TO_CLANG = 0
    FROM_CLANG = 1
    TO_GCC = 2
    FROM_GCC = 3
    GCC_TO_CLANG = 4
    CLANG_TO_GCC = 5
    CLANG_TO_CLANG = 6


def run(*command: object, source: str | None = None) -> str:
    done = subprocess.run(list(map(str, command)), input=source, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed with {done.returncode}: {done.stderr[:2000]}")
    return done.stdout


def new_module(triple: str) -> irpy.Module:
    return irpy.parse(f'target triple = "{triple}"')


class Builder:
    """The module for a batch. With `is_plain` it lowers nothing, and so follows LLVM's own rule."""

    def __init__(self, triple: str, signatures: list[Signature], is_plain: bool = False) -> None:
        self.module = m = new_module(triple)
        self.is_plain, ctx = is_plain, m.context
        self.areas = {name: m.add_global(name, ctx.i8) for name in ("sent", "got", "widened")}
        ours: list[irpy.Value] = []
        for index, signature in enumerate(signatures):
            entry = ctx.ptr.const(None) if signature.fixed_count else self.callee(index, signature)
            ours += [
                self.caller("clang", index, signature),
                entry,
                self.caller("gcc", index, signature),
                entry,
            ]
            ours += [ctx.ptr.const(None)] * (len(Way) - 4)
        table = m.add_global("ours", ctx.array_type(ctx.ptr, len(ours)), initializer=ours, linkage="internal")
        try_call = m.declare("try_call", ctx.function_type(ctx.i32, [ctx.i32, ctx.i32, ctx.ptr]))
        function = m.add_function("try_ours", ctx.function_type(ctx.i32, [ctx.i32, ctx.i32]))
        b, (number, way) = irpy.Builder(function.add_block()), function.args
        chosen = b.load(ctx.ptr, b.gep(ctx.ptr, table, [b.add(b.mul(number, len(Way)), way)]))
        b.ret(b.call(try_call, [number, way, chosen]))

    def cell(self, b: irpy.Builder, area: str, offset: int) -> irpy.Value:
        return b.gep(self.module.context.i8, self.areas[area], [offset])

    def load(self, b: irpy.Builder, signature: Signature, at: int) -> irpy.Value:
        ty = ir_type(self.module.context, signature.values()[at])
        return b.load(ty, self.cell(b, "sent", at * Source.STRIDE))

    def keep(self, b: irpy.Builder, signature: Signature, at: int, value: irpy.Value) -> None:
        b.store(value, self.cell(b, "got", at * Source.STRIDE))
        ty: Any = signature.values()[at]
        if is_narrow(ty):
            widen = b.sext if ty.kind == "s" else b.zext
            b.store(widen(value, self.module.context.i64), self.cell(b, "widened", at * 8))

    def caller(self, compiler: str, index: int, signature: Signature) -> irpy.Function:
        m, ctx, count = self.module, self.module.context, len(signature.parameters)
        options: Any = {} if self.is_plain else {"abi": "c", "unsigned": signature.unsigned()}
        callee = m.declare(f"{compiler}_callee{index}", signature.function_type(ctx), **options)
        function = m.add_function(
            f"to_{compiler}{index}", ctx.function_type(ctx.void, [ctx.ptr]), linkage="internal"
        )
        b = irpy.Builder(function.add_block())
        result = b.call(callee, [self.load(b, signature, at) for at in range(count)])
        if signature.result is not None:
            self.keep(b, signature, count, result)
        b.ret()
        return function

    def callee(self, index: int, signature: Signature) -> irpy.Function:
        ty = signature.function_type(self.module.context)
        function = self.module.add_function(f"callee{index}", ty, linkage="internal")
        b = irpy.Builder(function.add_block())
        for at, argument in enumerate(function.args):
            self.keep(b, signature, at, argument)
        b.ret(None if signature.result is None else self.load(b, signature, len(signature.parameters)))
        return function if self.is_plain else function.c_entry(f"entry{index}", unsigned=signature.unsigned())


class Batch:
    """Signatures, with the compilers' code for them."""

    def __init__(self, triple: str, signatures: list[Signature], folder: Path) -> None:
        self.triple, self.signatures, self.folder, self.source = (
            triple,
            signatures,
            folder,
            Source(signatures),
        )
        self.gcc = "gcc" if triple == X86 else "aarch64-linux-gnu-gcc"
        clang = ["clang-22", f"--target={triple.replace('-unknown', '')}"]
        self.objects = [folder / f"{name}.o" for name in ("gcc", "clang", "driver")]
        sources = self.source.functions("gcc"), self.source.functions("clang"), self.source.tables()
        compilers = [self.gcc, "-O2"], [*clang, "-O2"], [*clang, "-I", Path(__file__).parent]
        for compiler, source, path in zip(compilers, sources, self.objects, strict=True):
            run(*compiler, "-w", "-fPIC", "-fno-strict-aliasing", "-c", "-xc", "-", "-o", path, source=source)

    def from_object(self, module: irpy.Module, backend: Any, *options: str) -> Outcomes:
        """The outcome of each signature in each `Way`."""
        ours, executable = self.folder / "ours.o", self.folder / "main"
        irpy.emit_object(module, ours, backend=backend)
        run(self.gcc, "-static", *self.objects, ours, "-o", executable)
        emulator = ["qemu-aarch64"] * (self.triple == ARM)
        numbers = list(map(int, run(*emulator, executable, len(self.signatures), *options).split()))
        return [numbers[start : start + len(Way)] for start in range(0, len(numbers), len(Way))]

    def outcomes(self, module: irpy.Module, generators: tuple[Any, ...]) -> Iterator[tuple[str, Outcomes]]:
        """Each way of running the module, with its outcomes."""
        count, library = len(self.signatures), self.folder / "library.so"
        if self.triple == X86:
            run(self.gcc, "-shared", *self.objects, "-o", library)
        for backend in generators:
            yield f"{backend} object", self.from_object(module, backend)
            if self.triple == X86:
                program = irpy.compile(module, backend=backend, libraries=[library])
                outcomes = [[program["try_ours"](index, way) for way in Way] for index in range(count)]
                yield f"{backend} engine", outcomes
                yield (
                    f"{backend} pointer",
                    self.through_pointers(program, ctypes.CDLL(str(library)), outcomes),
                )

    def through_pointers(self, program: irpy.Program, library: ctypes.CDLL, others: Outcomes) -> Outcomes:
        outcomes = [list(row) for row in others]
        for index, row in enumerate(outcomes):
            if f"entry{index}" in program:
                pointer = program[f"entry{index}"].pointer
                for way in (Way.FROM_CLANG, Way.FROM_GCC):
                    row[way] = library.try_call(index, way, pointer)
        return outcomes

    def describe(self, index: int) -> str:
        signature, ctx = self.signatures[index], irpy.Context()
        extra = signature.parameters[signature.fixed_count :] if signature.fixed_count else ()
        return " ".join(map(str, [signature.function_type(ctx), *(ir_type(ctx, ty) for ty in extra)]))


def check_calls(batch: Batch, generators: tuple[Any, ...], counts: Counter[str]) -> None:
    # Printing and parsing shows that the module is plain IR.
    module = irpy.parse(str(Builder(batch.triple, batch.signatures).module))
    notes: dict[int, str] = {}
    for place, outcomes in batch.outcomes(module, generators):
        for index, row in enumerate(outcomes):
            ways = [Way.TO_CLANG, Way.FROM_CLANG, Way.TO_GCC, Way.FROM_GCC]
            if row[Way.CLANG_TO_CLANG]:
                ways, notes[index] = [], "clang disagrees with itself"
            elif row[Way.GCC_TO_CLANG] or row[Way.CLANG_TO_GCC]:
                ways = ways[:2]
                notes.setdefault(index, "agree with clang, where gcc differs")
            if wrong := [f"{way.name.lower()}={row[way]}" for way in ways if row[way]]:
                print(f"{place}: {' '.join(wrong)}: {batch.describe(index)}")
                notes[index] = "wrong"
    counts.update(notes.get(index, "agree with both") for index in range(len(batch.signatures)))


def is_refused(triple: str, signature: Signature, folder: Path) -> bool:
    module = Builder(triple, [signature], is_plain=True).module
    try:
        irpy.emit_object(module, folder / "refused.o", opt_level=0)
    except irpy.UnsupportedError as error:
        if 'abi="c"' not in str(error):
            raise
        return True
    return False


def check_refusals(batch: Batch, generators: tuple[Any, ...], counts: Counter[str]) -> None:
    """A signature that is not lowered must be refused if, and only if, it would go wrong."""
    text = str(Builder(batch.triple, batch.signatures, is_plain=True).module)
    module = irpy.parse(text + '!llvm.ident = !{!0}\n!0 = !{!"a compiler"}')
    places = [batch.from_object(module, backend, "apart") for backend in generators]
    for index, signature in enumerate(batch.signatures):
        fails = any(outcomes[index][way] for outcomes in places for way in (Way.TO_CLANG, Way.FROM_CLANG))
        # A value can reach its place by chance, so a needless refusal is shown but is no fault.
        verdicts = [["accepted", "wrong"], ["refused, though it ran right", "refused"]]
        verdict = verdicts[is_refused(batch.triple, signature, batch.folder)][fails]
        counts[verdict] += 1
        if verdict not in ("accepted", "refused"):
            print(f"{verdict}: {batch.describe(index)}")


def check_types(triple: str, signatures: list[Signature], counts: Counter[str]) -> None:
    """The lowered declarations must be clang's, or a module would not link with one from clang."""
    source, ours = Source(signatures), new_module(triple)
    lines = [f"{source.prototype(it, f'f{at}')}; void *p{at} = f{at};" for at, it in enumerate(signatures)]
    command = "clang-22", f"--target={triple}", "-w", "-ffreestanding", "-S", "-emit-llvm", "-xc", "-", "-o-"
    theirs = irpy.parse(run(*command, source=source.header() + "\n".join(lines)))

    def words(function: irpy.Function) -> list[str]:
        text = next(line for line in str(function).splitlines() if line.startswith("declare"))
        text = re.sub(r"(byval|sret)\([^)]*\)", r"\1", re.sub(r"!irpy\.c !\d+| #\d+|@\w+", "", text))
        text = re.sub(r"sret align (32|64)", "sret align 16", text)
        # Only the name and the nesting of a struct in registers are free.
        if re.match(r"declare +(dso_local )?(%|<?{)", text) and not triple.startswith("x86"):
            text = "declare struct " + text[text.index("(") :]
        hints = {"noundef", "dso_local", "dead_on_unwind", "dead_on_return", "writable"}
        return [word for word in re.findall(r"\w+|\S", text) if word not in hints]

    for index, signature in enumerate(signatures):
        ours.declare(
            f"f{index}", signature.function_type(ours.context), abi="c", unsigned=signature.unsigned()
        )
        functions = [module.function(f"f{index}") for module in (ours, theirs)]
        result = signature.result
        if triple.startswith("x86") and isinstance(result, Vector) and result.lanes * result.lane.size > 16:
            counts["return a long vector, which irpy cuts up"] += 1
        elif words(functions[0]) == words(functions[1]):
            counts["have clang's type"] += 1
        else:
            counts["wrong"] += 1
            print(
                signature.function_type(ours.context), *(" ".join(words(it)) for it in functions), sep="\n  "
            )


def draw(drawer: Drawer, count: int, for_refusals: bool) -> list[Signature]:
    def has_only_structs_to_lower(signature: Signature) -> bool:
        values = signature.values()
        is_odd = [
            is_narrow(ty) or (isinstance(ty, Vector) and ty.lanes * ty.lane.size != 16) for ty in values
        ]
        return not signature.fixed_count and not any(is_odd) and any(isinstance(ty, Struct) for ty in values)

    signatures: list[Signature] = []
    while len(signatures) < count:
        signature = drawer.signature()
        if not for_refusals or has_only_structs_to_lower(signature):
            signatures.append(signature)
    return signatures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--triple", default=X86, help=f"{X86} or {ARM}; any known one with --types")
    parser.add_argument("--backend", choices=GENERATORS, help="only this generator")
    parser.add_argument("--without", nargs="*", default=[], help="IR scalars to leave out, such as x86_fp80")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--types", action="store_true", help="compare the lowered types with clang's instead")
    mode.add_argument(
        "--refusals", action="store_true", help="check which plain signatures are refused instead"
    )
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    for start in range(0, options.count, BATCH):
        drawer = Drawer(f"{options.seed} {start}", options.triple, frozenset(options.without))
        signatures = draw(drawer, min(BATCH, options.count - start), options.refusals)
        if options.types:
            check_types(options.triple, signatures, counts)
            continue
        with tempfile.TemporaryDirectory() as folder:
            check = check_refusals if options.refusals else check_calls
            generators = (options.backend,) if options.backend else GENERATORS
            check(Batch(options.triple, signatures, Path(folder)), generators, counts)
        sys.stdout.flush()
    print(*(f"{count} {what}" for what, count in counts.most_common()), sep="\n")
    return int(counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
