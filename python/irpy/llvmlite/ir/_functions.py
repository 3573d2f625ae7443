"""Functions and their arguments."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import irpy

from ._attributes import ArgumentAttributes, FunctionAttributes
from ._base import NamedValue
from ._blocks import Block, BlockAddress
from ._constants import constant_from_core
from ._globals import GlobalValue
from ._utils import NameScope
from .types import FunctionType, LabelType

if TYPE_CHECKING:
    from .instructions import Instruction
    from .module import Module

_new = object.__new__
_LABEL = LabelType()


class _BaseArgument(NamedValue):
    def __init__(self, parent: Any, typ: Any, name: str = "") -> None:
        self.parent, self.type, self._handle, self._name = parent, typ, None, ""
        if name:
            self.name = name

    @cached_property
    def attributes(self) -> ArgumentAttributes:
        return ArgumentAttributes()

    def add_attribute(self, attr: str) -> None:
        self.attributes.add(attr)

    def _attribute_words(self) -> list[str]:
        return self.attributes._words_for(self.type) if "attributes" in vars(self) else []

    def __repr__(self) -> str:
        return f"<ir.{type(self).__name__} {self.name!r} of type {self.type}>"


class Argument(_BaseArgument):
    __slots__ = ("_name",)

    def __str__(self) -> str:
        return " ".join([str(self.type), *self._attribute_words(), self.get_reference()])


class ReturnValue(_BaseArgument):
    def __str__(self) -> str:
        return " ".join([*self._attribute_words(), str(self.type)])


class Function(GlobalValue):
    __slots__ = (
        "_blocks",
        "_builder",
        "_holder",
        "_name",
        "_wrappers",
        "args",
        "calling_convention",
        "scope",
    )

    def __init__(self, module: Module, ftype: Any, name: str) -> None:
        assert isinstance(ftype, FunctionType), f"expected a FunctionType, got {ftype!r}"
        lowered = ftype._in(module)
        super().__init__(module, ftype.as_pointer(), name)
        self.ftype, self._return_type = ftype, ftype.return_type
        self.scope = NameScope()
        self.calling_convention = ""
        self._adopt(module._core.add_function("", lowered))
        self.args = tuple(
            map(self._argument, ftype.args, self._handle.args, self.scope.numbers(len(ftype.args)))
        )
        self._blocks: list[Block] = []
        self._builder: Any = None
        # The `IRBuilder` that is using that, if one is.
        self._holder: Any = None
        # What the core does not show yet. These dictionaries are ordered sets.
        self._has_stale_order = False
        self._stale_blocks: dict[Block, None] = {}
        self._unfinished: dict[Instruction, None] = {}
        # The object for each of the core's values, kept from the first time that one is looked for.
        self._wrappers: dict[irpy.Value, Any] | None = None
        module.add_global(self)

    def _argument(self, ty: Any, handle: irpy.Argument, name: str) -> Argument:
        argument = _new(Argument)
        argument.parent, argument.type, argument._handle = self, ty, handle
        argument._name = handle.name = name
        return argument

    @cached_property
    def attributes(self) -> FunctionAttributes:
        return FunctionAttributes()

    @cached_property
    def return_value(self) -> ReturnValue:
        return ReturnValue(self, self._return_type)

    @property
    def module(self) -> Module:
        module: Module = self.parent
        return module

    @property
    def blocks(self) -> list[Block]:
        self._has_stale_order = True
        return self._blocks

    @blocks.setter
    def blocks(self, blocks: list[Block]) -> None:
        self._has_stale_order, self._blocks = True, blocks

    basic_blocks = blocks

    @property
    def entry_basic_block(self) -> Block:
        return self._blocks[0]

    @property
    def is_declaration(self) -> bool:
        return not self._blocks

    def append_basic_block(self, name: str = "") -> Block:
        scope, block = self.scope, _new(Block)
        if not name or name in scope._useset:
            name = scope.deduplicate(name or "")
        block._handle = self._handle.add_block(name)
        scope._useset.add(name)
        block.parent = self
        block.type = _LABEL
        block._name = name
        block._items = []
        block.terminator = None
        self._blocks.append(block)
        if self._wrappers is not None:
            self._wrappers[block._handle] = block
        return block

    def insert_basic_block(self, before: int | Block, name: str = "") -> Block:
        index = self._blocks.index(before) if isinstance(before, Block) else before
        block = Block(self, name)
        self._blocks.insert(index, block)
        return block

    def _lowered_type(self) -> Any:
        parameters = [it.type._in(self.parent) for it in self.args]
        result = self.return_value.type if "return_value" in vars(self) else self._return_type
        return self.parent._context.function_type(
            result._in(self.parent), parameters, vararg=bool(self.ftype.var_arg)
        )

    def _follow_type(self) -> None:
        if self._handle.value_type != self._lowered_type():
            for call in self._handle.users:
                if isinstance(call, irpy.CallBase) and call.function is not None:
                    self.parent._wrappers[call.function]._wrapper_of(call)._reopen()
            self._reopen_all()
            self._handle.erase_body()
            super()._follow_type()

    def _reopen_all(self) -> None:
        """Then nothing is known only to the core."""
        for block in self._blocks:
            for instruction in block.instructions:
                instruction._reopen()
                instruction._keep_fields()

    def _new_handle(self) -> irpy.GlobalValue:
        """With empty blocks, for a function whose instructions are all pending."""
        handle: irpy.Function = self.parent._core.add_function("", self._lowered_type())
        for argument, own in zip(self.args, handle.args, strict=True):
            argument._handle, own.name = own, argument.name
        for block in self._blocks:
            block._handle = handle.add_block(block.name)
            for instruction in block._items:
                instruction._handle = None
        self._builder = self._holder = self._wrappers = None
        self._keep_wrappers()
        return handle

    def __getstate__(self) -> Any:
        self._reopen_all()
        fields, slots = super().__getstate__()
        return fields, {**slots, "_builder": None, "_holder": None, "_wrappers": None}

    def _builder_at(self, place: Any) -> Any:
        """The core's builder, at the end of a block or before an instruction."""
        if self._builder is None:
            self._builder = irpy.Builder(place, fold=False)
        elif type(place) is irpy.Block:
            self._builder.position_at_end(place)
        else:
            self._builder.position_before(place)
        return self._builder

    def _keep_wrappers(self) -> dict[irpy.Value, Any]:
        if self._wrappers is None:
            if self._holder is not None:
                self._holder._let_go()
            values = [*self.args, *self._blocks, *(it for block in self._blocks for it in block._items)]
            self._wrappers = {it._handle: it for it in values if it._handle is not None}
        return self._wrappers

    def _wrapper_of(self, handle: irpy.Value) -> Any:
        found = self._keep_wrappers().get(handle) or self.parent._wrappers.get(handle)
        if isinstance(handle, irpy.BlockAddress):
            function = self.parent._wrappers[handle.function]
            return BlockAddress(function, function._wrapper_of(handle.block))
        return found or constant_from_core(self.parent, handle)

    def _apply_attributes(self) -> None:
        handle, module = self._handle, self.parent
        marked = module._verbatim.attributes
        if words := self.attributes._words():
            handle.attributes = marked(words)
        if words := self.return_value._attribute_words():
            handle.return_attributes = marked(words)
        for argument in self.args:
            if words := argument._attribute_words():
                argument._handle.attributes = marked(words)
        if self.attributes.personality is not None:
            handle.personality = self.attributes.personality._in(module)
        if self.calling_convention:
            handle.calling_convention = self.calling_convention.replace(" ", "")
        super()._apply_attributes()

    def descr_prototype(self, buf: list[str]) -> None:
        line = next(it for it in str(self).splitlines() if it.startswith(("define", "declare")))
        buf.append(f"{line.removesuffix(' {')}\n")

    def descr_body(self, buf: list[str]) -> None:
        for block in self._blocks:
            block.descr(buf)
