"""Check that modules are valid LLVM IR.

Prints nothing for a valid module. Every file is checked, even after one has failed.
"""

import argparse

from irpy.cli._files import BadInput, read_module, report


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("files", nargs="+", metavar="FILE", help="LLVM text or bitcode; - is standard input")


def run(args: argparse.Namespace) -> int:
    """Verify each file."""
    status = 0
    for path in args.files:
        try:
            read_module(path)
        except (BadInput, OSError) as error:
            report(error)
            status = 1
    return status
