"""Control-flow graphs as DOT and SVG."""

import os
from collections.abc import Iterator

from ._core import Block, Branch, Function, Invoke, Loop, LoopInfo, Switch
from ._errors import IRValueError, UnsupportedError
from ._extras import require
from ._files import Path, replace_file

_LONGEST_LINE = 100
_MOST_LINES_IN_A_BLOCK = 50
_LOOP_COLOR = '"#1971c2"'
_LOOP_FILLS = ('"#e7f5ff"', '"#c5e4fd"')
# Left out of the ranking, so that a header stands above its loop.
_BACK_EDGE = f"color={_LOOP_COLOR}, penwidth=2, constraint=false"
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


class Drawing:
    """A control-flow graph, from `Function.draw`. Jupyter shows it as a picture.

    Each loop is a shaded box, and its back edges are blue.
    """

    __module__ = "irpy"

    def __init__(self, dot: str) -> None:
        self._dot = dot

    @property
    def dot(self) -> str:
        """The graph in Graphviz's DOT language."""
        return self._dot

    @property
    def svg(self) -> str:
        """The graph laid out. It needs the `graphviz` extra, and Graphviz's program `dot`."""
        graphviz = require("graphviz", "SVG")
        try:
            return str(graphviz.pipe_string("dot", "svg", self._dot, encoding="utf-8", quiet=True))
        except graphviz.ExecutableNotFound:
            raise UnsupportedError(
                "SVG needs Graphviz's program `dot` on the PATH; install it, as with `apt install graphviz`"
            ) from None
        except graphviz.CalledProcessError as error:
            raise UnsupportedError(f"Graphviz could not lay the graph out: {error.stderr}") from None

    def save(self, path: Path) -> None:
        """Write it atomically: as SVG if the name ends in `.svg`, and otherwise as DOT."""
        replace_file(path, (self.svg if names_svg(path) else self.dot).encode())

    def _repr_svg_(self) -> str:
        return self.svg

    def __str__(self) -> str:
        return self._dot

    def __repr__(self) -> str:
        return f"<Drawing of {len(self._dot.splitlines())} lines of DOT>"


def names_svg(path: Path) -> bool:
    ending = os.path.splitext(os.fsdecode(path))[1].lower()
    if ending in (".png", ".pdf", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".ps", ".eps"):
        raise IRValueError(
            f"irpy writes DOT or SVG, not {ending}; Graphviz's `dot -T{ending[1:]}` converts DOT"
        )
    return ending == ".svg"


def draw(*functions: Function) -> Drawing:
    """One graph, with the functions side by side."""
    lines = [
        "digraph cfg {",
        'graph [fontname="Courier", fontsize=12, labeljust=l]',
        'node [shape=box, style=filled, fillcolor=white, fontname="Courier", fontsize=10]',
        'edge [fontname="Courier", fontsize=10]',
    ]
    for number, function in enumerate(functions):
        lines += _function(function, f"f{number}")
    return Drawing("\n".join([*lines, "}\n"]))


def _quoted(*lines: str) -> str:
    """Left-aligned lines. They are separate strings, as Graphviz limits the length of one."""
    cut = (line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 3]}..." for line in lines)
    return " + ".join(f'"{line.translate(_DOT_ESCAPES)}\\l"' for line in cut)


def _function(function: Function, prefix: str) -> Iterator[str]:
    heading = next(line for line in str(function).splitlines() if line.startswith(("define", "declare")))
    if function.is_declaration:
        raise IRValueError(f"draw: expected a function with a body, got {heading}")
    info = LoopInfo(function)
    nodes = {block: f"{prefix}b{number}" for number, block in enumerate(function.blocks)}
    members: dict[Loop | None, list[Block | Loop]] = {loop: [] for loop in (None, *info.loops)}
    for block in nodes:
        members[info.loop_of(block)].append(block)
    for loop in info.loops:
        members[loop.parent].append(loop)
    yield f"subgraph cluster_{prefix} {{ peripheries=0; label={_quoted(heading.removesuffix(' {'))}"
    # `None` closes a box.
    pending: list[Block | Loop | None] = [*reversed(members[None])]
    while pending:
        match pending.pop():
            case Block() as block:
                yield f"{nodes[block]} [label={_quoted(*_block_lines(block))}]"
            case Loop() as loop:
                fill = _LOOP_FILLS[1 - loop.depth % 2]
                look = f"peripheries=1; style=filled; color={_LOOP_COLOR}; fillcolor={fill}"
                yield f'subgraph cluster_{nodes[loop.header]} {{ {look}; label="loop, depth {loop.depth}"'
                pending += [None, *reversed(members[loop])]
            case None:
                yield "}"
    back_edges = {(latch, loop.header) for loop in info.loops for latch in loop.latches}
    for block, node in nodes.items():
        for target, label in _edges(block).items():
            options = [f"label={_quoted(' ' + label)}"] if label else []
            options += [_BACK_EDGE] if (block, target) in back_edges else []
            # Code that is being edited may branch to a block that is no longer there.
            if target in nodes:
                yield f"{node} -> {nodes[target]} [{', '.join(options)}]"
    yield "}"


def _block_lines(block: Block) -> list[str]:
    # An unnamed entry block has no label, and the others end in a comment that the arrows repeat.
    lines = [line for line in str(block).splitlines() if line.strip() and not line.startswith("    #dbg_")]
    if lines and not lines[0].startswith(" "):
        name_end = lines[0].index('"', 1) if lines[0].startswith('"') else 0
        lines[0] = lines[0][: lines[0].index(":", name_end) + 1]
    half = _MOST_LINES_IN_A_BLOCK // 2
    if len(lines) > 2 * half + 1:
        lines[half:-half] = [f"  ; {len(lines) - 2 * half} more lines"]
    return lines or [""]


def _edges(block: Block) -> dict[Block, str]:
    match terminator := block.terminator:
        case Branch(is_conditional=True):
            labels = ["true", "false"]
        case Invoke():
            labels = ["normal", "unwind"]
        case Switch():
            labels = ["default", *(str(value).partition(" ")[2] for value, _ in terminator.cases)]
        case _:
            labels = [""] * len(block.successors)
    by_target: dict[Block, list[str]] = {}
    for target, label in zip(block.successors, labels, strict=True):
        by_target.setdefault(target, []).append(label)
    return {target: ", ".join(filter(None, found)) for target, found in by_target.items()}
