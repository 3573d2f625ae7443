"""Compare the checked memory of both native engines with the interpreter, on drawn functions.

`draw FOLDER` stores functions whose pointers travel by every route: half with one bad access, half with none.
`run FOLDER` calls each. An engine must trap just where the interpreter finds a bad access, with the matching
kind, and must leave the buffers and the variables as the interpreter does. A crash is reported like any other
difference. `show FOLDER NAME` prints one function, with its arguments and each engine's outcome.
"""

import argparse
import itertools
import json
import mmap
import os
import re
import signal
import struct
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import irpy
from irpy.strategies._options import checked_options
from irpy.strategies._programs import random_module
from irpy.testing._engines import ENGINES, _argument

BATCH = 50
CALLS = 2
SECONDS_PER_STEP = 120
PLANTED_KINDS = ("bounds", "null", "freed", "read_only", "free")


class Case(NamedTuple):
    name: str
    text: str
    calls: list[list[Any]]


class Outcome(NamedTuple):
    """Of one call. Each of `result` and `memory` is `None` if it rests on an arbitrary choice."""

    trap: str | None
    result: str | None
    memory: str | None


def draw_case(name: str, is_bad: bool, max_size: int) -> Case:
    """The name is the seed. A buffer is stored as its digits in hexadecimal."""
    random = Random(name)
    options = checked_options(max_size=max_size, pointer_routes=True, plant_bad_access=is_bad)
    module = random_module(options, random)

    def argument(parameter: irpy.Argument) -> Any:
        size = re.search(r"dereferenceable\((\d+)\)", " ".join(parameter.attributes))
        return random.randbytes(int(size[1])).hex() if size else _argument(parameter.type, random)

    return Case(name, str(module), [list(map(argument, module.function("f").args)) for _ in range(CALLS)])


def joined(cases: Sequence[Case]) -> tuple[irpy.Module, list[list[str]]]:
    """One module in which each `@f` has its case's name, and the names of each case's exported variables."""
    whole, variables = irpy.Module("cases"), []
    for case in cases:
        module = irpy.parse(case.text, context=whole.context)
        for value in (*module.globals, *module.functions):
            if not value.is_declaration:
                value.name = case.name if value.name == "f" else f"{case.name}.{value.name}"
        variables.append([it.name for it in module.globals if it.linkage == "external"])
        whole.link(module)
    return whole, variables


def outcomes(
    program: irpy.Program, module: irpy.Module, case: Case, variables: list[str]
) -> Iterator[Outcome]:
    f, parameters = program[case.name], module.function(case.name).args
    for call in case.calls:
        arguments = [
            (bytes if "readonly" in parameter.attributes else bytearray).fromhex(it)
            if isinstance(it, str)
            else it
            for it, parameter in zip(call, parameters, strict=True)
        ]
        trap, result, is_arbitrary = None, None, False
        try:
            if program.backend == "interpreter":
                result, is_arbitrary, _ = f.run(*arguments)
            else:
                result = f(*arguments)
        except irpy.Trap as error:
            trap = error.kind
        memory = [it.hex() for it in arguments if isinstance(it, bytes | bytearray)]
        memory += [repr(program.globals[name]) for name in variables]
        if is_arbitrary:
            # What follows may rest on it too.
            yield Outcome(trap, None, None)
            return
        yield Outcome(trap, repr(result), " ".join(memory))


def difference(wanted: Sequence[Outcome], found: Sequence[Outcome]) -> str | None:
    for number, (want, got) in enumerate(zip(wanted, found, strict=False), 1):
        for field, right, given in zip(Outcome._fields, want, got, strict=True):
            if right != given and (right is not None or field == "trap"):
                return f"call {number}, {field}: expected {right}, got {given}"
    return None


def compare(
    cases: Sequence[Case], engines: Sequence[str], counts: Counter[str], progress: Any = lambda *_: None
) -> Iterator[str]:
    """The differences. `progress` gets the engine's number and the case's, which is -1 while compiling."""
    module, variables = joined(cases)
    oracle = irpy.compile(module, backend="interpreter", fuel=10**7)
    wanted = [list(outcomes(oracle, module, *it)) for it in zip(cases, variables, strict=True)]
    for case, calls in zip(cases, wanted, strict=True):
        trap = next((it.trap for it in calls if it.trap), None)
        counts[f"{case.name.partition('_')[0]}: {trap or 'no trap'}"] += 1
        if any("POISON" in (it.result or "") for it in calls):
            yield f"{case.name}: the interpreter returns poison"
        if trap and (trap not in PLANTED_KINDS or case.name.startswith("good")):
            yield f"{case.name}: the interpreter finds what was not planted: {trap}"
    for engine_number, engine in enumerate(engines):
        backend, level = ENGINES[engine]
        progress(engine_number, -1)
        program = irpy.compile(module, backend=backend, opt_level=level)
        for number, case in enumerate(cases):
            progress(engine_number, number)
            if found := difference(wanted[number], list(outcomes(program, module, case, variables[number]))):
                yield f"{case.name} on {engine}: {found[:300]}"


