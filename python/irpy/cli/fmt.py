"""Print modules as LLVM prints them, with older syntax upgraded, or convert between text and bitcode.

Comments are not kept, so a file that has some is not rewritten in place. A module need not be valid, only
well formed.
"""

import argparse

from irpy.cli._files import add_module_output, read_module, write_module


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("files", nargs="+", metavar="FILE", help="LLVM text or bitcode; - is standard input")
    add_module_output(parser)


def run(args: argparse.Namespace) -> int:
    """Print each file's module."""
    if len(args.files) > 1 and (args.output != "-" or args.bitcode):
        args.usage_error(f"{'--bitcode' if args.bitcode else '-o'} takes a single input file")
    for path in args.files:
        write_module(args, read_module(path, verify=False), source=path)
    return 0
