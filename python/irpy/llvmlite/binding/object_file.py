"""Object files."""

import os
from collections.abc import Iterator

import irpy
from irpy import _core

from ._loading import object_cache
from .ffi import Invalid, Lacking, ObjectRef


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
        # In llvmlite an object cache's bytes are an object file, so programs load them as one.
        self._is_cached = self._content.startswith(object_cache.START)
        if not self._is_cached:
            try:
                self._sections, self._exports, self._imports = _core._read_object(self._content)
            except irpy.Error as error:
                raise Invalid(
                    "these bytes are neither a 64-bit little-endian ELF object nor from irpy's object cache;"
                    " if they were cached, delete the cache, and it will be made again"
                ) from error

    @classmethod
    def from_data(cls, data: bytes) -> "ObjectFileRef":
        return cls(data)

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> "ObjectFileRef":
        with open(path, "rb") as file:
            return cls(file.read())

    def sections(self) -> Iterator[SectionIteratorRef]:
        if self._is_cached:
            raise Lacking("irpy.llvmlite lacks the sections of an object cache's bytes; use emit_object")
        return (SectionIteratorRef(*it) for it in self._sections)