def read_cases(folder: Path) -> Iterator[Case]:
    with (folder / "cases.jsonl").open() as file:
        yield from (Case(*json.loads(line)) for line in file)


def draw(options: argparse.Namespace) -> int:
    options.folder.mkdir(parents=True, exist_ok=True)
    with (options.folder / "cases.jsonl").open("w") as file:
        for number, kind in itertools.product(range(options.count), ("bad", "good")):
            case = draw_case(f"{kind}_{options.seed}_{number}", kind == "bad", options.max_size)
            print(json.dumps(case), file=file)
    return 0


def run(options: argparse.Namespace) -> int:
    """A child does the work. If it dies, the case to blame is left out, and another child goes on."""
    chosen = (case for case in read_cases(options.folder) if options.only in case.name)
    cases = list(itertools.islice(chosen, options.start, options.start + options.count))
    batches = [cases[first : first + BATCH] for first in range(0, len(cases), BATCH)]
    place, counts, seen = mmap.mmap(-1, 12), Counter[str](), set()
    first = 0
    while first < len(batches):
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            _work(batches, first, options.engines, place, writer)
        os.close(writer)
        with open(reader) as lines:
            for found in map(json.loads, lines):
                if isinstance(found, dict):
                    counts.update(found)
                elif found not in seen:
                    seen.add(found)
                    print(found, flush=True)
        if not (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])):
            break
        first, engine, number = struct.unpack("3i", place)
        batch = batches[first]
        if number < 0 and len(batch) > 1:
            batches[first : first + 1] = [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
            continue
        how = signal.Signals(-status).name if status < 0 else "an exception"
        seen.add(found := f"{batch.pop(max(number, 0)).name} on {options.engines[engine]}: ended by {how}")
        print(found, flush=True)
    print(*(f"{count:7} {what}" for what, count in sorted(counts.items())), sep="\n")
    print(f"{len(seen)} differences in {len(cases)} functions on {', '.join(options.engines)}")
    return bool(seen)


def _work(batches: list[list[Case]], first: int, engines: list[str], place: mmap.mmap, writer: int) -> None:
    def progress(engine: int, number: int) -> None:
        signal.alarm(SECONDS_PER_STEP)
        place[:] = struct.pack("3i", index, engine, number)

    try:
        with open(writer, "w", buffering=1) as out:
            for index in range(first, len(batches)):  # noqa: B007
                progress(0, -1)
                counts = Counter[str]()
                for found in compare(batches[index], engines, counts, progress):
                    print(json.dumps(found), file=out)
                print(json.dumps(counts), file=out)
    except BaseException as error:
        print(f"{type(error).__name__}: {error}"[:300], file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


def show(options: argparse.Namespace) -> int:
    case = next(case for case in read_cases(options.folder) if case.name == options.name)
    print(f"{case.text}\n; calls: {case.calls}", flush=True)
    module, [variables] = joined([case])
    for name in ("interpreter", *options.engines):
        backend, level = ENGINES.get(name, ("interpreter", 0))
        program = irpy.compile(module, backend=backend, opt_level=level)
        for outcome in outcomes(program, module, case, variables):
            print(f"; {name}: {outcome}", flush=True)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    drawing, running, showing = (commands.add_parser(it.__name__) for it in (draw, run, show))
    for command, action in ((drawing, draw), (running, run), (showing, show)):
        command.add_argument("folder", type=Path)
        command.set_defaults(action=action)
    drawing.add_argument("--count", type=int, default=20_000, help="of each half")
    drawing.add_argument("--seed", type=int, default=0)
    drawing.add_argument("--max-size", type=int, default=16)
    running.add_argument("--start", type=int, default=0)
    running.add_argument("--count", type=int, default=10**9)
    running.add_argument("--only", default="", help="a part of the names, such as bad or good")
    showing.add_argument("name")
    for command in (running, showing):
        command.add_argument("--engines", nargs="*", choices=ENGINES, default=["cranelift-O2", "llvm-O2"])
    options = parser.parse_args()
    return int(options.action(options))


if __name__ == "__main__":
    sys.exit(main())
