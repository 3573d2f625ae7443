"""A builder's position, and the two ways in which an instruction gets there."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import irpy

from ._blocks import Block
from ._functions import Function
from .instructions._instruction import Instruction
from .module import Module

_Made = TypeVar("_Made", bound=Instruction)
_new = object.__new__


class Position:
    """Any instruction can be made as an object, and given to `_insert`.

    The common ones have a shorter way, for as long as the builder is at the end of a block and nothing else
    has touched the function: it then holds the function's core builder in `_core`, builds with it, and adds
    the object to `_items`. Each method makes that itself, since Python specialises a store for one class.
    """

    __slots__ = ("_block", "_core", "_debug_metadata", "_index", "_items", "_module", "_types")
    # These are set with `_core`.
    _items: list[Instruction]
    _module: Module
    _types: Any

    def __init__(self, block: Block | None = None) -> None:
        self._core: Any = None
        self._block: Any = block
        # As in llvmlite, it stays when another builder inserts above it. It is unused while `_core` is held.
        self._index = 0 if block is None else len(block._items)
        self._debug_metadata: Any = None

    @property
    def block(self) -> Any:
        return self._block

    basic_block = block

    @property
    def function(self) -> Function:
        function: Function = self._block.parent
        return function

    @property
    def module(self) -> Module:
        module: Module = self._block.parent.parent
        return module

    @property
    def debug_metadata(self) -> Any:
        return self._debug_metadata

    @debug_metadata.setter
    def debug_metadata(self, location: Any) -> None:
        self._let_go()
        self._debug_metadata = location

    @property
    def _anchor(self) -> int:
        self._let_go()
        return self._index

    @_anchor.setter
    def _anchor(self, index: int) -> None:
        self._let_go()
        self._index = index

    def __getstate__(self) -> object:
        self._let_go()
        self._types = None
        return super().__getstate__()

    def _take_hold(self) -> Any:
        """The core's builder, if the short way is open."""
        block = self._block
        function, items = block.parent, block._items
        if (holder := function._holder) is not None:
            holder._let_go()
        if self._index != len(items) or function._wrappers is not None or self._debug_metadata is not None:
            return None
        self._core = core = function._builder_at(block._handle)
        function._holder, self._items = self, items
        self._module = module = function.parent
        self._types = module._types
        return core

    def _let_go(self) -> None:
        if self._core is not None:
            self._index = len(self._block._items)
            self._core = self._block.parent._holder = None

    def _insert(self, made: _Made) -> _Made:
        block = self._block
        function, items = block.parent, block._items
        if function._holder is not None:
            function._holder._let_go()
        index, made.parent = self._index, block
        if made._handle is not None:
            # It has been somewhere else.
            block._mark_stale()
        else:
            try:
                builder = function._builder_at((items[index] if index < len(items) else block)._handle)
                made._handle = made._build(builder, function.parent, made._pending)
            except irpy.Error:
                made._reopen()
            else:
                made._name_handle()
                if type(made._pending) is tuple:
                    made._pending = None
                if function._wrappers is not None:
                    function._wrappers[made._handle] = made
        if self._debug_metadata is not None:
            made.metadata.setdefault("dbg", self._debug_metadata)
        items.insert(index, made)
        self._index = index + 1
        return made

    def _set_terminator(self, made: _Made) -> _Made:
        block = self._block
        assert block.terminator is None, f"the block {block.name!r} has a terminator already"
        block.terminator = self._insert(made)
        return made

    def _move_to(self, block: Block, index: int) -> None:
        self._let_go()
        self._block, self._index = block, index

    def position_before(self, instr: Instruction) -> None:
        self._move_to(instr.parent, _index_of(instr))

    def position_after(self, instr: Instruction) -> None:
        self._move_to(instr.parent, _index_of(instr) + 1)

    def position_at_start(self, block: Block) -> None:
        self._move_to(block, 0)

    def position_at_end(self, block: Block) -> None:
        if self._core is not None and block.parent is self._block.parent:
            self._core.position_at_end(block._handle)
            self._block, self._items = block, block._items
        else:
            self._move_to(block, len(block._items))

    def append_basic_block(self, name: str = "") -> Block:
        return self.function.append_basic_block(name)

    def remove(self, instr: Instruction) -> None:
        items = self._block.instructions
        index = items.index(instr)
        del items[index]
        if self._block.terminator is instr:
            self._block.terminator = None
        self._index -= self._index > index

    @contextmanager
    def goto_block(self, block: Block) -> Iterator[None]:
        left = self._block
        if block.terminator is None:
            self.position_at_end(block)
        else:
            self.position_before(block.terminator)
        try:
            yield
        finally:
            self.position_at_end(left)

    def goto_entry_block(self) -> AbstractContextManager[None]:
        return self.goto_block(self.function.entry_basic_block)


def _index_of(instruction: Instruction) -> int:
    items: list[Instruction] = instruction.parent._items
    return len(items) - 1 if items and items[-1] is instruction else items.index(instruction)
