"""Strategies for types, constants and argument lists."""

import math
import re
import struct
from collections.abc import Callable
from functools import cache
from itertools import cycle, islice
from typing import Any

from hypothesis import strategies as st

import irpy
from irpy.strategies._edges import float_edges, integer_edges

_FLOAT_NAMES = ("float", "double", "half", "bfloat", "fp128", "x86_fp80", "ppc_fp128")
# The bits of precision, and the largest exponent.
_NARROW_FLOATS = {"half": (11, 15), "bfloat": (8, 127), "float": (24, 127)}

# Past this many elements an aggregate is drawn as a short pattern, repeated.
_LONGEST_PATTERN = 16
_LARGEST_VALUE = 1 << 16
_DEEPEST_VALUE = 32
_BUFFER_LENGTH = 64
_BUFFER_CODES = {"i1": "?", "i8": "b", "i16": "h", "i32": "i", "i64": "q", "float": "f", "double": "d"}


def types(ctx: irpy.Context, *, max_leaves: int = 6) -> st.SearchStrategy[irpy.Type]:
    """Sized types of `ctx`: integers, floats, pointers, and vectors, arrays and structs of them.

    `max_leaves` bounds the number of scalar and vector types inside one type.
    """
    _expect("types", irpy.Context, ctx)
    widths = st.sampled_from((32, 8, 64, 16, 1, 128)) | st.integers(1, 256)
    scalars: st.SearchStrategy[irpy.Type] = st.one_of(
        widths.map(ctx.int_type),
        st.sampled_from(_FLOAT_NAMES).map(lambda name: getattr(ctx, name)),
        st.just(ctx.ptr),
    )
    vectors = st.builds(ctx.vector_type, scalars, st.sampled_from((2, 4, 1, 3, 8, 16)))

    def aggregates(members: st.SearchStrategy[irpy.Type]) -> st.SearchStrategy[irpy.Type]:
        structs = st.builds(ctx.struct_type, st.lists(members, max_size=4), packed=st.booleans())
        return st.builds(ctx.array_type, members, st.integers(0, 4)) | structs

    return st.recursive(scalars | vectors, aggregates, max_leaves=max_leaves)


def constants(ty: irpy.Type, *, allow_poison: bool = False) -> st.SearchStrategy[irpy.Constant]:
    """Constants of type `ty`, favouring the edges. `allow_poison` admits poison, also in members."""
    _expect("constants", irpy.Type, ty)
    _check_drawable("constants", ty)
    return _constants(ty, allow_poison)


def arguments(f: irpy.Function, *, allow_poison: bool = False) -> st.SearchStrategy[tuple[Any, ...]]:
    """Argument lists for `f`, as a compiled function takes them, favouring the edges.

    Integers are signed unless the parameter is `i1`, which is a `bool`. Vectors and aggregates are
    tuples, and a pointer is a new buffer. One that is `dereferenceable` and has no `buffer_type` gets just
    that many bytes, as `bytes` if it is also `readonly`. `allow_poison` admits `irpy.POISON`, which only
    the interpreter takes.
    """
    _expect("arguments", irpy.Function, f)
    for argument in f.args:
        _check_drawable("arguments", argument.type)
    return st.tuples(
        *(_pointees(arg) if arg.type.is_pointer else _values(arg.type, allow_poison) for arg in f.args)
    )


def _expect(strategy: str, kind: type, given: object) -> None:
    if not isinstance(given, kind):
        raise irpy.IRTypeError(f"{strategy}: expected a {kind.__name__}, given {given!r}")


def _check_drawable(strategy: str, whole: irpy.Type) -> None:
    pending = [(whole, 1, 0)]
    count = 0
    while pending:
        ty, copies, depth = pending.pop()
        count += copies
        if not ty.is_sized or ty.is_scalable or ty.is_target_ext or ty.is_x86_amx:
            raise irpy.IRTypeError(f"{strategy}: expected a type of fixed size, given {whole}")
        if count > _LARGEST_VALUE or depth > _DEEPEST_VALUE:
            raise irpy.IRValueError(
                f"{strategy}: expected at most {_LARGEST_VALUE} members, nested at most "
                f"{_DEEPEST_VALUE} deep; given {whole!r}"
            )
        if isinstance(ty, irpy.StructType):
            pending += [(member, copies, depth + 1) for member in ty.elements]
        elif isinstance(ty, irpy.ArrayType | irpy.VectorType):
            pending.append((ty.element_type, copies * max(ty.length, 1), depth + 1))


