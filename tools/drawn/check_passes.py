"""Check the optimiser: each pass alone, and each level.

In a folder from draw_functions.py, the interpreter's results must be kept or refined, with no new poison or
undefined behaviour. With `--engines`, each of those must give the same results after a save and a load;
LLVM's own aborts are counted apart. In any other folder, LLVM must verify what level 2 makes of each module
that it verified before.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, get_args

from draw_functions import HEADER, read_drawn

import irpy

Loader = Callable[[irpy.Module], irpy.Program]
interpret: Loader = partial(irpy.compile, backend="interpreter", fuel=10**7)


def refines(got: Any, wanted: Any) -> bool:
    if isinstance(wanted, tuple):
        return all(map(refines, got, wanted))
    if isinstance(wanted, float) and isinstance(got, float):
        return got.hex() == wanted.hex() or math.isnan(got) and math.isnan(wanted)
    return wanted is irpy.POISON or got is not irpy.POISON and got == wanted


def has_nan(value: Any) -> bool:
    return any(map(has_nan, value)) if isinstance(value, tuple) else value != value


def settled_calls(module: irpy.Module, calls: list[list[Any]]) -> Iterator[tuple[list[Any], Any]]:
    """Each call with its result and the variables after it, up to one that rests on an arbitrary choice."""
    program = interpret(module)
    for arguments in calls:
        try:
            run = program["f"].run(*arguments)
        except irpy.UndefinedBehavior:
            return
        seen = (run.result, *program.globals.values())
        if run.arbitrary - {"nan"} or run.arbitrary and not has_nan(seen):
            return
        # A NaN's bits may also have reached an integer.
        if run.arbitrary and not all(
            refines(interpret(module)["f"].run(*arguments, choices=seed).result, run.result)
            for seed in (1, 2, 3)
        ):
            return
        yield arguments, seen


def optimized(passes: Any, module: irpy.Module) -> irpy.Program:
    copy = module.clone()
    irpy.optimize(copy, passes=passes)
    return interpret(copy)


def saved_and_loaded(backend: irpy.Backend, level: int, module: irpy.Module) -> irpy.Program:
    with tempfile.TemporaryDirectory() as folder:
        irpy.compile(module, backend=backend, opt_level=level).save(Path(folder, "program"))
        return irpy.load_program(Path(folder, "program"))


def check_drawn(path: Path, loaders: dict[str, Loader], counts: Counter[str]) -> Iterator[str]:
    module, calls = read_drawn(path)
    expected = list(settled_calls(module, calls))
    counts["calls"] += len(expected)
    for name, load in loaders.items():
        try:
            program = load(module)
            for arguments, wanted in expected:
                got = (program["f"](*arguments), *program.globals.values())
                if not refines(got, wanted):
                    yield f"{name}: f{tuple(arguments)} gives {got}, not {wanted}"
                    break
        except irpy.Error as error:
            if str(error).startswith("LLVM failed"):
                counts["aborts of LLVM"] += 1
                print(f"{path} {name}: {str(error)[:400]}", flush=True)
                continue
            yield f"{name}: {type(error).__name__}: {error}"


def llvm_fault(module: irpy.Module) -> str | None:
    # In a process of its own, since LLVM aborts on some modules.
    answer = subprocess.run(["opt-22", "-disable-output"], input=str(module).encode(), capture_output=True)
    return answer.stderr.decode(errors="replace") or "opt-22 failed" if answer.returncode else None


def faults_of(path: Path, loaders: dict[str, Loader]) -> tuple[list[str], Counter[str]]:
    counts = Counter[str]()
    is_drawn = path.read_bytes().startswith(HEADER.encode())
    return list(check_drawn(path, loaders, counts) if is_drawn else check_validity(path, counts)), counts


def check_validity(path: Path, counts: Counter[str]) -> Iterator[str]:
    try:
        module = irpy.load(path)
        module.verify(debug_info=True)
    except irpy.Error:
        counts["invalid before"] += 1
        return
    before = module.clone()
    for function in module.functions:
        if "optnone" in function.attributes:
            function.attributes -= {"optnone", "noinline"}
    try:
        irpy.optimize(module)
        module.verify(debug_info=True)
    except irpy.Error as error:
        yield f"{type(error).__name__}: {error}"
    else:
        if (fault := llvm_fault(module)) and not llvm_fault(before):
            yield fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--engines", nargs="+", choices=get_args(irpy.Backend), default=[])
    parser.add_argument("--limit", type=int, help="files from each folder")
    options = parser.parse_args()
    loaders: dict[str, Loader] = {
        f"{backend} -O{level}": partial(saved_and_loaded, backend, level)
        for backend in options.engines
        for level in ((0,) if backend == "interpreter" else (0, 2))
    }
    if not loaders:
        loaders = {name: partial(optimized, [name]) for name in get_args(irpy.Pass)}
        loaders |= {f"-O{level}": partial(optimized, irpy.default_passes(level)) for level in (1, 2)}
    counts = Counter({"files": 0, "faults": 0})
    # A worker, so that a crash is one more fault.
    worker = ProcessPoolExecutor(1)
    for folder in options.folders:
        for path in sorted(folder.rglob("*.ll"))[: options.limit]:
            try:
                faults, more = worker.submit(faults_of, path, loaders).result()
            except BrokenExecutor:
                faults, more, worker = ["the process died"], Counter(), ProcessPoolExecutor(1)
            counts.update(more, files=1, faults=len(faults))
            for fault in faults:
                print(f"{path} {fault[:400]}", flush=True)
    print(dict(counts))
    return int(counts["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
