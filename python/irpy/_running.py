"""What a running program needs of Python: its variables, its output and its end."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ._core import Program


class Run(NamedTuple):
    """One call in the interpreter: its `result`, and the `instruction_count` that it ran.

    `arbitrary` names the kinds of choice that the result, the output or the buffers rest on: `freeze`,
    `undef`, `nan`, `fast_math` and `address`. Where it is empty, every correct compiler gives this result.
    """

    result: Any
    arbitrary: frozenset[str]
    instruction_count: int


Run.__module__ = "irpy"


def write_output(descriptor: int, data: bytes) -> None:
    """Pass on what an interpreted program prints."""
    stream = sys.stdout if descriptor == 1 else sys.stderr
    if hasattr(stream, "buffer"):
        stream.flush()
        stream.buffer.write(data)
        stream.buffer.flush()
    elif stream is not None:
        stream.write(data.decode(errors="replace"))


class Globals(Mapping[str, Any]):
    """The exported variables of a program. Values convert as arguments and results do."""

    __module__ = "irpy"

    def __init__(self, program: Program) -> None:
        self._program = program

    def __getitem__(self, name: str) -> Any:
        return self._program._read(name)

    def __setitem__(self, name: str, value: object) -> None:
        self._program._write(name, value)

    def __contains__(self, name: object) -> bool:
        return name in self._program._variables()

    def __iter__(self) -> Iterator[str]:
        return iter(self._program._variables())

    def __len__(self) -> int:
        return len(self._program._variables())

    def __repr__(self) -> str:
        return f"<Globals {list(self)}>"


class Finalizer:
    """Calls `finish` when it goes."""

    def __init__(self, finish: Callable[[], None]) -> None:
        self._finish = finish

    def __del__(self) -> None:
        self._finish()
