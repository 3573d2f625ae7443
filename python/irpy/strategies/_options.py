"""What a user allows in drawn programs."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from irpy import IRTypeError, IRValueError, Type
from irpy.strategies._shapes import FLOAT_WIDTHS, Shape, floating, integer

Feature = Literal[
    "flags",
    "fast_math",
    "vectors",
    "aggregates",
    "stack",
    "globals",
    "volatile",
    "atomics",
    "calls",
    "intrinsics",
    "branches",
    "switches",
    "loops",
    "early_exits",
    "attributes",
    "metadata",
]
"""Something that drawn programs may have."""

FEATURES: frozenset[Feature] = frozenset(get_args(Feature))
"""Every feature, which is the default."""

OPCODES = frozenset(
    """add sub mul udiv sdiv urem srem shl lshr ashr and or xor fneg fadd fsub fmul fdiv frem
    trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp bitcast icmp fcmp select freeze phi
    extractelement insertelement shufflevector extractvalue insertvalue alloca load store
    getelementptr atomicrmw cmpxchg fence call br switch unreachable ret""".split()
)

# Repeats make a type more likely.
_DEFAULT_TYPES = (
    *["i32"] * 6,
    *["i8"] * 4,
    *["i64"] * 4,
    *("i16", "i16", "i128", "i2", "i4", "i7", "i13", "i24", "i33", "i65"),
    *("float", "float", "float", "double", "double", "double", "half", "bfloat"),
)

_NEWER_ATTRIBUTES = re.compile(r"(memory|captures|range|nofpclass)\(")

# What a check of a pass turns on: a checker can judge it, though no engine could simply run it.
FOR_PASSES = dict.fromkeys(
    ("allow_poison", "allow_pointer_parameters", "allow_unknown_calls", "allow_endless_loops"), True
)

# Hypothesis gives an example 8 KiB of choices.
LARGEST_SIZE = 400
WIDEST_INTEGER = 1024


@dataclass(frozen=True)
class Options:
    integers: tuple[Shape, ...]
    floats: tuple[Shape, ...]
    opcodes: frozenset[str]
    features: frozenset[str]
    max_size: int
    allow_poison: bool = False
    allow_undefined_behavior: bool = False
    pointer_routes: bool = False
    plant_bad_access: bool = False
    allow_pointer_parameters: bool = False
    allow_unknown_calls: bool = False
    allow_endless_loops: bool = False

    def permits(self, attribute: str) -> bool:
        """Older versions of LLVM read neither the newer flags nor these, so they are left out together."""
        return "flags" in self.features or not _NEWER_ATTRIBUTES.search(attribute)


def checked_options(
    types: Iterable[str | Type] | None = None,
    opcodes: Iterable[str] | None = None,
    features: Iterable[str] | None = None,
    max_size: int = 100,
    **switches: bool,
) -> Options:
    """`switches` are the fields of `Options` that are off by default."""
    has_routes = switches.pop("pointer_routes", False) or switches.get("plant_bad_access", False)
    if has_routes and (opcodes is not None or features is not None):
        raise IRValueError("pointer routes need every opcode and feature; leave out opcodes= and features=")
    names = _DEFAULT_TYPES if types is None else _names("types", types)
    shapes = [shape for shape in map(_scalar, names) if shape.kind != "boolean"]
    if not names:
        raise IRValueError("types: expected at least one type, given none")
    if not isinstance(max_size, int):
        raise IRTypeError(f"max_size: expected an int, given {max_size!r}")
    if not 1 <= max_size <= LARGEST_SIZE:
        raise IRValueError(f"max_size: expected 1 to {LARGEST_SIZE}, given {max_size}")
    return Options(
        integers=tuple(shape for shape in shapes if shape.kind == "integer"),
        floats=tuple(shape for shape in shapes if shape.kind == "float"),
        opcodes=_subset("opcodes", opcodes, OPCODES) | {"ret"},
        features=_subset("features", features, FEATURES),
        max_size=max_size,
        pointer_routes=has_routes,
        **switches,
    )


def _names(option: str, given: Iterable[object]) -> tuple[str, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise IRTypeError(f"{option}: expected a collection, given {given!r}")
    names = [str(item) for item in given]
    # A set's order changes between runs, which would break replay.
    return tuple(sorted(names) if isinstance(given, set | frozenset) else names)


def _subset(option: str, given: Iterable[str] | None, valid: Collection[str]) -> frozenset[str]:
    if given is None:
        return frozenset(valid)
    names = _names(option, given)
    for name in names:
        if name not in valid:
            raise IRValueError(f"{option}: expected some of {', '.join(sorted(valid))}; given {name!r}")
    return frozenset(names)


def _scalar(name: str) -> Shape:
    if name in FLOAT_WIDTHS:
        return floating(name)
    if re.fullmatch("i[1-9][0-9]{0,3}", name) and int(name[1:]) <= WIDEST_INTEGER:
        return integer(int(name[1:]))
    raise IRValueError(f"types: expected i1 to i{WIDEST_INTEGER}, {', '.join(FLOAT_WIDTHS)}; given {name!r}")
