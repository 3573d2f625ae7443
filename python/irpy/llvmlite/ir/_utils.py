"""Names: keeping them unique, and writing them in LLVM's text."""

import re
from functools import lru_cache

_SPECIAL_BYTES = re.compile(rb'[^ -~]|["\\]')


class DuplicatedNameError(NameError):
    """A global's name is taken."""


class NameScope:
    """The names of one function or module. A second `x` becomes `x.1`."""

    def __init__(self) -> None:
        self._useset = {""}
        self._suffixes: dict[str, int] = {}

    def is_used(self, name: str) -> bool:
        return name in self._useset

    def register(self, name: str, deduplicate: bool = False) -> str:
        if name in self._useset:
            if not deduplicate:
                raise DuplicatedNameError(name)
            name = self.deduplicate(name)
        self._useset.add(name)
        return name

    def deduplicate(self, name: str) -> str:
        stem = name
        while name in self._useset:
            self._suffixes[stem] = suffix = self._suffixes.get(stem, 0) + 1
            name = f"{stem}.{suffix}"
        return name

    def numbers(self, count: int) -> tuple[str, ...]:
        """Takes the names of the first so many unnamed values."""
        names = _numbers(count)
        self._useset.update(names)
        self._suffixes[""] = count
        return names

    def get_child(self) -> "NameScope":
        return NameScope()


@lru_cache(maxsize=64)
def _numbers(count: int) -> tuple[str, ...]:
    return tuple(f".{it + 1}" for it in range(count))


def quoted(text: str | bytes | bytearray) -> str:
    content = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return '"' + _SPECIAL_BYTES.sub(lambda found: b"\\%02x" % found[0][0], content).decode() + '"'


def unescaped(text: str) -> str:
    """What LLVM reads where `text` stands between quotes."""
    escape = re.compile(rb"\\(\\|[0-9a-fA-F]{2})")
    content = escape.sub(lambda it: it[1] if it[1] == b"\\" else bytes([int(it[1], 16)]), text.encode())
    return content.decode(errors="surrogateescape")
