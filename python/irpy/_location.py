"""Where in its source a program trapped."""

from typing import NamedTuple


class Location(NamedTuple):
    """The `file`, `line` and `column` in the source that the IR was made from. An unknown column is 0."""

    file: str
    line: int
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


Location.__module__ = "irpy"
