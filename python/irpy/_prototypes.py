"""Between IR types and ctypes: the prototype of a `.pointer`, and the type of a ctypes function."""

import ctypes
import operator
import platform
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from ._errors import UnsupportedError

_LONG_DOUBLE = {"x86_64": "x86_fp80", "aarch64": "fp128"}.get(platform.machine(), "double")
_SCALARS: dict[str, Any] = {
    _LONG_DOUBLE: ctypes.c_longdouble,
    "i1": ctypes.c_bool,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    **{f"i{bits}": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)},
}
# A struct up to this size may travel in registers, where libffi must know just what it holds.
_LARGEST_IN_REGISTERS = 16 if _LONG_DOUBLE == "x86_fp80" else 64


class Shape(NamedTuple):
    """An IR type. A struct has `members` with their offsets; an array has one member, and a `length`."""

    text: str
    size: int
    align: int
    members: list[tuple[int, "Shape"]] | None
    length: int | None


class _InexpressibleError(Exception):
    """ctypes would pass a value of this type wrongly."""


class _Record(ctypes.Structure):
    # Without a field that is there only to align it.
    members: ClassVar[list[Any]]

    @classmethod
    def from_param(cls, value: Any) -> Any:
        """Also takes a tuple, or another structure of the same layout."""
        if isinstance(value, tuple):
            return _filled(cls, value)
        if isinstance(value, cls):
            return value
        if isinstance(value, ctypes.Structure) and _scalars(type(value)) == _scalars(cls):
            return cls.from_buffer_copy(value)
        raise TypeError(f"expected {cls.__name__} or a tuple, got {type(value).__name__}")


def _filled(ctype: Any, value: Any) -> Any:
    """What to put in a field of this type. ctypes itself would pad a short tuple, and wrap an integer."""
    if isinstance(value, tuple) and issubclass(ctype, (_Record, ctypes.Array)):
        members = ctype.members if issubclass(ctype, _Record) else [ctype._type_] * ctype._length_
        if len(value) != len(members):
            text = ctype.__name__ if issubclass(ctype, _Record) else "an array"
            raise TypeError(f"expected {len(members)} items for {text}, got {len(value)}")
        return ctype(*map(_filled, members, value))
    is_integer = issubclass(ctype, ctypes._SimpleCData) and ctype._type_ not in "fdg"
    if is_integer and hasattr(value, "__index__"):
        bits = 1 if ctype is ctypes.c_bool else 8 * ctypes.sizeof(ctype)
        if not -(1 << bits - 1) <= operator.index(value) < 1 << bits:
            raise OverflowError(f"{value} does not fit in i{bits}")
    return value


def _scalars(ctype: Any, offset: int = 0) -> list[tuple[int, str | None]]:
    if issubclass(ctype, ctypes.Structure):
        fields = [(getattr(ctype, field[0]).offset, field[1]) for field in _fields(ctype)]
    elif issubclass(ctype, ctypes.Array):
        fields = [(index * ctypes.sizeof(ctype._type_), ctype._type_) for index in range(ctype._length_)]
    else:
        return [(offset, _ir_type(ctype))]
    return [scalar for start, field in fields for scalar in _scalars(field, offset + start)]


def _fields(structure: Any) -> list[Any]:
    return [field for base in reversed(structure.__mro__) for field in vars(base).get("_fields_", ())]


def _record(text: str, members: list[Any], extra: Sequence[Any] = (), **options: int) -> Any:
    fields = [(f"f{index}", member) for index, member in enumerate([*members, *extra])]
    return type(text, (_Record,), {**options, "_fields_": fields, "members": members})


def _member(shape: Shape, is_small: bool) -> Any:
    """`is_small` says that the whole value may travel in registers."""
    if shape.members is None:
        if shape.text.startswith("ptr"):
            return ctypes.c_void_p
        if shape.text not in _SCALARS or (is_small and shape.size == 16):
            raise _InexpressibleError(shape.text)
        return _SCALARS[shape.text]
    if is_small and shape.size == 0:
        raise _InexpressibleError(shape.text)
    members = [_member(member, is_small) for _, member in shape.members]
    if shape.length is not None:
        # ctypes tells libffi of only one dimension.
        if is_small and issubclass(members[0], ctypes.Array):
            return _record(shape.text, members * shape.length)
        return members[0] * shape.length
    offsets = [offset for offset, _ in shape.members]
    for extra, options in ([], {}), ([], {"_pack_": 1}), ([ctypes.c_longdouble * 0], {}):
        record = _record(shape.text, members, extra, **options)
        placed = [getattr(record, f"f{index}").offset for index in range(len(members))]
        if (placed, ctypes.sizeof(record), ctypes.alignment(record)) == (offsets, shape.size, shape.align):
            # libffi places each field at its own alignment, whatever `_pack_` says.
            if is_small and options and ctypes.sizeof(_record("", members)) != shape.size:
                break
            return record
    raise _InexpressibleError(shape.text)


