"""Compile a module to an object file that a C compiler links.

The code has no guards.
"""

import argparse
import sys
from typing import get_args

import irpy
from irpy._compiling import object_code
from irpy.cli._files import (
    BadInput,
    add_input,
    add_output,
    read_module,
    refuse_to_replace_input,
    write_output,
)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_input(parser)
    add_output(parser)
    parser.add_argument("-O", dest="opt_level", type=int, choices=[0, 1, 2], default=2, help="default: 2")
    parser.add_argument(
        "--triple", help="such as aarch64-unknown-linux-gnu; by default the module's, or else this machine's"
    )
    parser.add_argument(
        "--backend", choices=["cranelift", "llvm"], default="cranelift", help="default: cranelift"
    )
    parser.add_argument("--cpu", help="for llvm: such as x86-64-v3, or native")
    parser.add_argument("--features", help="for llvm: such as +avx2,-fma")
    parser.add_argument(
        "--print-after",
        action="append",
        default=[],
        choices=get_args(irpy.Stage),
        metavar="STAGE",
        help="print the IR after this stage, on standard error; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    """Write the object."""
    refuse_to_replace_input(args)
    if args.output == "-" and sys.stdout is not None and sys.stdout.isatty():
        args.usage_error("an object file is not for a terminal: give -o FILE")
    try:
        target = args.triple, args.cpu, args.features
        code = object_code(read_module(args.file), args.backend, *target, args.opt_level, args.print_after)
    except (irpy.UnsupportedError, irpy.IRValueError) as error:
        raise BadInput(f"{args.file}: error: {error}") from None
    write_output(args.output, code)
    return 0
