"""Compile a module to an object file that a C compiler links.

The code is position-independent and has no guards.
"""

import argparse
import sys

import irpy
from irpy._running import object_code
from irpy.cli._files import BadInput, add_input, add_output, read_module, write_output


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_input(parser)
    add_output(parser)
    parser.add_argument("-O", dest="opt_level", type=int, choices=[0, 1, 2], default=2, help="default: 2")
    parser.add_argument(
        "--triple", help="such as aarch64-unknown-linux-gnu; by default the module's, or else this machine's"
    )


def run(args: argparse.Namespace) -> int:
    """Write the object."""
    if args.output == "-" and sys.stdout is not None and sys.stdout.isatty():
        args.usage_error("an object file is not for a terminal: give -o FILE")
    try:
        code = object_code(read_module(args.file), args.triple, args.opt_level)
    except irpy.UnsupportedError as error:
        raise BadInput(f"{args.file}: error: {error}") from None
    write_output(args.output, code)
    return 0
