"""Instructions that make, read and write addresses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import irpy

from .._verbatim import NO_ALIGNMENT
from ..types import IntType, LiteralStructType, PointerType
from ._instruction import VOID, Instruction, operand, read_back, setting

if TYPE_CHECKING:
    from .._blocks import Block
    from ..module import Module


class _Access(Instruction):
    _ordering: str
    align = setting("_align")
    _align = read_back(lambda handle: None if handle.align == NO_ALIGNMENT else handle.align)


class AllocaInstr(_Access):
    __slots__ = ("_allocated_type",)
    _opname = "alloca"
    allocated_type = setting("_allocated_type")

    def __init__(self, parent: Block, typ: Any, count: Any, name: str) -> None:
        self._start(parent, typ.as_pointer(), () if count is None else (count,), name)
        self._allocated_type, self._has_count, self._align = typ, count is not None, None

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        count = operands[0]._in(m) if operands else None
        return b.alloca(self._allocated_type._in(m), count=count, align=self._align or NO_ALIGNMENT)

    def _core_operands(self) -> Sequence[irpy.Value]:
        return [self._handle.count] * self._has_count


def loaded_type(pointer: Any) -> Any:
    if type(pointer) is AllocaInstr:
        return pointer._allocated_type
    if pointer.type.is_opaque:
        raise ValueError("Load lacks type.")
    return pointer.type.pointee


class LoadInstr(_Access):
    _opname = "load"

    def __init__(
        self, parent: Block, ptr: Any, name: str = "", typ: Any = None, align: int | None = None
    ) -> None:
        self._start(parent, loaded_type(ptr) if typ is None else typ, (ptr,), name)
        self._align = align

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.load(self.type._in(m), operands[0]._in(m), align=self._align or NO_ALIGNMENT)


class StoreInstr(_Access):
    _opname = "store"

    def __init__(self, parent: Block, val: Any, ptr: Any, align: int | None = None) -> None:
        self._start(parent, VOID, (val, ptr), "")
        self._align = align

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.store(operands[0]._in(m), operands[1]._in(m), align=self._align or NO_ALIGNMENT)


class LoadAtomicInstr(_Access):
    _opname = "load atomic"
    ordering = setting("_ordering")

    def __init__(
        self, parent: Block, ptr: Any, ordering: str, align: int, name: str = "", typ: Any = None
    ) -> None:
        self._start(parent, loaded_type(ptr) if typ is None else typ, (ptr,), name)
        self._ordering, self._align = ordering, align

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.load(self.type._in(m), operands[0]._in(m), align=self._align, ordering=self._ordering)


class StoreAtomicInstr(_Access):
    _opname = "store atomic"
    ordering = setting("_ordering")

    def __init__(self, parent: Block, val: Any, ptr: Any, ordering: str, align: int) -> None:
        self._start(parent, VOID, (val, ptr), "")
        self._ordering, self._align = ordering, align

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.store(operands[0]._in(m), operands[1]._in(m), align=self._align, ordering=self._ordering)


def address_type(pointer: Any, indices: Sequence[Any]) -> Any:
    if pointer.type.is_opaque:
        raise ValueError("GEP lacks type.")
    before = reached = pointer.type
    for index in indices:
        before, reached = reached, reached.gep(index)
    if isinstance(before, PointerType) and not isinstance(reached, PointerType):
        return before
    return reached.as_pointer(pointer.type.addrspace)


class GEPInstr(Instruction):
    __slots__ = ("_stepped",)
    _opname = "getelementptr"
    pointer, indices = operand(0), operand(slice(1, None))
    _inbounds = read_back(lambda handle: "inbounds" in handle.flags)
    inbounds, source_etype = setting("_inbounds"), setting("_stepped")

    def __init__(
        self,
        parent: Block,
        ptr: Any,
        indices: Sequence[Any],
        inbounds: bool,
        name: str,
        source_etype: Any = None,
    ) -> None:
        operands = (ptr, *indices)
        self._start(
            parent, address_type(ptr, operands[1:]) if source_etype is None else ptr.type, operands, name
        )
        self._inbounds, self._stepped = inbounds, ptr.type.pointee if source_etype is None else source_etype

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        pointer, *indices = (it._in(m) for it in operands)
        return b.gep(self._stepped._in(m), pointer, indices, inbounds=bool(self._inbounds))


class AtomicRMW(Instruction):
    _opname = "atomicrmw"
    operation, ordering = setting("_operation"), setting("_ordering")

    def __init__(self, parent: Block, op: str, ptr: Any, val: Any, ordering: str, name: str) -> None:
        self._start(parent, val.type, (ptr, val), name)
        self._operation, self._ordering = op, ordering

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        pointer, value = (it._in(m) for it in operands)
        return b.atomicrmw(self._operation, pointer, value, ordering=self._ordering, align=NO_ALIGNMENT)


class CmpXchg(Instruction):
    _opname = "cmpxchg"
    ordering, failordering = setting("_ordering"), setting("_failordering")

    def __init__(
        self, parent: Block, ptr: Any, cmp: Any, val: Any, ordering: str, failordering: str, name: str
    ) -> None:
        self._start(parent, LiteralStructType([val.type, IntType(1)]), (ptr, cmp, val), name)
        self._ordering, self._failordering = ordering, failordering

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        values = [it._in(m) for it in operands]
        return b.cmpxchg(
            *values, ordering=self._ordering, failure_ordering=self._failordering, align=NO_ALIGNMENT
        )


class Fence(Instruction):
    VALID_FENCE_ORDERINGS = frozenset({"acquire", "release", "acq_rel", "seq_cst"})
    _opname = "fence"
    ordering, targetscope = setting("_ordering"), setting("_targetscope")

    def __init__(self, parent: Block, ordering: str, targetscope: str | None = None, name: str = "") -> None:
        if ordering not in self.VALID_FENCE_ORDERINGS:
            valid = ", ".join(sorted(self.VALID_FENCE_ORDERINGS))
            raise ValueError(f'Invalid fence ordering "{ordering}"! Should be one of {valid}.')
        self._start(parent, VOID, (), name)
        self._ordering, self._targetscope = ordering, targetscope

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.fence(self._ordering, syncscope=self._targetscope)
