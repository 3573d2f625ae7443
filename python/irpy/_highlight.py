"""Code as HTML."""

from ._core import Function, Module
from ._extras import require

_MOST_LINES = 2000
_LONGEST_LINE = 1000


def highlighted(code: Module | Function) -> str | None:
    """HTML for Jupyter, which falls back on `repr` for `None`."""
    if code.is_erased:
        return None
    pygments = require("pygments", "highlighting")
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.asm import LlvmLexer
    from pygments.token import Error, Text

    lines = str(code).split("\n", _MOST_LINES)
    if rest := lines[_MOST_LINES:] and lines[-1].count("\n"):
        lines[-1] = f"; {rest:,} more lines; print it to see them"
    lines = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in lines]
    # Pygments does not know LLVM's newest words, and would mark them as mistakes.
    tokens = (
        (Text if kind is Error else kind, text) for kind, text in LlvmLexer().get_tokens("\n".join(lines))
    )
    return str(
        pygments.format(tokens, HtmlFormatter(noclasses=True, prestyles="color: black; background: none"))
    )
