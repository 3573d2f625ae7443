"""Calls, and inline assembly."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import irpy

from .._attributes import ArgumentAttributes, CallInstrAttributes, FastMathFlags
from .._functions import Function
from .._metadata import MetaDataArgument
from .._utils import unescaped
from ..types import FunctionType, MetaDataType
from ._instruction import Instruction, operand, setting

if TYPE_CHECKING:
    from .._blocks import Block
    from ..module import Module

TailMarkerOptions = frozenset({"tail", "musttail", "notail"})


class InlineAsm:
    """`asm` and `constraint` are as they stand between quotes in LLVM's text."""

    def __init__(self, ftype: Any, asm: str, constraint: str, side_effect: bool = False) -> None:
        self.type, self.function_type = ftype.return_type, ftype
        self.asm, self.constraint, self.side_effect = asm, constraint, side_effect

    def get_reference(self) -> str:
        return f'asm {"sideeffect" * bool(self.side_effect)} "{self.asm}", "{self.constraint}"'

    def descr(self, buf: list[str]) -> None:
        buf.append(self.get_reference())

    def __str__(self) -> str:
        return f"{self.type} {self.get_reference()}"

    def _in(self, module: Module) -> Any:
        texts = unescaped(self.asm), unescaped(self.constraint)
        builder = module._constant_folder()
        handle = builder.inline_asm(
            self.function_type._in(module), *texts, side_effects=bool(self.side_effect)
        )
        module._wrappers[handle] = self
        return handle


def _fitted(argument: Any, expected: Any, position: int) -> Any:
    if isinstance(expected, MetaDataType) and argument.type != expected:
        return MetaDataArgument(argument)
    if argument.type != expected:
        raise TypeError(f"Type of #{position} arg mismatch: {expected} != {argument.type}")
    return argument


class CallInstr(Instruction):
    _opname = "call"
    _cconv: str | None = None
    _tail = ""
    _fastmath: Any = ()
    _attributes: Any = ()
    _arg_attributes: Any = ()
    callee = called_function = operand(0)
    args = operand(slice(1, None))
    cconv, tail = setting("_cconv"), setting("_tail")
    fastmath = setting("_fastmath", FastMathFlags)
    attributes = setting("_attributes", CallInstrAttributes)
    arg_attributes = setting("_arg_attributes", dict)

    def __init__(
        self,
        parent: Block,
        func: Any,
        args: Iterable[Any],
        name: str = "",
        cconv: str | None = None,
        *options: Any,
        **named: Any,
    ) -> None:
        if isinstance(func, Function):
            signature = func.type.pointee
            cconv = func.calling_convention if cconv is None else cconv
        else:
            signature = func.function_type
        operands, position = [func, *args], 0
        for expected in signature.args:
            position += 1
            if operands[position].type is not expected:
                operands[position] = _fitted(operands[position], expected, position)
        self._start(parent, signature.return_type, tuple(operands), name)
        self._take_options(cconv, *options, **named)

    def _take_options(
        self, cconv: str | None, tail: Any = None, fastmath: Any = (), attrs: Any = (), arg_attrs: Any = None
    ) -> None:
        if cconv or tail or fastmath or attrs or arg_attrs:
            self._cconv = cconv
            self._tail = str(tail) if tail in TailMarkerOptions else "tail" * bool(tail)
            self._fastmath, self._attributes = FastMathFlags(fastmath), CallInstrAttributes(attrs)
            self._arg_attributes = {index: ArgumentAttributes(it) for index, it in (arg_attrs or {}).items()}
            for index in self._arg_attributes:
                if not 0 <= index < len(self._pending) - 1:
                    raise ValueError(f"Invalid argument index {index}")
            self._finish_later()

    def replace_callee(self, newfunc: Any) -> None:
        if newfunc.function_type != self.callee.function_type:
            raise TypeError("New function has incompatible type")
        self.callee = newfunc

    def _signature(self, m: Module, operands: Sequence[Any]) -> Any:
        """llvmlite states only a variadic callee's type. LLVM takes any other from the arguments."""
        stated = operands[0].function_type
        if not stated.var_arg:
            stated = FunctionType(stated.return_type, [it.type for it in operands[1:]])
        return stated._in(m)

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        callee, *arguments = (it._in(m) for it in operands)
        return b.call(callee, arguments, type=self._signature(m, operands))

    def _finish(self, m: Module) -> None:
        handle, marked = self._handle, m._verbatim.attributes
        if self._cconv:
            handle.calling_convention = self._cconv.replace(" ", "")
        if self._tail:
            handle.tail = self._tail if self._tail in TailMarkerOptions else "tail"
        if self._fastmath:
            handle.flags = self._fastmath
        if self._attributes:
            handle.attributes = marked(sorted(self._attributes))
        if sets := self._arg_attributes:
            handle.arg_attributes = [
                marked(sets[index]._words_for(it.type)) if index in sets else []
                for index, it in enumerate(self._current_operands()[1:])
            ]

    def _core_operands(self) -> Sequence[irpy.Value]:
        return self._handle.callee, *self._handle.args


class InvokeInstr(CallInstr):
    _opname = "invoke"
    normal_to, unwind_to = setting("_normal_to"), setting("_unwind_to")

    def __init__(
        self,
        parent: Block,
        func: Any,
        args: Iterable[Any],
        normal_to: Block,
        unwind_to: Block,
        name: str = "",
        cconv: str | None = None,
        *options: Any,
        **named: Any,
    ) -> None:
        super().__init__(parent, func, args, name, cconv, False, *options, **named)
        self._normal_to, self._unwind_to = normal_to, unwind_to

    def _build(self, b: Any, m: Module, operands: Sequence[Any]) -> Any:
        callee, *arguments = (it._in(m) for it in operands)
        blocks = self._normal_to._handle, self._unwind_to._handle
        return b.invoke(callee, arguments, *blocks, type=self._signature(m, operands))
