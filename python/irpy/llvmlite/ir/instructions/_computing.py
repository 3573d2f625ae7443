"""Comparisons, casts, phis, and operations on vectors and aggregates."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, get_args

import irpy

from .._attributes import FastMathFlags
from .._constants import Constant, Undefined
from .._predicates import truth_type
from ..types import IntType, VectorType
from ._instruction import Instruction, flag_words, operand, read_back, setting

if TYPE_CHECKING:
    from .._blocks import Block
    from ..module import Module

_BIT = IntType(1)


class CompareInstr(Instruction):
    OPNAME = "invalid-compare"
    VALID_OP: ClassVar[Collection[str]] = ()
    VALID_FLAG: ClassVar[Collection[str]] = ()
    _op = read_back(lambda handle: handle.predicate)
    op = setting("_op")

    def __init__(self, parent: Block, op: str, lhs: Any, rhs: Any, name: str = "", flags: Any = ()) -> None:
        if op not in self.VALID_OP:
            raise ValueError(f"invalid comparison {op!r} for {self.OPNAME}")
        if flags:
            for flag in flags:
                if flag not in self.VALID_FLAG:
                    raise ValueError(f"invalid flag {flag!r} for {self.OPNAME}")
            self._flags = tuple(flags)
        self._start(
            parent, truth_type(lhs.type) if isinstance(lhs.type, VectorType) else _BIT, (lhs, rhs), name
        )
        self._op = op


class ICMPInstr(CompareInstr):
    OPNAME = _opname = "icmp"
    VALID_OP = frozenset(get_args(irpy.IntPredicate))

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        lhs, rhs = operands
        return b.icmp(self._op, lhs._in(m), rhs._beside(m, lhs.type))


class FCMPInstr(CompareInstr):
    OPNAME = _opname = "fcmp"
    VALID_OP = frozenset(get_args(irpy.FloatPredicate))
    VALID_FLAG = FastMathFlags._known

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        lhs, rhs = operands
        return b.fcmp(self._op, lhs._in(m), rhs._beside(m, lhs.type), fast_math=self._flags or None)


class SelectInstr(Instruction):
    _opname = "select"
    cond, lhs, rhs = map(operand, range(3))

    def __init__(self, parent: Block, cond: Any, lhs: Any, rhs: Any, name: str = "", flags: Any = ()) -> None:
        assert lhs.type is rhs.type or lhs.type == rhs.type, f"can't select between {lhs.type} and {rhs.type}"
        self._start(parent, lhs.type, (cond, lhs, rhs), name)
        if flags:
            self._flags = tuple(flags)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        cond, lhs, rhs = operands
        if self._flags:
            return b.select(cond._in(m), lhs._in(m), rhs._in(m), fast_math=flag_words(self._flags))
        return b.select(cond._in(m), lhs._in(m), rhs._in(m))


class CastInstr(Instruction):
    def __init__(self, parent: Block, op: str, val: Any, typ: Any, name: str = "") -> None:
        self._start(parent, typ, (val,), name)
        self._opname = op

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.cast(self._opname, operands[0]._in(m), self.type._in(m))


class PhiInstr(Instruction):
    _opname = "phi"

    def __init__(self, parent: Block, typ: Any, name: str, flags: Any = ()) -> None:
        super().__init__(parent, typ, "phi", (), name, flags)
        self._finish_later()
        self.incomings: list[tuple[Any, Block]] = []

    def add_incoming(self, value: Any, block: Block) -> None:
        assert hasattr(block, "terminator"), f"expected a Block, got {block!r}"
        self.incomings.append((value, block))

    def replace_usage(self, old: Any, new: Any) -> None:
        self.incomings = [(new if value is old else value, block) for value, block in self.incomings]

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.phi(self.type._in(m), fast_math=flag_words(self._flags))

    def _finish(self, m: Module) -> None:
        for value, block in self.incomings:
            self._handle.add_incoming(value._beside(m, self.type), block._handle)


def member_type(aggregate: Any, indices: Sequence[int]) -> Any:
    member = aggregate.type
    try:
        for index in indices:
            member = member.elements[index]
    except (AttributeError, IndexError):
        raise TypeError(f"Can't index at {list(indices)!r} in {aggregate.type}") from None
    return member


class ExtractValue(Instruction):
    _opname = "extractvalue"
    _indices = read_back(lambda handle: handle.indices)
    aggregate = operand(0)
    indices = setting("_indices", list)

    def __init__(self, parent: Block, agg: Any, indices: Sequence[int], name: str = "") -> None:
        self._start(parent, member_type(agg, indices), (agg,), name)
        self._indices = tuple(indices)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.extractvalue(operands[0]._in(m), self._indices)


class InsertValue(Instruction):
    _opname = "insertvalue"
    aggregate, value = map(operand, range(2))
    indices = setting("_indices", list)

    def __init__(self, parent: Block, agg: Any, elem: Any, indices: Sequence[int], name: str = "") -> None:
        if elem.type != (member := member_type(agg, indices)):
            raise TypeError(f"Can only insert {member} at {list(indices)!r} in {agg.type}: got {elem.type}")
        self._start(parent, agg.type, (agg, elem), name)
        self._indices = tuple(indices)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.insertvalue(operands[0]._in(m), operands[1]._in(m), self._indices)


def _check_lane(vector: Any, index: Any) -> None:
    if not isinstance(vector.type, VectorType):
        raise TypeError("vector needs to be of VectorType.")
    if not isinstance(index.type, IntType):
        raise TypeError("index needs to be of IntType.")


class ExtractElement(Instruction):
    _opname = "extractelement"

    def __init__(self, parent: Block, vector: Any, index: Any, name: str = "") -> None:
        _check_lane(vector, index)
        self._start(parent, vector.type.element, (vector, index), name)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.extractelement(*(it._in(m) for it in operands))


class InsertElement(Instruction):
    _opname = "insertelement"

    def __init__(self, parent: Block, vector: Any, value: Any, index: Any, name: str = "") -> None:
        _check_lane(vector, index)
        if value.type != vector.type.element:
            raise TypeError(f"value needs to be of type {vector.type.element} not {value.type}.")
        self._start(parent, vector.type, (vector, value, index), name)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.insertelement(*(it._in(m) for it in operands))


class ShuffleVector(Instruction):
    _opname = "shufflevector"

    def __init__(self, parent: Block, vector1: Any, vector2: Any, mask: Any, name: str = "") -> None:
        if not isinstance(vector1.type, VectorType):
            raise TypeError("vector1 needs to be of VectorType.")
        lanes = range(vector1.type.count * (1 if vector2 is Undefined else 2))
        if vector2 is Undefined:
            vector2 = Constant(vector1.type, Undefined)
        elif vector2.type != vector1.type:
            raise TypeError("vector2 needs to be Undefined or of the same type as vector1.")
        if not isinstance(mask, Constant) or getattr(mask.type, "element", None) != IntType(32):
            raise TypeError("mask needs to be a constant i32 vector.")
        if any(it.constant not in lanes for it in mask.constant):
            raise IndexError(f"mask values need to be in {lanes}")
        self._start(parent, VectorType(vector1.type.element, mask.type.count), (vector1, vector2, mask), name)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.shufflevector(*(it._in(m) for it in operands))

    def _core_operands(self) -> Sequence[irpy.Value]:
        return self._handle.lhs, self._handle.rhs, self._handle.mask_constant
