"""The types of a parsed module."""

import enum
from collections.abc import Iterator
from typing import Any

import irpy

from ..ir.context import Context
from ..ir.types import Type
from .ffi import Lacking, ObjectRef

TypeKind = enum.IntEnum(
    "TypeKind",
    "void half float double x86_fp80 fp128 ppc_fp128 label integer function struct array pointer vector"
    " metadata x86_mmx token scalable_vector bfloat x86_amx",
    start=0,
)
_KINDS = {
    irpy.IntegerType: "integer",
    irpy.FunctionType: "function",
    irpy.StructType: "struct",
    irpy.ArrayType: "array",
    irpy.PointerType: "pointer",
    irpy.VectorType: "vector",
}


def _fact(name: str) -> Any:
    return property(lambda self: getattr(self._handle, name))


class TypeRef(ObjectRef):
    is_struct, is_pointer, is_array = _fact("is_struct"), _fact("is_pointer"), _fact("is_array")
    is_vector, is_function = _fact("is_vector"), _fact("is_function")
    type_width = _fact("primitive_size_in_bits")

    def __init__(self, handle: irpy.Type) -> None:
        self._handle: Any = handle

    def __eq__(self, other: object) -> bool:
        # Two modules have two contexts.
        return isinstance(other, TypeRef) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        ty = self._handle
        if not self.is_struct or ty.is_literal:
            return str(ty)
        body = "opaque" if ty.is_opaque else ty.context.struct_type(ty.elements, packed=ty.is_packed)
        return f"{ty} = type {body}"

    def _expect(self, holds: bool, what: str) -> Any:
        if not holds:
            raise ValueError(f"Type {self} {what}")
        return self._handle

    @property
    def name(self) -> str:
        return (self._handle.name or "") if self.is_struct else ""

    @property
    def type_kind(self) -> Any:
        if self.is_vector and self._handle.is_scalable:
            return TypeKind["scalable_vector"]
        return TypeKind[_KINDS.get(type(self._handle)) or str(self._handle)]

    @property
    def elements(self) -> Iterator["TypeRef"]:
        ty = self._expect(not self.is_pointer, "doesn't contain elements.")
        if self.is_function:
            return map(TypeRef, (ty.return_type, *ty.params))
        return map(
            TypeRef, [ty.element_type] if self.is_array or self.is_vector else getattr(ty, "elements", ())
        )

    @property
    def element_type(self) -> "TypeRef":
        self._expect(self.is_pointer, "is not a pointer")
        raise Lacking(
            "irpy.llvmlite lacks TypeRef.element_type: a parsed pointer is opaque; use global_value_type"
        )

    @property
    def element_count(self) -> int:
        return int(self._expect(self.is_array or self.is_vector, "is not an array nor vector").length)

    @property
    def is_function_vararg(self) -> bool:
        return bool(self._expect(self.is_function, "is not a function").is_vararg)

    @property
    def is_packed_struct(self) -> bool:
        return bool(self.is_struct and self._handle.is_packed)

    @property
    def is_literal_struct(self) -> bool:
        return bool(self.is_struct and self._handle.is_literal)

    @property
    def is_opaque_struct(self) -> bool:
        return bool(self.is_struct and self._handle.is_opaque)

    def get_function_parameters(self) -> tuple["TypeRef", ...]:
        return tuple(map(TypeRef, self._expect(self.is_function, "is not a function").params))

    def get_function_return(self) -> "TypeRef":
        return TypeRef(self._expect(self.is_function, "is not a function").return_type)

    def as_ir(self, ir_ctx: Context) -> Type:
        return Type.from_llvm(self, ir_ctx)
