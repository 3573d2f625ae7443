"""Check the optimiser on drawn loops over arrays.

What level 2 makes of each must refine it. On the interpreter, before and after, on Cranelift with and without
guards, and on the LLVM tier, each call must give the same result and leave the same bytes.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from random import Random
from typing import Any

import irpy
from irpy import testing
from irpy.strategies._array_loops import PLAN_SIZE, STATEMENT_SIZE, array_loop

LENGTHS = (0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65, 127)
DISTANCES = (0, 0, 1, 2, 3, 4, 8, 12, 16, 24, 32, 60, 64)


def arguments_for(f: irpy.Function, random: Random) -> list[Any]:
    # Without this bit of each byte, no float is infinite or a NaN, wherever it starts.
    mask = random.choice((0xBF, 0xBF, 0xBF, 0xFF, 0x03))
    arguments: list[Any] = []
    for parameter in f.args:
        if parameter.type.is_pointer:
            size = next(int(it[16:-1]) for it in parameter.attributes if it.startswith("dereferenceable"))
            arguments.append(random.randbytes(size).translate(bytes(byte & mask for byte in range(256))))
        elif parameter.name == "length":
            arguments.append(random.choice((*LENGTHS, *random.sample(range(128), 12))))
        elif parameter.name == "x":
            arguments.append(
                random.choice((0.5, -3.0)) if parameter.type.is_floating_point else random.randint(-9, 9)
            )
        else:
            arguments.append(
                random.random() < 0.3 if parameter.name.endswith("overlaps") else random.choice(DISTANCES)
            )
    return arguments


def outcome(call: Callable[..., Any], arguments: list[Any]) -> tuple[Any, bytearray]:
    memory = bytearray(arguments[0])
    return call(memory, *arguments[1:]), memory


def faults(
    module: irpy.Module, options: argparse.Namespace, random: Random, counts: Counter[str]
) -> Iterator[str]:
    optimized = module.clone()
    irpy.optimize(optimized)
    optimized.verify()
    counts["vectorised"] += any(it.type.is_vector for f in optimized.functions for it in f.instructions)
    # The search seldom draws a long loop, so the optimised module also runs beside the engines.
    verdict = testing.check_refinement(
        module.function("f"), optimized.function("f"), options.seconds, tries=100
    )
    counts[verdict.outcome] += 1
    if verdict.counterexample:
        yield str(verdict)
    programs = {
        "the optimised module": irpy.compile(optimized, backend="interpreter"),
        "cranelift": irpy.compile(module),
        "cranelift, unchecked": irpy.compile(module, checked=False),
        **({} if options.no_llvm else {"llvm": irpy.compile(module, backend="llvm")}),
    }
    oracle = irpy.compile(module, backend="interpreter")["f"]
    for _ in range(options.calls):
        arguments = arguments_for(module.function("f"), random)
        (run, memory), *others = (outcome(partial(oracle.run, choices=n), arguments) for n in range(3))
        is_exact = "fast_math" not in run.arbitrary
        if any(left != memory or is_exact and repr(it.result) != repr(run.result) for it, left in others):
            counts["calls that rest on a NaN's bits"] += 1
            continue
        counts["calls"] += 1
        for name, program in programs.items():
            try:
                result, left = outcome(program["f"], arguments)
            except irpy.Trap as trap:
                yield f"{name} traps on {arguments[1:]}: {trap}"
                return
            # Three runs may give a NaN the same bits by chance, so others are tried before a fault is called.
            seeds = range(3, 64) if "nan" in run.arbitrary else ()
            allowed = chain(
                [(run, memory)], (outcome(partial(oracle.run, choices=n), arguments) for n in seeds)
            )
            if not any(
                left == kept and (not is_exact or repr(result) == repr(it.result)) for it, kept in allowed
            ):
                at = next((n for n, byte in enumerate(left) if byte != memory[n]), None)
                yield f"{name} on {arguments[1:]}: {result} for {run.result}; the first other byte is {at}"
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the number of the first loop")
    parser.add_argument("--calls", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=0.1, help="for each check of refinement")
    parser.add_argument("--no-llvm", action="store_true", help="leave out the LLVM tier")
    options = parser.parse_args()
    counts: Counter[str] = Counter(faults=0)
    for number in range(options.first, options.first + options.count):
        random = Random(number)
        statements = [random.randbytes(STATEMENT_SIZE) for _ in range(random.choice((1, 1, 1, 2, 2, 3)))]
        module = array_loop(random.randbytes(PLAN_SIZE), statements, None)
        for fault in faults(module, options, random, counts):
            counts["faults"] += 1
            print(f"loop {number}: {fault}\n{module.function('kernel')}", flush=True)
    print(f"{options.count} loops; " + ", ".join(f"{name}: {count}" for name, count in counts.items()))
    sys.exit(bool(counts["faults"]))


if __name__ == "__main__":
    main()