def _value(shape: Shape, is_unsigned: bool, pointee: str | None) -> Any:
    if shape.text == "void":
        return None
    if shape.members is not None:
        is_small = shape.size <= _LARGEST_IN_REGISTERS
        ctype = _member(shape, is_small)
        if is_small and not _is_aligned(shape, 0):
            raise _InexpressibleError(shape.text)
        return _record(shape.text, [ctype]) if issubclass(ctype, ctypes.Array) else ctype
    if pointee in _SCALARS:
        return ctypes.POINTER(_SCALARS[pointee])
    if is_unsigned and shape.text in ("i8", "i16", "i32", "i64"):
        return getattr(ctypes, f"c_uint{shape.text[1:]}")
    return _member(shape, is_small=False)


def _is_aligned(shape: Shape, offset: int) -> bool:
    members = shape.members or []
    if shape.length is not None:
        members = [(index * members[0][1].size, members[0][1]) for index in range(shape.length)]
    return offset % shape.align == 0 and all(_is_aligned(it, offset + at) for at, it in members)


def prototype(values: list[tuple[Shape, bool, str | None]], is_for_c: bool) -> Any:
    """The ctypes function type for a result and parameters, each as (type, is unsigned, type pointed to).

    `is_for_c` says that the function follows C's convention whatever its types. Its address is then of
    use even where ctypes can't call it.
    """
    for shape, _, _ in values:
        if shape.members is not None and not is_for_c:
            raise UnsupportedError(
                f"ctypes can't pass {shape.text} by LLVM's rule; take the pointer of a c_entry"
            )
    try:
        return ctypes.CFUNCTYPE(*(_value(*value) for value in values))
    except _InexpressibleError as error:
        message = f"ctypes has no type for {error}"
    if not is_for_c:
        raise UnsupportedError(message)

    def refuse(*_: object) -> None:
        raise UnsupportedError(f"{message}, so only C can call this pointer")

    base: Any = ctypes.CFUNCTYPE(None)
    return type(
        "AddressOnly", (base.__base__,), {"_flags_": base._flags_, "_restype_": None, "__call__": refuse}
    )


def type_of_function(function: Any) -> tuple[str | None, list[str] | None]:
    """The IR types of a ctypes function's result and parameters, as far as it has been told them."""
    restype, argtypes = function.restype, function.argtypes
    # As in C, `void (*)(void)` stands for any function.
    if restype is None and not argtypes:
        return None, None
    # A library's function returns `int` until it is told otherwise.
    is_default = restype is ctypes.c_int and not hasattr(function, "_argtypes_")
    result = None if is_default else "void" if restype is None else _ir_type(restype)
    # An array as a parameter is its address, as in C.
    parameters = ["ptr" if _is(ctype, ctypes.Array) else _ir_type(ctype) for ctype in argtypes or ()]
    known = [parameter for parameter in parameters if parameter is not None]
    if argtypes is None or known != parameters:
        return result, None
    # Where the result is a struct of unknown layout, so is the place of each argument.
    return result, None if result is None and not is_default and hasattr(restype, "_fields_") else known


def has_overlaps(buffer: object) -> bool:
    """Whether it may hold a union or a bit field of ctypes, of which its format gives a wrong account."""
    ctype: Any = type(buffer)
    while _is(ctype, (ctypes._Pointer, ctypes.Array)):
        ctype = ctype._type_
    return _is(ctype, ctypes.Structure) and _ir_type(ctype) is None


def _is(ctype: object, kind: Any) -> bool:
    return isinstance(ctype, type) and issubclass(ctype, kind)


def _ir_type(ctype: Any) -> str | None:
    """None for what no IR type says, such as a union, a bit field or a converter of the user's."""
    if _is(ctype, (ctypes._Pointer, ctypes.CFUNCTYPE(None).__base__)):
        return "ptr"
    if _is(ctype, ctypes.Array):
        item = _ir_type(ctype._type_)
        return item and f"[{ctype._length_} x {item}]"
    if _is(ctype, ctypes.Structure):
        fields = _fields(ctype)
        members = [_ir_type(field[1]) if len(field) == 2 else None for field in fields]
        packing = getattr(ctype, "_pack_", 0)
        if None in members or packing > 1 or getattr(ctype, "_align_", 0):
            return None
        body = "{ " + ", ".join(map(str, members)) + " }"
        return f"<{body}>" if packing else body
    if not _is(ctype, ctypes._SimpleCData):
        return None
    if ctype._type_ in "bBhHiIlLqQcu?":
        return f"i{8 * ctypes.sizeof(ctype)}"
    return {"f": "float", "d": "double", "g": _LONG_DOUBLE, **dict.fromkeys("PzZO", "ptr")}.get(ctype._type_)
