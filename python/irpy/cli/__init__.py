"""The `irpy` command.

Each subcommand is a module of this package. Its docstring's first line is its help, and it has
`configure(parser)`, which adds its options, and `run(args)`, which returns the exit status.
"""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence

import irpy
from irpy.cli._files import BadInput, report

__all__ = ["main"]

_COMMANDS = [
    "verify",
    "fmt",
    "opt",
    "run",
    "compile",
    "cfg",
    "check",
    "reduce",
    "fuzz",
]

# What a shell reports for a process that the signal ended.
_INTERRUPTED = 128 + signal.SIGINT
_PIPE_CLOSED = 128 + 13


def _argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="irpy", description="Read, check, optimise and run LLVM IR.")
    parser.add_argument("--version", action="version", version=f"irpy {irpy.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS:
        command = importlib.import_module(f"{__name__}.{name}")
        summary = (command.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(name, help=summary, description=command.__doc__)
        subparser.set_defaults(command=command, usage_error=subparser.error)
        command.configure(subparser)
    return parser


def _parse(argv: list[str]) -> argparse.Namespace:
    # argparse loses what follows `--` once an option has come between it and the file.
    end = argv.index("--") if "--" in argv and argv[0] == "run" else len(argv)
    args = _argument_parser().parse_args(argv[:end])
    args.arguments = argv[end + 1 :]
    return args


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, by default the process's own, and return its exit status."""
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        status: int = args.command.run(args)
        if sys.stdout is not None:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again on exit, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (BadInput, irpy.Error, OSError) as error:
        report(error)
        return 1
    return status
