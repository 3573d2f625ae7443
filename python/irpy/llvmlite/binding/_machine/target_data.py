"""Data layouts."""

from collections.abc import Iterator
from contextlib import contextmanager

import irpy

from ..ffi import Lacking, ObjectRef, as_runtime_errors
from ..typeref import TypeRef


class TargetData(ObjectRef):
    def __init__(self, layout: str) -> None:
        self._layout = layout

    def __str__(self) -> str:
        return self._layout

    @contextmanager
    def _beside(self, ty: irpy.Type) -> Iterator[irpy.DataLayout]:
        """A layout measures the types of one context."""
        holder = irpy.Module(context=ty.context)
        try:
            with as_runtime_errors():
                holder.data_layout = self._layout
                yield holder.data_layout
        finally:
            holder.erase()

    def _size(self, ty: irpy.Type) -> int:
        with self._beside(ty) as layout:
            return layout.size_of(ty)

    def _alignment(self, ty: irpy.Type) -> int:
        with self._beside(ty) as layout:
            return layout.align_of(ty)

    def _offset(self, ty: irpy.Type, position: int) -> int:
        if not isinstance(ty, irpy.StructType) or not 0 <= position < len(ty.elements):
            raise ValueError(f"expected a struct type with an element {position}, got {ty}")
        with self._beside(ty) as layout:
            return layout.offset_of(ty, position)

    def get_abi_size(self, ty: TypeRef) -> int:
        return self._size(ty._handle)

    def get_abi_alignment(self, ty: TypeRef) -> int:
        return self._alignment(ty._handle)

    def get_element_offset(self, ty: TypeRef, position: int) -> int:
        return self._offset(ty._handle, position)

    def get_pointee_abi_size(self, ty: TypeRef) -> int:
        raise Lacking(
            "irpy.llvmlite lacks get_pointee_abi_size: a parsed pointer is opaque; use get_abi_size"
        )

    def get_pointee_abi_alignment(self, ty: TypeRef) -> int:
        raise Lacking(
            "irpy.llvmlite lacks get_pointee_abi_alignment: a parsed pointer is opaque; use get_abi_alignment"
        )


def create_target_data(layout: str) -> TargetData:
    with as_runtime_errors():
        irpy.Module().data_layout = layout
    return TargetData(layout)
