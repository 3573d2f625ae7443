"""Optimise a module, at a level or with a list of passes."""

import argparse
from typing import get_args

import irpy
from irpy.cli._files import add_input, add_module_output, read_module, write_module


def _pass_names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")] if text else []
    known = get_args(irpy.Pass)
    for name in names:
        if name not in known:
            raise argparse.ArgumentTypeError(f"unknown pass {name!r}; expected one of {', '.join(known)}")
    return names


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_input(parser)
    add_module_output(parser)
    pipeline = parser.add_mutually_exclusive_group()
    pipeline.add_argument("-O", dest="opt_level", type=int, choices=range(3), help="the level (default: 2)")
    pipeline.add_argument(
        "--passes", type=_pass_names, metavar="A,B", help=f"any of {', '.join(get_args(irpy.Pass))}"
    )
    parser.add_argument("--verify-each", action="store_true", help="verify after each pass")
    parser.add_argument("--print-each", action="store_true", help="print after each pass, on standard error")
    parser.add_argument("--time-each", action="store_true", help="time each pass, on standard error")


def run(args: argparse.Namespace) -> int:
    """Print the optimised module."""
    module = read_module(args.file)
    irpy.optimize(
        module,
        opt_level=args.opt_level,
        passes=args.passes,
        verify_each=args.verify_each,
        print_each=args.print_each,
        time_each=args.time_each,
    )
    write_module(args, module, source=args.file)
    return 0
