"""Printing, which is when llvmlite first looks at a module as a whole.

The core holds only IR that is well formed, and a program may be wrong until now. So what the core refused,
and what the program has changed since, is put in here. That happens in a transaction which is then reverted,
so that the program can go on from where it was. What is still wrong becomes a line that no parser takes.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import irpy

from ._metadata import attach
from ._utils import quoted

if TYPE_CHECKING:
    from ._blocks import Block
    from ._functions import Function
    from ._globals import GlobalValue
    from .instructions import Instruction
    from .module import Module

_CORE_HEADER = re.compile(r"(?:(?:; ModuleID|source_filename|%.* = type ).*\n|\n)*")
# llvmlite prints none on these.
_WITHOUT_METADATA = ("fence", "unreachable", "extractelement", "insertelement", "landingpad")


def module_text(module: Module) -> str:
    with _settled(module, list(module.globals.values())) as faults:
        _leave_out_removed_globals(module)
        body = str(module._core)
        structs = {**module._structs, **module.context.identified_types}
    header = _CORE_HEADER.match(body)
    body = body[header.end() if header else 0 :].removesuffix("!0 = !{}\n")
    named = module.namedmetadata.items()
    lines = [
        f"; ModuleID = {quoted(str(module.name))}",
        f"target triple = {quoted(str(module.triple))}",
        f"target datalayout = {quoted(str(module.data_layout))}",
        *faults.lines,
        "",
        *(it.get_declaration() for it in structs.values()),
        module._verbatim.restored(body),
        *(
            f"!{name} = !{{ {', '.join(it.get_reference() for it in nodes.operands)} }}"
            for name, nodes in named
        ),
        *map(str, module.metadata),
    ]
    return "\n".join(lines)


def global_text(value: GlobalValue) -> str:
    with _settled(value.parent, [value]) as faults:
        text = _with_attributes(str(value._handle), value._handle)
    return "\n".join([value.parent._verbatim.restored(text), *faults.lines])


def local_text(function: Function, value: Block | Instruction) -> str:
    with _settled(function.parent, [function]) as faults:
        text = (
            "\n".join(faults.lines)
            if value._handle is None
            else _with_attributes(str(value._handle), value._handle)
        )
    return function.module._verbatim.restored(f"{text}\n").strip()


def _with_attributes(text: str, handle: irpy.Value) -> str:
    """A part of a module comes without the groups that it refers to."""
    own = " ".join(handle.attributes) if isinstance(handle, irpy.Function | irpy.CallBase) else ""
    return re.sub(r"(?<=\) )#\d+", own, text, count=1) if own else text


class _Faults:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, owner: GlobalValue, problem: object) -> None:
        message = owner.parent._verbatim.restored(" ".join(str(problem).split()))
        self.lines.append(f"<invalid> in {owner.get_reference()}: {message}")


@contextmanager
def _settled(module: Module, values: list[Any]) -> Iterator[_Faults]:
    """While this is open, the core shows these globals as the program has left them."""
    faults = _Faults()
    with module._printing:
        module._restore_handles()
        for value in values:
            value._follow_type()
        known_types, known_structs = dict(module._types), dict(module._structs)
        transaction = module._context.transaction()
        module._lent = []
        try:
            functions = [it for it in values if hasattr(it, "_blocks") and it.parent is module]
            # A call takes on its callee's attributes and convention, so those come last.
            for step, owners in (
                (_define_structs, values[:1]),
                (lambda it: _Body(it, faults).settle(), functions),
                (lambda it: it._apply_attributes(), values),
            ):
                for owner in owners:
                    try:
                        step(owner)
                    except irpy.Error as error:
                        faults.add(owner, error)
            yield faults
        finally:
            transaction.revert()
            for value, handle in reversed(module._lent):
                value._handle = handle
            module._structs, module._lent = known_structs, None
            # A builder may hold this dictionary.
            module._types.clear()
            module._types.update(known_types)


def _define_structs(value: GlobalValue) -> None:
    for struct in list(value.parent._structs.values()):
        struct._lower(value.parent)


def _leave_out_removed_globals(module: Module) -> None:
    kept = {it.name: it for it in module.globals.values()}
    core = module._core
    if len(kept) == len(core.functions) + len(core.globals):
        return
    handles = {it._handle for it in kept.values()}
    for handle in {*core.functions, *core.globals} - handles:
        value = module._wrappers.get(handle)
        # In llvmlite's text, its uses are of whatever has its name now.
        if value is not None and value.name in kept:
            handle.replace_all_uses_with(kept[value.name]._handle)
        handle.detach()


class _Body:
    """Brings the core's function into line with the program's lists of blocks and instructions."""

    def __init__(self, function: Function, faults: _Faults) -> None:
        self._function, self._module, self._faults = function, function.module, faults
        self._spare_blocks: list[irpy.Block] = []
        self._comments: dict[Instruction, str] = {}

    def settle(self) -> None:
        function = self._function
        if function._has_stale_order:
            self._order_blocks()
        unfinished = list(function._unfinished)
        if function._stale_blocks or function._has_stale_order:
            listed = {it for block in function._blocks for it in block._items}
            # One that was made directly and put in a list has told nobody.
            strays = [it for block in function._stale_blocks for it in block._items if it._handle is None]
            unfinished = [it for it in dict.fromkeys([*unfinished, *strays]) if it in listed]
            self._build([it for it in unfinished if it._pending is not None and it._opname != ";"])
            self._order_instructions([it for it in function._blocks if it in function._stale_blocks])
        for instruction in dict.fromkeys([*unfinished, *self._comments]):
            if instruction._handle is not None:
                instruction._finish(self._module)
                after = self._comments.get(instruction, "")
                shown = None if instruction._opname in _WITHOUT_METADATA else instruction._metadata
                attach(self._module, instruction._handle, shown or {}, after)
        for block in reversed(self._spare_blocks):
            block.detach()

    def _spare_block(self) -> irpy.Block:
        self._spare_blocks.append(self._function._handle.add_block())
        return self._spare_blocks[-1]

    def _order_blocks(self) -> None:
        handle, wanted = self._function._handle, [it._handle for it in self._function._blocks]
        present = handle.blocks
        if list(present) != wanted:
            # Nothing may branch to the entry, not even for a moment.
            self._spare_block().insert_before(present[0])
            listed = set(wanted)
            self._spare_blocks += [it for it in present if it not in listed]
            for block in wanted:
                block.insert_at_end(handle)

    def _build(self, waiting: list[Instruction]) -> None:
        """Each goes in a block of its own. One may have been given a later one as an operand."""
        while waiting:
            refused = {}
            for instruction in waiting:
                builder = irpy.Builder(self._spare_block(), fold=False)
                try:
                    built = instruction._build(builder, self._module, instruction._pending)
                    if instruction._handle is not None and instruction._handle.users:
                        instruction._handle.replace_all_uses_with(built)
                except irpy.Error as error:
                    refused[instruction] = error
                    continue
                if instruction._handle is not None and instruction._handle.name:
                    instruction._handle.name = ""
                self._module._lend(instruction, built)
                instruction._name_handle()
            if len(refused) == len(waiting):
                # The others may only lack the first as an operand.
                self._faults.add(self._function, refused[waiting[0]])
                return
            waiting = list(refused)

    def _order_instructions(self, blocks: Iterable[Block]) -> None:
        changed = []
        for block in blocks:
            self._place_comments(block)
            wanted = [it._handle for it in block._items if it._handle is not None]
            if list(block._handle.instructions) != wanted:
                changed.append((block._handle, wanted))
                spare = self._spare_block()
                for instruction in block._handle.instructions:
                    instruction.insert_at_end(spare)
        for place, instructions in changed:
            for instruction in instructions:
                # In LLVM's text, what follows a terminator starts a block that has no label.
                if place.terminator is not None:
                    previous, place = place, self._function._handle.add_block()
                    place.insert_after(previous)
                instruction.insert_at_end(place)

    def _place_comments(self, block: Block) -> None:
        """Each follows an instruction's line."""
        holder = next((it for it in block._items if it._handle is not None), None)
        for item in block._items:
            if item._handle is not None:
                holder = item
            elif item._opname == ";" and holder is not None:
                self._comments[holder] = f"{self._comments.get(holder, '')}\n  {item}"