def _constants(ty: irpy.Type, allow_poison: bool) -> st.SearchStrategy[irpy.Constant]:
    drawn: st.SearchStrategy[irpy.Constant]
    if isinstance(ty, irpy.FloatingPointType):
        any_bits = st.integers(0, (1 << ty.primitive_size_in_bits) - 1).map(ty.from_bits)
        numbers = _floats(str(ty)).map(ty.const)
        # Not every bit pattern of these two is a number.
        drawn = numbers if ty.is_x86_fp80 or ty.is_ppc_fp128 else numbers | any_bits
    elif isinstance(ty, irpy.IntegerType):
        drawn = _integers(ty.width).map(ty.const)
    elif ty.is_pointer:
        drawn = st.builds(lambda: ty.zero)
    else:
        drawn = _members(ty, lambda member: _constants(member, allow_poison)).map(ty.const)
    return _sometimes(drawn, ty.poison) if allow_poison else drawn


def _values(ty: irpy.Type, allow_poison: bool) -> st.SearchStrategy[Any]:
    if ty.is_pointer:
        return st.none()
    if not isinstance(ty, irpy.IntegerType | irpy.FloatingPointType):
        return _members(ty, lambda member: _values(member, allow_poison))
    drawn = _integers(ty.width) if isinstance(ty, irpy.IntegerType) else _floats(str(ty))
    return _sometimes(drawn, irpy.POISON) if allow_poison else drawn


def _sometimes(usual: st.SearchStrategy[Any], rare: object) -> st.SearchStrategy[Any]:
    return st.tuples(st.integers(0, 7), usual).map(lambda drawn: rare if drawn[0] == 7 else drawn[1])


def _members(
    ty: irpy.Type, strategy_for: Callable[[irpy.Type], st.SearchStrategy[Any]]
) -> st.SearchStrategy[tuple[Any, ...]]:
    if isinstance(ty, irpy.StructType):
        return st.tuples(*map(strategy_for, ty.elements))
    assert isinstance(ty, irpy.ArrayType | irpy.VectorType)
    length = ty.length
    if not length:
        return st.just(())
    # Inner aggregates repeat sooner, or nested arrays would outgrow an example.
    longest = 2 if ty.element_type.is_aggregate or ty.element_type.is_vector else _LONGEST_PATTERN
    size = min(length, longest)
    element = strategy_for(ty.element_type)
    patterns = st.lists(element, min_size=1, max_size=size) | st.lists(element, min_size=size, max_size=size)
    return patterns.map(lambda pattern: tuple(islice(cycle(pattern), length)))


def _pointees(argument: irpy.Argument) -> st.SearchStrategy[Any]:
    found = re.search(r"\bdereferenceable\((\d+)\)", " ".join(argument.attributes))
    if argument.buffer_type is not None or not found or (size := int(found[1])) > _LARGEST_VALUE:
        return _buffers(argument.buffer_type)
    kind = bytes if "readonly" in argument.attributes else bytearray
    patterns = st.binary(min_size=1, max_size=_BUFFER_LENGTH)
    return patterns.map(lambda pattern: kind(islice(cycle(pattern), size)))


def _buffers(element: irpy.Type | None) -> st.SearchStrategy[Any]:
    if element is None:
        return st.binary(min_size=_BUFFER_LENGTH, max_size=_BUFFER_LENGTH).map(
            lambda data: bytearray(data * 8)
        )
    dimensions = [_BUFFER_LENGTH]
    while isinstance(element, irpy.ArrayType):
        dimensions.append(element.length)
        element = element.element_type
    code = _BUFFER_CODES.get(str(element))
    count = math.prod(dimensions)
    if code is None or not 0 < count <= _LARGEST_VALUE:
        raise irpy.IRValueError(f"arguments: can't draw a buffer of {dimensions} elements of {element}")

    def filled(pattern: list[Any]) -> Any:
        view: Any = memoryview(bytearray(struct.pack(f"{count}{code}", *islice(cycle(pattern), count))))
        return view.cast(code, dimensions)

    return st.lists(_values(element, False), min_size=1, max_size=_LONGEST_PATTERN).map(filled)


@cache
def _integers(bits: int) -> st.SearchStrategy[int]:
    if bits == 1:
        return st.booleans()
    sign = 1 << bits - 1
    edges = [(edge ^ sign) - sign for edge in integer_edges(bits)]
    small = min(sign - 1, 16)
    return st.sampled_from(edges) | st.integers(-small, small) | st.integers(-sign, sign - 1)


@cache
def _floats(name: str) -> st.SearchStrategy[float]:
    edges = st.sampled_from(float_edges(name))
    if name not in _NARROW_FLOATS:
        return edges | st.floats(allow_nan=False)
    return edges | st.floats(allow_nan=False).map(lambda number: _narrowed(number, *_NARROW_FLOATS[name]))


def _narrowed(number: float, precision: int, max_exponent: int) -> float:
    """A number near this one that a narrow type holds. Hypothesis's own `width=` filters."""
    if math.isinf(number):
        return number
    fraction, exponent = math.frexp(number)
    exponent = max(2 - max_exponent, min(exponent, max_exponent + 1))
    return math.copysign(math.ldexp(int(fraction * 2**precision), exponent - precision), number)
