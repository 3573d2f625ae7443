"""Types. Unlike the core's, they belong to no context, and pointers keep what they point to."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any, ClassVar, Self

import irpy

from . import _constants
from ._utils import quoted

if TYPE_CHECKING:
    from .context import Context
    from .module import Module

_new = object.__new__
_MOST_INTEGERS_KEPT = 4096


class Type:
    is_pointer = False
    null = "zeroinitializer"

    def _to_string(self) -> str:
        raise NotImplementedError

    @cached_property
    def _text(self) -> str:
        return self._to_string()

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<{type(self)} {self}>"

    def __call__(self, value: object) -> _constants.Constant:
        return _constants.Constant(self, value)

    def _in(self, module: Module) -> Any:
        """The core's type, in the module's context."""
        try:
            return module._types[self._text]
        except KeyError:
            return module._types.setdefault(self._text, self._lower(module))

    def _lower(self, module: Module) -> irpy.Type:
        return module._context.parse_type(self._text)

    @cached_property
    def _pointer(self) -> PointerType:
        return PointerType(self)

    def as_pointer(self, addrspace: int = 0) -> PointerType:
        return PointerType(self, addrspace) if addrspace else self._pointer

    def format_constant(self, value: Any) -> str:
        return str(value)

    def wrap_constant_value(self, value: Any) -> Any:
        return value

    def _constant(self, module: Module, value: Any) -> irpy.Constant | None:
        """The core's constant, or `None` if only the text of the value tells what it is."""
        return None

    def _measured(self) -> irpy.Type:
        from .module import Module

        lowered: irpy.Type = self._in(Module())
        return lowered

    def get_abi_size(self, target_data: Any, context: Context | None = None) -> int:
        return int(target_data._size(self._measured()))

    def get_abi_alignment(self, target_data: Any, context: Context | None = None) -> int:
        return int(target_data._alignment(self._measured()))

    def get_element_offset(self, target_data: Any, ndx: int, context: Context | None = None) -> int:
        return int(target_data._offset(self._measured(), ndx))

    @classmethod
    def from_llvm(cls, typeref: Any, ir_ctx: Context) -> Type:
        return from_core(typeref._handle, ir_ctx)


class _WordType(Type):
    """A type that is one word, of which there is one object."""

    _word: ClassVar[str]
    _instance: ClassVar[Any]

    def __new__(cls) -> Self:
        if "_instance" not in vars(cls):
            cls._instance = super().__new__(cls)
        instance: Self = cls._instance
        return instance

    def _to_string(self) -> str:
        return self._word

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _WordType) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)


class VoidType(_WordType):
    _word = "void"


class LabelType(_WordType):
    _word = "label"


class MetaDataType(_WordType):
    _word = "metadata"

    def as_pointer(self, addrspace: int = 0) -> PointerType:
        raise TypeError("there are no pointers to metadata")


class IntType(Type):
    null = "0"
    width: int
    _signed_limit: int
    _instances: ClassVar[dict[int, Any]] = {}

    def __new__(cls, bits: int) -> Self:
        known: Self | None = IntType._instances.get(bits) if cls is IntType else None
        if known is not None:
            return known
        assert isinstance(bits, int) and bits >= 0, f"expected a width in bits, got {bits!r}"
        self = super().__new__(cls)
        self.width, self._signed_limit = bits, 1 << min(bits, 64) >> 1
        if cls is IntType and bits <= 128:
            IntType._instances[bits] = self
        return self

    def __call__(self, value: object) -> _constants.Constant:
        made = _new(_constants.Constant)
        made.type = self
        made._value = 0 if value is None else value
        made._handle = value if type(value) is int and 0 <= value < self._signed_limit else None
        return made

    def __getnewargs__(self) -> tuple[int]:
        return (self.width,)

    def _to_string(self) -> str:
        return f"i{self.width}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IntType) and self.width == other.width

    def __hash__(self) -> int:
        return hash(self.width)

    @property
    def intrinsic_name(self) -> str:
        return self._text

    def format_constant(self, value: Any) -> str:
        return str(value).lower() if isinstance(value, bool) else str(value)

    def wrap_constant_value(self, value: Any) -> Any:
        return 0 if value is None else value

    def _constant(self, module: Module, value: Any) -> Any:
        if not isinstance(value, int) and not hasattr(value, "__index__"):
            return None
        key = self.width, value
        if key not in module._integers:
            if len(module._integers) > _MOST_INTEGERS_KEPT:
                module._integers.clear()
            # LLVM's parser keeps the low bits.
            module._integers[key] = self._in(module).const(int(value) & ((1 << self.width) - 1))
        return module._integers[key]


class _BaseFloatType(_WordType):
    null = "0.0"

    def _rounded(self, value: Any) -> float:
        return float(value)

    def format_constant(self, value: Any) -> str:
        return f"{int.from_bytes(struct.pack('>d', self._rounded(value))):#16x}"

    def _constant(self, module: Module, value: Any) -> Any:
        return self._in(module).const(self._rounded(value))


class HalfType(_BaseFloatType):
    _word = "half"
    intrinsic_name = "f16"

    def _rounded(self, value: Any) -> float:
        return float(struct.unpack("e", struct.pack("e", float(value)))[0])


