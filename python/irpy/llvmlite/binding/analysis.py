"""Pictures of control flow."""

from typing import Any

from irpy._extras import require

from .. import ir
from .module import parse_assembly


def get_function_cfg(func: Any, show_inst: bool = True) -> str:
    """The function's blocks and edges, in Graphviz's language."""
    if isinstance(func, ir.Function):
        func = parse_assembly(str(func.module)).get_function(func.name)
    function = func._optimized()
    numbers = {block: number for number, block in enumerate(function.blocks)}
    title = _escaped(f"CFG for '{function.name}' function")
    lines = [f'digraph "{title}" {{', f'\tlabel="{title}";']
    for block, number in numbers.items():
        body = [f"  {it}" for it in block.instructions] if show_inst else []
        label = "".join(f"{_escaped(it)}\\l" for it in [f"{block.name or f'<{number}>'}:", *body])
        lines.append(f'\tNode{number} [shape=box,label="{label}"];')
        lines += [f"\tNode{number} -> Node{numbers[it]};" for it in block.successors]
    return "\n".join([*lines, "}\n"])


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\l")


def view_dot_graph(graph: str, filename: str | None = None, view: bool = False) -> Any:
    source = require("graphviz", "view_dot_graph").Source(graph)
    return source.render(filename, view=view) if view or filename else source
