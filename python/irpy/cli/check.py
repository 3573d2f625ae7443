"""Check that functions refine others: prove it, or show a counterexample.

With one file, @tgt is checked against @src. With two, each function of the first that other modules can
call is checked against its namesake in the second. The exit status is 1 if any is refuted.
"""

import argparse
import sys
from collections import Counter
from typing import get_args

import irpy
from irpy.cli._files import BadInput, read_module, write_output

_DISCARDABLE = ("internal", "private", "linkonce", "linkonce_odr", "available_externally")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("source", metavar="FILE", help="LLVM text or bitcode; - is standard input")
    parser.add_argument("target", nargs="?", metavar="TARGET", help="the same module after a pass")
    parser.add_argument(
        "-f", "--function", action="append", metavar="NAME", help="check only this; may be repeated"
    )
    parser.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="for each function; 10 by default"
    )
    parser.add_argument(
        "--solver", choices=["bitwuzla", "z3"], help="by default, the first that is installed"
    )


def run(args: argparse.Namespace) -> int:
    """Print a line for each function, and a count of each outcome."""
    from irpy.testing import Verdict, check_refinement
    from irpy.testing._refinement import Outcome

    if not 0 < args.timeout <= 10**6:
        args.usage_error("--timeout must be more than 0 and at most 1,000,000")
    if args.function and not args.target:
        args.usage_error("--function needs two files")
    pairs = _namesakes(args.source, args.target, args.function) if args.target else _named_pair(args.source)
    counts = Counter[str]()
    for number, (source, target) in enumerate(pairs, 1):
        name = f"@{source.name}" if source.name.isprintable() else f"@{source.name!a}"
        _show_progress(f"[{number}/{len(pairs)}] {name}")
        if target is None or target.is_declaration:
            verdict = Verdict("unknown", None, "the target does not define it")
        elif str(source.function_type) != str(target.function_type):
            verdict = Verdict("unknown", None, f"the target has another type, {target.function_type}")
        else:
            verdict = check_refinement(source, target, args.timeout, solver=args.solver)
        _show_progress("")
        counts[verdict.outcome] += 1
        write_output("-", f"{name}: {verdict}".replace("\n", "\n    ") + "\n")
    write_output("-", ", ".join(f"{counts[outcome]} {outcome}" for outcome in get_args(Outcome)) + "\n")
    return int(counts["refuted"] > 0)


def _show_progress(text: str) -> None:
    """On a terminal it takes one line, again and again. In a log, each function has its own."""
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"\r\x1b[K{text[:70]}", end="", file=sys.stderr, flush=True)
    elif text:
        print(text, file=sys.stderr, flush=True)


def _definitions(module: irpy.Module) -> dict[str, irpy.Function]:
    return {it.name: it for it in module.functions if it.name and not it.is_declaration}


def _named_pair(path: str) -> list[tuple[irpy.Function, irpy.Function | None]]:
    functions = _definitions(read_module(path))
    if not {"src", "tgt"} <= functions.keys():
        raise BadInput(f"{path}: error: expected definitions of @src and @tgt, or a second file")
    return [(functions["src"], functions["tgt"])]


def _namesakes(
    source: str, target: str, names: list[str] | None
) -> list[tuple[irpy.Function, irpy.Function | None]]:
    before, after = _definitions(read_module(source)), _definitions(read_module(target))
    if absent := [name for name in names or () if name not in before]:
        raise BadInput(f"{source}: error: it does not define @{absent[0]}")
    # A pass may change an internal function along with its callers, and drop a copy that nothing uses.
    names = names or [
        name
        for name, it in before.items()
        if it.linkage not in ("internal", "private") and (name in after or it.linkage not in _DISCARDABLE)
    ]
    if not names:
        raise BadInput(f"{source}: error: it exports no function; name one with --function")
    # As when the command before it in a pipe has failed.
    if not after:
        raise BadInput(f"{target}: error: it defines no function")
    return [(before[name], after.get(name)) for name in names]