class FloatType(_BaseFloatType):
    _word = "float"
    intrinsic_name = "f32"

    def _rounded(self, value: Any) -> float:
        return ctypes.c_float(float(value)).value


class DoubleType(_BaseFloatType):
    _word = "double"
    intrinsic_name = "f64"

    def __call__(self, value: object) -> _constants.Constant:
        made = _new(_constants.Constant)
        made.type = self
        made._value = value
        made._handle = value if type(value) is float else None
        return made


class PointerType(Type):
    """Without a `pointee` it is opaque, and equals any pointer of its address space."""

    is_pointer = True
    null = "null"

    def __init__(self, pointee: Any = None, addrspace: int = 0) -> None:
        assert not isinstance(pointee, VoidType), (
            "there are no pointers to void; use i8* or an opaque pointer"
        )
        self.addrspace = addrspace
        self.is_opaque = pointee is None
        if pointee is not None:
            self.pointee = pointee

    def _to_string(self) -> str:
        space = f" addrspace({self.addrspace})" if self.addrspace else ""
        return f"ptr{space}" if self.is_opaque else f"{self.pointee}{space}*"

    def _lower(self, module: Module) -> irpy.Type:
        return module._context.pointer_type(address_space=self.addrspace)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, PointerType)
            and self.addrspace == other.addrspace
            and (self.is_opaque or other.is_opaque or self.pointee == other.pointee)
        )

    def __hash__(self) -> int:
        return hash(("ptr", self.addrspace))

    @property
    def intrinsic_name(self) -> str:
        return f"p{self.addrspace}" + ("" if self.is_opaque else self.pointee.intrinsic_name)

    def gep(self, i: Any) -> Any:
        _check_index(i)
        return self.pointee


def _check_index(index: Any) -> None:
    if not isinstance(index.type, IntType):
        raise TypeError(f"expected an integer as an index, got {index.type}")


class FunctionType(Type):
    return_type: Any
    args: tuple[Any, ...]
    var_arg: bool

    def __init__(self, return_type: Any, args: Iterable[Any], var_arg: bool = False) -> None:
        vars(self).update(return_type=return_type, args=tuple(args), var_arg=var_arg)

    def __setattr__(self, name: str, value: object) -> None:
        # A program that infers the result's type assigns it late.
        vars(self).pop("_text", None)
        vars(self)[name] = value

    def _to_string(self) -> str:
        return f"{self.return_type} ({', '.join([*map(str, self.args), *['...'] * bool(self.var_arg)])})"

    def _lower(self, module: Module) -> irpy.Type:
        parameters = [it._in(module) for it in self.args]
        return module._context.function_type(
            self.return_type._in(module), parameters, vararg=bool(self.var_arg)
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FunctionType)
            and (self.return_type, self.args) == (other.return_type, other.args)
            and bool(self.var_arg) == bool(other.var_arg)
        )

    def __hash__(self) -> int:
        return hash(len(self.args))


class _Composite(Type):
    """A type whose constants list their elements."""

    elements: Any

    def __len__(self) -> int:
        return len(self.elements)

    def _paired(self, values: Sequence[Any]) -> Iterable[tuple[Any, Any]]:
        return zip(self.elements, values, strict=True)

    def _wrapped(self, values: Sequence[Any]) -> list[Any]:
        if len(values) != len(self):
            raise ValueError(f"wrong constant size for {self}: got {len(values)} elements")
        return [
            value if hasattr(value, "get_reference") else _constants.Constant(ty, value)
            for ty, value in self._paired(values)
        ]

    def _listed(self, values: Iterable[Any]) -> str:
        return ", ".join(f"{it.type} {it.get_reference()}" for it in values)

    def _constant(self, module: Module, value: Any) -> Any:
        return self._in(module).const([it._in(module) for it in value])


class Aggregate(_Composite):
    def wrap_constant_value(self, value: Any) -> Any:
        return self._wrapped(value) if isinstance(value, (list, tuple)) else value


class _Repeated(Sequence[Any]):
    """The elements of an array or a vector, which may be very many."""

    def __init__(self, item: Type, count: int) -> None:
        self._item, self._count = item, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        return repeat(self._item, self._count)

    def __getitem__(self, index: Any) -> Any:
        if not 0 <= index < self._count:
            raise IndexError(index)
        return self._item


class _Sequential(_Composite):
    _brackets: ClassVar[str]

    def __init__(self, element: Any, count: int) -> None:
        self.element = element
        self.count = count

    @property
    def elements(self) -> _Repeated:
        return _Repeated(self.element, self.count)

    def __len__(self) -> int:
        return self.count

    def _to_string(self) -> str:
        return f"{self._brackets[0]}{self.count} x {self.element}{self._brackets[1]}"

    def _paired(self, values: Sequence[Any]) -> Iterable[tuple[Any, Any]]:
        return zip(repeat(self.element), values)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, _Sequential)
            and (self._brackets, self.count) == (other._brackets, other.count)
            and self.element == other.element
        )

    def __hash__(self) -> int:
        return hash((self.element, self.count))

    def format_constant(self, value: Any) -> str:
        return f"{self._brackets[0]}{self._listed(value)}{self._brackets[1]}"

    def _constant(self, module: Module, value: Any) -> Any:
        if isinstance(value, (bytes, bytearray)):
            return self._in(module).const(bytes(value))
        element = self.element
        items = [
            it._handle if it.type is element and type(it._handle) in (int, float) else it._in(module)
            for it in value
        ]
        return self._in(module).const(items)

    def gep(self, i: Any) -> Any:
        _check_index(i)
        return self.element


