"""Terminators, and landing pads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import irpy

from .._base import Value
from .._constants import Constant
from ..types import ArrayType, IntType
from ._instruction import VOID, Instruction, operand, setting

if TYPE_CHECKING:
    from .._blocks import Block
    from ..module import Module


class PredictableInstr(Instruction):
    def set_weights(self, weights: Iterable[int]) -> None:
        numbers = [Constant(IntType(32), it) for it in weights]
        if any(it.constant < 0 for it in numbers):
            raise ValueError("branch weight must be a positive integer")
        self.set_metadata("prof", self.module.add_metadata(["branch_weights", *numbers]))


class Terminator(Instruction):
    _opname = "br"

    def __init__(self, parent: Block, opname: str, operands: Sequence[Any]) -> None:
        self._start(parent, VOID, operands, "")
        self._opname = opname

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        if self._opname == "resume":
            return b.resume(operands[0]._in(m))
        if len(operands) == 1:
            return b.br(operands[0]._in(m))
        condition, taken, otherwise = operands
        return b.cond_br(condition._in(m), taken._in(m), otherwise._in(m))


class Branch(Terminator):
    pass


class ConditionalBranch(PredictableInstr, Terminator):
    pass


class Resume(Terminator):
    pass


class Ret(Terminator):
    _opname = "ret"

    def __init__(self, parent: Block, opname: str, return_value: Any = None) -> None:
        self._start(parent, VOID, () if return_value is None else (return_value,), "")
        self._opname = opname

    @property
    def return_value(self) -> Any:
        return next(iter(self._current_operands()), None)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.ret(*(it._in(m) for it in operands))


class Unreachable(Instruction):
    _opname = "unreachable"

    def __init__(self, parent: Block) -> None:
        self._start(parent, VOID, (), "")

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.unreachable()


class _Jump(PredictableInstr, Terminator):
    """A jump on one operand, to blocks that are added later."""

    def __init__(self, parent: Block, opname: str, value: Any) -> None:
        super().__init__(parent, opname, (value,))
        self._finish_later()

    def _core_operands(self) -> Sequence[irpy.Value]:
        return [self._handle.operands[0]]


class SwitchInstr(_Jump):
    value, default = operand(0), setting("_default")

    def __init__(self, parent: Block, opname: str, val: Any, default: Block) -> None:
        super().__init__(parent, opname, val)
        self._default, self._case_type = default, val.type
        self.cases: list[tuple[Any, Block]] = []

    def add_case(self, val: Any, block: Block) -> None:
        self.cases.append((val if isinstance(val, Value) else Constant(self._case_type, val), block))

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.switch(operands[0]._in(m), self._default._handle)

    def _finish(self, m: Module) -> None:
        for value, block in self.cases:
            self._handle.add_case(value._in(m), block._handle)


class IndirectBranch(_Jump):
    address = operand(0)

    def __init__(self, parent: Block, opname: str, addr: Any) -> None:
        super().__init__(parent, opname, addr)
        self.destinations: list[Block] = []

    def add_destination(self, block: Block) -> None:
        self.destinations.append(block)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.indirectbr(operands[0]._in(m), [])

    def _finish(self, m: Module) -> None:
        for block in self.destinations:
            self._handle.add_destination(block._handle)


class _LandingPadClause:
    kind: str

    def __init__(self, value: Any) -> None:
        self.value = value

    def __str__(self) -> str:
        return f"{self.kind} {self.value.type} {self.value.get_reference()}"


class CatchClause(_LandingPadClause):
    kind = "catch"


class FilterClause(_LandingPadClause):
    kind = "filter"

    def __init__(self, value: Any) -> None:
        assert isinstance(value.type, ArrayType), "a filter is a constant array"
        super().__init__(value)


class LandingPadInstr(Instruction):
    def __init__(self, parent: Block, typ: Any, name: str = "", cleanup: bool = False) -> None:
        super().__init__(parent, typ, "landingpad", (), name)
        self._finish_later()
        self.cleanup = cleanup
        self.clauses: list[_LandingPadClause] = []

    def add_clause(self, clause: _LandingPadClause) -> None:
        self.clauses.append(clause)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        return b.landingpad(self.type._in(m))

    def _finish(self, m: Module) -> None:
        self._handle.cleanup = bool(self.cleanup)
        for clause in self.clauses:
            self._handle.add_clause(clause.value._in(m))
