"""Draw the control-flow graphs of a module's functions, with loops marked.

SVG needs the graphviz extra, and Graphviz's program `dot`.
"""

import argparse
import sys

from irpy._pictures import draw, names_svg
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
    parser.add_argument(
        "-f", "--function", action="append", metavar="NAME", help="draw only this one; may be repeated"
    )
    parser.add_argument(
        "--format", choices=("dot", "svg"), help="default: svg if the output's name ends in .svg, else dot"
    )


def run(args: argparse.Namespace) -> int:
    """Print the graph."""
    refuse_to_replace_input(args)
    module = read_module(args.file)
    defined = [function for function in module.functions if not function.is_declaration]
    names = [function.name for function in defined]
    if missing := set(args.function or ()) - set(names):
        some = ", ".join(map(repr, names[:10])) + ", ..." * (len(names) > 10)
        raise BadInput(f"{args.file}: error: it defines no function {min(missing)!r}, only: {some}")
    if not defined:
        print(f"{args.file}: warning: it defines no function, so the graph is empty", file=sys.stderr)
    drawing = draw(*(it for it in defined if args.function is None or it.name in args.function))
    is_svg = names_svg(args.output) if args.format is None else args.format == "svg"
    write_output(args.output, drawing.svg if is_svg else drawing.dot)
    return 0
