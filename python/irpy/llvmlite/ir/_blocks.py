"""Basic blocks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _printing
from ._base import NamedValue, Value
from .types import IntType

if TYPE_CHECKING:
    from ._functions import Function
    from .instructions import Instruction
    from .module import Module


class Block(NamedValue):
    """One that is made directly is no part of its function until it is put in `function.blocks`."""

    __slots__ = ("_items", "_name", "terminator")

    _items: list[Instruction]
    terminator: Instruction | None

    def __init__(self, parent: Function, name: str = "") -> None:
        wrappers = parent._keep_wrappers()
        parent.append_basic_block(name)
        made = parent.blocks.pop()
        self.parent, self.type, self._name, self._handle = parent, made.type, made._name, made._handle
        self._items, self.terminator, wrappers[self._handle] = [], None, self

    @property
    def scope(self) -> Any:
        return self.parent.scope

    @property
    def function(self) -> Function:
        function: Function = self.parent
        return function

    @property
    def module(self) -> Module:
        return self.function.module

    @property
    def is_terminated(self) -> bool:
        return self.terminator is not None

    @property
    def instructions(self) -> list[Instruction]:
        self._mark_stale()
        return self._items

    @instructions.setter
    def instructions(self, items: list[Instruction]) -> None:
        self._mark_stale()
        self._items = items

    def _mark_stale(self) -> None:
        """From now on the core's block may not hold what the list does."""
        self.parent._keep_wrappers()
        self.parent._stale_blocks[self] = None

    def replace(self, old: Instruction, new: Instruction) -> None:
        if old.type != new.type:
            raise TypeError("new instruction has a different type")
        items = self.instructions
        items[items.index(old)], new.parent = new, self
        if new._handle is None:
            new._reopen()
        if self.terminator is old:
            self.terminator = new
        function = self.function
        users = [function._wrapper_of(it) for it in old._handle.users] if old._handle is not None else []
        for user in [*users, *function._unfinished]:
            if user is not new:
                user.replace_usage(old, new)

    def __str__(self) -> str:
        return _printing.local_text(self.function, self)


class BlockAddress(Value):
    def __init__(self, function: Function, basic_block: Block) -> None:
        self.type = IntType(8).as_pointer()
        self.function, self.basic_block, self._handle = function, basic_block, None

    def get_reference(self) -> str:
        return f"blockaddress({self.function.get_reference()}, {self.basic_block.get_reference()})"

    def __str__(self) -> str:
        return f"{self.type} {self.get_reference()}"

    def _in(self, module: Module) -> Any:
        return self.basic_block._handle.address
