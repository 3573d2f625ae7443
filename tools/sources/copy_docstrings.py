"""Copy the docstrings of the built native module into `_core.pyi`, for editors and the API reference."""

import ast
import inspect
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from irpy import _core

STUB = Path(__file__).resolve().parents[2] / "python" / "irpy" / "_core.pyi"
WIDTH = 110


def public_definitions(body: list[ast.stmt], owner: object) -> Iterator[tuple[ast.stmt, str | None, object]]:
    """Each definition, the docstring that it has in the stub, and the object that it describes."""
    for node, following in zip(body, [*body[1:], None], strict=True):
        match node:
            case ast.FunctionDef(decorator_list=[ast.Attribute(attr="setter")]):
                pass
            case ast.FunctionDef(name) | ast.ClassDef(name) if not name.startswith("_"):
                yield node, ast.get_docstring(node), getattr(owner, name)
                if isinstance(node, ast.ClassDef):
                    yield from public_definitions(node.body, getattr(owner, name))
            case ast.AnnAssign(ast.Name(name)) if not name.startswith("_"):
                text = following.value.value if isinstance(following, ast.Expr) else None
                yield node, text if isinstance(text, str) else None, getattr(owner, name)


def literal(text: str, indent: int) -> str:
    """Wrapped anew, since a line that fitted in Rust may not fit here."""
    text = text.replace("\\", "\\\\")
    paragraphs = [" ".join(paragraph.split()) for paragraph in f'"""{text}'.split("\n\n")]
    wrapped = "\n\n".join(textwrap.fill(it, WIDTH - indent - 3, break_on_hyphens=False) for it in paragraphs)
    return textwrap.indent(wrapped + ('\n"""' if "\n" in wrapped else '"""'), " " * indent)


def without_docstrings(source: str) -> str:
    """The stub with `...` for each docstring but the file's own."""
    lines = source.splitlines()
    texts = [it for it in ast.walk(ast.parse(source)) if isinstance(it, ast.Expr) and it.lineno > 1]
    for node in sorted(texts, key=lambda it: -it.lineno):
        if isinstance(node.value.value, str):
            lines[node.lineno - 1 : node.end_lineno] = [" " * node.col_offset + "..."]
    return "\n".join(lines)


def main() -> None:
    source = without_docstrings(STUB.read_text())
    tree, lines = ast.parse(source), source.splitlines()
    for node, _, described in sorted(public_definitions(tree.body, _core), key=lambda it: -it[0].lineno):
        is_attribute = isinstance(node, ast.AnnAssign)
        text = literal(inspect.getdoc(described) or "", node.col_offset + 4 * (not is_attribute))
        if is_attribute:
            lines[node.end_lineno - 1] += f"\n{text}"
            continue
        first = node.body[0]
        if lines[first.lineno - 1].endswith(": ...") and isinstance(first, ast.Expr):
            lines[first.lineno - 1] = f"{lines[first.lineno - 1].removesuffix(' ...')}\n{text}"
        else:
            start = min([first.lineno, *(it.lineno for it in getattr(first, "decorator_list", ()))])
            lines[start - 2] += f"\n{text}"
    STUB.write_text("".join(f"{line}\n" for line in lines if line.strip() != "..."))
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", STUB], check=True)


if __name__ == "__main__":
    main()
