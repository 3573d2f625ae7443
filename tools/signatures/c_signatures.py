"""Draws C signatures, and writes the C code with which `check_c_signatures.py` tries them."""

import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import irpy


class Scalar(NamedTuple):
    c: str
    ir: str
    size: int
    # As the driver has it: `s` signed, `u` unsigned, `b` bool, `p` pointer, `f` float, `x` x87's float.
    kind: str


class Vector(NamedTuple):
    lane: Scalar
    lanes: int


class Array(NamedTuple):
    item: "CType"
    length: int


class Struct(NamedTuple):
    fields: tuple["CType", ...]
    is_packed: bool


CType = Scalar | Vector | Array | Struct

INTEGERS = [
    Scalar(f"{sign}int{bits}_t", f"i{bits}", bits // 8, sign or "s")
    for bits in (8, 16, 32, 64)
    for sign in ("", "u")
]
BOOL, POINTER = Scalar("_Bool", "i1", 1, "b"), Scalar("void *", "ptr", 8, "p")
WIDE = Scalar("__int128", "i128", 16, "s")
HALF, BFLOAT = Scalar("_Float16", "half", 2, "f"), Scalar("bfloat", "bfloat", 2, "f")
FLOAT, DOUBLE = Scalar("float", "float", 4, "f"), Scalar("double", "double", 8, "f")
X87, QUAD = Scalar("long double", "x86_fp80", 10, "x"), Scalar("quad", "fp128", 16, "f")


class Signature(NamedTuple):
    result: CType | None
    parameters: tuple[CType, ...]
    # Present if it is variadic. The other parameters are then the extra arguments of the call.
    fixed_count: int | None

    def values(self) -> list[CType]:
        return [*self.parameters, *([self.result] if self.result is not None else [])]

    def unsigned(self) -> list[Any]:
        places = [*enumerate(self.parameters), ("result", self.result)]
        return [place for place, ty in places if isinstance(ty, Scalar) and ty.kind == "u"]

    def function_type(self, ctx: irpy.Context) -> irpy.FunctionType:
        result = ctx.void if self.result is None else ir_type(ctx, self.result)
        fixed = [ir_type(ctx, ty) for ty in self.parameters[: self.fixed_count]]
        return ctx.function_type(result, fixed, vararg=self.fixed_count is not None)


def ir_type(ctx: irpy.Context, ty: CType) -> irpy.Type:
    if isinstance(ty, Scalar):
        scalar: irpy.Type = getattr(ctx, ty.ir)
        return scalar
    if isinstance(ty, Vector):
        return ctx.vector_type(ir_type(ctx, ty.lane), ty.lanes)
    if isinstance(ty, Array):
        return ctx.array_type(ir_type(ctx, ty.item), ty.length)
    return ctx.struct_type([ir_type(ctx, field) for field in ty.fields], packed=ty.is_packed)


class Drawer:
    def __init__(self, seed: str, triple: str, without: frozenset[str] = frozenset()) -> None:
        """`without` names IR scalars that are not to be drawn."""
        self.random = random.Random(seed)
        is_x86, is_apple = triple.startswith("x86"), "apple" in triple
        rare = [BOOL, BOOL, WIDE, WIDE, HALF, HALF, BFLOAT, *[X87] * is_x86, *[QUAD] * (not is_apple)]
        self.scalars = [it for it in [*INTEGERS, POINTER, FLOAT, DOUBLE] * 3 + rare if it.ir not in without]
        self.floats = [it for it in self.scalars if it.kind == "f"]
        # Elsewhere C aligns these less than LLVM does, and irpy refuses them in a struct.
        self.nests_long_vectors = is_x86 and not is_apple

    def vector(self, is_member: bool) -> Vector:
        lane = self.random.choice([*INTEGERS[::2], HALF, FLOAT, FLOAT, DOUBLE])
        long = [32, 64] if self.nests_long_vectors or not is_member else []
        size = self.random.choice([2, 4, *[8] * 5, *[16] * 9, *long])
        return Vector(lane, max(size // lane.size, 1))

    def member(self, depth: int, leaves: list[CType]) -> CType:
        chance = self.random.random()
        if depth < 2 and chance < 0.15:
            return self.struct(depth + 1, leaves)
        if depth < 3 and chance < 0.3:
            return Array(
                self.member(depth + 1, leaves), self.random.choice([0, *[1, 2, 2, 3, 3, 4] * 4, 5, 9])
            )
        return self.random.choice(leaves)

    def struct(self, depth: int, leaves: list[CType]) -> Struct:
        count = self.random.choice([0, *[1, 1, 2, 2, 2, 2, 3, 3, 4] * 4, 5, 6, 8])
        return Struct(tuple(self.member(depth, leaves) for _ in range(count)), self.random.random() < 0.15)

    def value(self) -> CType:
        chance, choose = self.random.random(), self.random.choice
        if chance < 0.45:
            return choose(self.scalars)
        if chance < 0.53:
            return self.vector(is_member=False)
        # Few kinds of leaf in one struct, since the rules single out structs whose members are alike.
        pools: list[list[CType]] = [
            [choose(self.floats)],
            [choose(self.floats), choose(self.floats)],
            [choose(self.scalars), choose(self.scalars)],
            [choose(self.scalars) for _ in range(4)],
            [choose([it for it in self.scalars if it.size <= 4]) for _ in range(3)],
            [self.vector(is_member=True), *self.random.sample(self.scalars, choose([0, 1]))],
        ]
        return self.struct(0, choose(pools))

    def signature(self) -> Signature:
        parameters = [self.value() for _ in range(self.random.choice([0, 1, 1, 2, 2, 3, 4, 5, 6, 9, 12]))]
        # The rules change as the registers run out.
        for filler in (INTEGERS[6], DOUBLE):
            if self.random.random() < 0.3:
                parameters[:0] = [filler] * self.random.randint(3, 8)
        fixed_count = None
        if self.random.random() < 0.15:
            fixed_count = self.random.randint(0, len(parameters)) + 1
            parameters.insert(fixed_count - 1, INTEGERS[4])
        return Signature(self.value() if self.random.random() < 0.9 else None, tuple(parameters), fixed_count)


PRELUDE = """
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __clang__
typedef __bf16 bfloat;
#else
typedef _Float16 bfloat; /* gcc 12 can't pass one, and the rule is the same */
#endif
#if defined __x86_64__ && !defined __APPLE__
typedef __float128 quad;
#else
typedef long double quad;
#endif
extern char sent[], got[];
extern int64_t widened[];
"""


def is_narrow(ty: CType | None) -> bool:
    return isinstance(ty, Scalar) and ty.kind in "sub" and ty.size < 4


def leaves(ty: CType, path: str) -> Iterator[tuple[str, Scalar, int]]:
    """The designator, the type and the number of lanes of each scalar or vector."""
    if isinstance(ty, Scalar):
        yield path, ty, 1
    elif isinstance(ty, Vector):
        yield path, ty.lane, ty.lanes
    elif isinstance(ty, Array):
        for index in range(ty.length):
            yield from leaves(ty.item, f"{path}[{index}]")
    else:
        for index, field in enumerate(ty.fields):
            yield from leaves(field, f"{path}.m{index}")


class Source:
    """The C text for a list of signatures. Value `k` of signature `i` lies at `sent + k * STRIDE`."""

    STRIDE = 1 << 16

    def __init__(self, signatures: list[Signature]) -> None:
        self.signatures = signatures
        self.names: dict[str, str] = {}
        for signature in signatures:
            for ty in signature.values():
                self.name(ty)

    def name(self, ty: CType | None) -> str:
        if ty is None or isinstance(ty, Scalar):
            return "void" if ty is None else ty.c
        if isinstance(ty, Vector):
            form = f"{ty.lane.c} @ __attribute__((vector_size({ty.lanes * ty.lane.size})))"
        elif isinstance(ty, Array):
            form = f"{self.name(ty.item)} @[{ty.length}]"
        else:
            fields = "".join(f"{self.name(field)} m{index}; " for index, field in enumerate(ty.fields))
            form = f"struct {'__attribute__((packed)) ' * ty.is_packed}{{ {fields}}} @"
        return self.names.setdefault(form, f"t{len(self.names)}")

    def header(self) -> str:
        return PRELUDE + "".join(f"typedef {form.replace('@', name)};\n" for form, name in self.names.items())

    def prototype(self, signature: Signature, name: str) -> str:
        fixed = [
            f"{self.name(ty)} a{at}" for at, ty in enumerate(signature.parameters[: signature.fixed_count])
        ]
        rest = ["..."] if signature.fixed_count else []
        return f"{self.name(signature.result)} {name}({', '.join(fixed + rest) or 'void'})"

    def cell(self, area: str, signature: Signature, at: int) -> str:
        return f"*({self.name(signature.values()[at])} *)({area} + {at * self.STRIDE})"

    def keep(self, signature: Signature, at: int, value: str) -> str:
        """A narrow integer is also kept widened, which shows a missing extension."""
        if is_narrow(signature.values()[at]):
            value = f"widened[{at}] = {value}"
        return f"{self.cell('got', signature, at)} = {value};"

    def functions(self, prefix: str) -> str:
        """For each signature, a callee, and a caller of any function of that type."""
        lines = [self.header()]
        for index, signature in enumerate(self.signatures):
            count, fixed = len(signature.parameters), signature.fixed_count
            body = [f"va_list rest; va_start(rest, a{fixed - 1});"] if fixed else []
            for at, ty in enumerate(signature.parameters):
                promoted = "int" if is_narrow(ty) else "double" if ty == FLOAT else self.name(ty)
                body.append(
                    self.keep(
                        signature, at, f"va_arg(rest, {promoted})" if fixed and at >= fixed else f"a{at}"
                    )
                )
            call = f"f({', '.join(self.cell('sent', signature, at) for at in range(count))})"
            if signature.result is not None:
                body.append(f"return {self.cell('sent', signature, count)};")
                call = self.keep(signature, count, call)
            lines.append(f"{self.prototype(signature, f'{prefix}_callee{index}')} {{ {' '.join(body)} }}")
            lines.append(f"static void caller{index}({self.prototype(signature, '(*f)')}) {{ {call}; }}")
        pairs = (f"{{caller{index}, {prefix}_callee{index}}}" for index in range(len(self.signatures)))
        return "\n".join([*lines, f"void *{prefix}_functions[][2] = {{{', '.join(pairs)}}};\n"])

    def tables(self) -> str:
        """Where each signature's scalars lie, for the driver."""
        lines = [self.header(), '#include "check_c_signatures.c"']
        for index, signature in enumerate(self.signatures):
            rows = []
            for at, ty in enumerate(signature.values()):
                for path, scalar, lanes in leaves(ty, ""):
                    offset = f"offsetof({self.name(ty)}, {path[1:]})" if path else "0"
                    narrow = at if is_narrow(ty) else -1
                    sizes = f"{scalar.size}, {lanes}"
                    rows.append(f"{{{at * self.STRIDE} + {offset}, {sizes}, '{scalar.kind}', {narrow}}}")
            lines.append(f"static const struct leaf leaves{index}[] = {{{', '.join([*rows, '{0}'])}}};")
        names = ", ".join(f"leaves{index}" for index in range(len(self.signatures)))
        return "\n".join([*lines, f"const struct leaf *const all_leaves[] = {{{names}}};\n"])
