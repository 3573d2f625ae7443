"""The context managers of `if_then` and `if_else`."""

from __future__ import annotations

from typing import Any

from ._blocks import Block
from ._functions import Function

# Nested forms would otherwise have ever longer labels.
_LONGEST_STEM = 50


class _Form:
    __slots__ = ("_builder", "_condition", "_end", "_likely")
    _end: Block

    def __init__(self, builder: Any, condition: Any, likely: bool | None) -> None:
        self._builder, self._condition, self._likely = builder, condition, likely

    def _stem(self) -> str:
        stem: str = self._builder._block._name
        return stem if len(stem) <= _LONGEST_STEM else f"{stem[: _LONGEST_STEM // 2]}.."

    def _branch(self, taken: Block, otherwise: Block) -> None:
        branch = self._builder.cbranch(self._condition, taken, otherwise)
        if self._likely is not None:
            branch.set_weights([99, 1] if self._likely else [1, 99])


class _IfThen(_Form):
    __slots__ = ()

    def __enter__(self) -> Block:
        stem = self._stem()
        function: Function = self._builder._block.parent
        then = function.append_basic_block(f"{stem}.if")
        self._end = function.append_basic_block(f"{stem}.endif")
        self._branch(then, self._end)
        self._builder.position_at_end(then)
        return self._end

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if kind is None:
            if self._builder._block.terminator is None:
                self._builder.branch(self._end)
            self._builder.position_at_end(self._end)


class _IfElse(_Form):
    __slots__ = ()

    def __enter__(self) -> tuple[_Arm, _Arm]:
        stem, function = self._stem(), self._builder._block.parent
        then, otherwise = (
            function.append_basic_block(f"{stem}.if"),
            function.append_basic_block(f"{stem}.else"),
        )
        self._end = function.append_basic_block(f"{stem}.endif")
        self._branch(then, otherwise)
        return _Arm(self._builder, then, self._end), _Arm(self._builder, otherwise, self._end)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if kind is None:
            self._builder.position_at_end(self._end)


class _Arm:
    __slots__ = ("_block", "_builder", "_end")

    def __init__(self, builder: Any, block: Block, end: Block) -> None:
        self._builder, self._block, self._end = builder, block, end

    def __enter__(self) -> Block:
        self._builder.position_at_end(self._block)
        return self._end

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if kind is None and self._builder._block.terminator is None:
            self._builder.branch(self._end)