class ArrayType(_Sequential, Aggregate):
    _brackets = "[]"

    def _lower(self, module: Module) -> irpy.Type:
        return module._context.array_type(self.element._in(module), int(self.count))


class VectorType(_Sequential):
    _brackets = "<>"

    def _lower(self, module: Module) -> irpy.Type:
        return module._context.vector_type(self.element._in(module), int(self.count))

    @property
    def intrinsic_name(self) -> str:
        return f"v{self.count}{self.element.intrinsic_name}"

    def wrap_constant_value(self, value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return self._wrapped(value)
        if not isinstance(value, _constants.Constant):
            value = _constants.Constant(self.element, value)
        elif value.type != self.element:
            raise TypeError(f"expected {self.element} for {self}, got {value.type}")
        return (value,) * self.count


class BaseStructType(Aggregate):
    _packed = False

    @property
    def packed(self) -> bool:
        return self._packed

    @packed.setter
    def packed(self, value: bool) -> None:
        self._packed = value
        vars(self).pop("_text", None)

    @property
    def is_opaque(self) -> bool:
        return self.elements is None

    def __len__(self) -> int:
        assert self.elements is not None, f"{self} has no body yet"
        return super().__len__()

    def __iter__(self) -> Iterator[Any]:
        assert self.elements is not None, f"{self} has no body yet"
        return iter(tuple(self.elements))

    def _braced(self, text: str) -> str:
        return f"<{{{text}}}>" if self._packed else f"{{{text}}}"

    def structure_repr(self) -> str:
        return self._braced(", ".join(map(str, self.elements)))

    def format_constant(self, value: Any) -> str:
        return self._braced(self._listed(value))

    def gep(self, i: Any) -> Any:
        _check_index(i)
        return self.elements[i.constant]


class LiteralStructType(BaseStructType):
    def __init__(self, elems: Iterable[Any], packed: bool = False) -> None:
        self.elements = tuple(elems)
        self._packed = packed

    def _to_string(self) -> str:
        return self.structure_repr()

    def _lower(self, module: Module) -> irpy.Type:
        return module._context.struct_type(
            [it._in(module) for it in self.elements], packed=bool(self._packed)
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, LiteralStructType)
            and self.elements == other.elements
            and bool(self._packed) == bool(other._packed)
        )

    def __hash__(self) -> int:
        return hash(self.elements)


class IdentifiedStructType(BaseStructType):
    def __init__(self, context: Context, name: str, packed: bool = False) -> None:
        assert name, "a named struct needs a name"
        self.context = context
        self.name = name
        self.elements = None
        self._packed = packed

    def _to_string(self) -> str:
        return f"%{quoted(self.name)}"

    def get_declaration(self) -> str:
        return f"{self} = type {'opaque' if self.is_opaque else self.structure_repr()}"

    def set_body(self, *elems: Any) -> None:
        if not self.is_opaque:
            raise RuntimeError(f"{self.name} is already defined")
        self.elements = elems

    def _lower(self, module: Module) -> irpy.Type:
        module._structs[self.name] = self
        lowered = module._types[self._text] = module._context.named_struct(self.name)
        if lowered.is_opaque and not self.is_opaque:
            lowered.set_body([it._in(module) for it in self.elements], packed=bool(self._packed))
        return lowered

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IdentifiedStructType) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


_WORD_TYPES = {it._word: it for it in (VoidType, LabelType, MetaDataType, HalfType, FloatType, DoubleType)}


def from_core(handle: irpy.Type, context: Context) -> Type:
    """The type here for one of the core's."""
    match handle:
        case irpy.IntegerType():
            return IntType(handle.width)
        case irpy.PointerType():
            return PointerType(addrspace=handle.address_space or 0)
        case irpy.ArrayType():
            return ArrayType(from_core(handle.element_type, context), handle.length)
        case irpy.VectorType() if not handle.is_scalable:
            return VectorType(from_core(handle.element_type, context), handle.length)
        case irpy.FunctionType():
            parameters = [from_core(it, context) for it in handle.params]
            return FunctionType(from_core(handle.return_type, context), parameters, handle.is_vararg)
        case irpy.StructType():
            fields = [from_core(it, context) for it in handle.elements]
            if not handle.name:
                return LiteralStructType(fields, handle.is_packed)
            named = context.get_identified_type(handle.name, handle.is_packed)
            if named.is_opaque and not handle.is_opaque:
                named.set_body(*fields)
            return named
    if str(handle) not in _WORD_TYPES:
        raise TypeError(f"llvmlite.ir has no class for the type {handle}")
    return _WORD_TYPES[str(handle)]()
