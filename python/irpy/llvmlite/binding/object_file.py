"""Object files."""

import os
from collections.abc import Iterator

from irpy import _core

from .ffi import ObjectRef, as_runtime_errors


class SectionIteratorRef(ObjectRef):
    def __init__(self, name: bytes, is_text: bool, size: int, address: int, data: bytes) -> None:
        self._name, self._is_text, self._size, self._address, self._data = name, is_text, size, address, data

    def name(self) -> bytes | None:
        return self._name or None

    def is_text(self) -> bool:
        return self._is_text

    def size(self) -> int:
        return self._size

    def address(self) -> int:
        return self._address

    def data(self) -> bytes:
        return self._data


class ObjectFileRef(ObjectRef):
    def __init__(self, content: bytes) -> None:
        self._content = bytes(content)
        with as_runtime_errors():
            self._sections, self._exports, self._imports = _core._read_object(self._content)

    @classmethod
    def from_data(cls, data: bytes) -> "ObjectFileRef":
        return cls(data)

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> "ObjectFileRef":
        with open(path, "rb") as file:
            return cls(file.read())

    def sections(self) -> Iterator[SectionIteratorRef]:
        return (SectionIteratorRef(*it) for it in self._sections)
