"""Shrink a module while a shell command still succeeds on it.

The command gets the path of each candidate as its last argument, and exits with 0 if it is interesting.
Ctrl-C writes the best so far.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import irpy
from irpy.cli._files import (
    BadInput,
    add_input,
    add_module_output,
    read_module,
    refuse_to_replace_input,
    write_module,
)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_input(parser)
    add_module_output(parser)
    parser.add_argument(
        "--test", required=True, metavar="COMMAND", help="exits with 0 on an interesting file"
    )
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one test (default: 60)")


def run(args: argparse.Namespace) -> int:
    """Print the smallest module found."""
    from irpy.testing import reduce
    from irpy.testing._judging import run_command

    refuse_to_replace_input(args)
    if not 0 < args.timeout <= 10**6:
        args.usage_error("--timeout must be more than 0, and at most 1000000")
    module = read_module(args.file)

    def show(best: irpy.Module) -> None:
        count = sum(len(function.instructions) for function in best.functions)
        line = f"functions: {len(best.functions)}, variables: {len(best.globals)}, instructions: {count}"
        print(f"\r{line}\x1b[K" if sys.stderr.isatty() else f"{line}\n", end="", file=sys.stderr)

    # A folder that is not there must not come to light only at the end.
    if args.output != "-":
        Path(args.output).parent.stat()
    with tempfile.TemporaryDirectory() as folder:
        path, complaint = Path(folder, "candidate.ll"), ""

        def is_interesting(candidate: irpy.Module) -> bool:
            nonlocal complaint
            path.write_text(str(candidate), encoding="utf-8", errors="surrogateescape")
            try:
                done = run_command(["sh", "-c", f'{args.test} "$1"', "sh", str(path)], b"", args.timeout)
            except subprocess.TimeoutExpired:
                complaint = f"it did not end in {args.timeout:g} seconds"
                return False
            complaint = f"it exits with {done.returncode}\n{done.stderr[-2000:].decode(errors='replace')}"
            return not done.returncode

        try:
            smallest = reduce(module, is_interesting, progress=show)
        except irpy.IRValueError:
            raise BadInput(
                f"{args.file}: error: the test must exit with 0 on this file, but {complaint}".strip()
            ) from None
    if sys.stderr.isatty():
        print(file=sys.stderr)
    write_module(args, smallest, source=args.file)
    return 0
