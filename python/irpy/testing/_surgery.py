"""Edits of several steps that leave a function valid."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import irpy

_Replaced = TypeVar("_Replaced", irpy.CallBase, irpy.GlobalVariable)

_OF_A_CALL = ("calling_convention", "attributes", "return_attributes", "arg_attributes", "flags", "location")
_OF_A_VARIABLE = (
    *("linkage", "visibility", "dll_storage", "unnamed_addr", "thread_local", "dso_local", "align"),
    *("section", "comdat", "constant", "externally_initialized", "attributes"),
)


def stand_in(ty: irpy.Type) -> irpy.Constant:
    try:
        return ty.zero
    except irpy.Error:
        return ty.poison


def discard(value: irpy.Instruction | irpy.GlobalValue, replacement: irpy.Value | None = None) -> None:
    if value.uses:
        value.replace_all_uses_with(stand_in(value.type) if replacement is None else replacement)
    value.erase()


def make_declaration(value: irpy.Function | irpy.GlobalVariable) -> None:
    if isinstance(value, irpy.Function):
        value.erase_body()
        value.personality = None
    else:
        value.initializer = None
    value.linkage, value.comdat = "external", None
    for kind in value.metadata:
        value.set_metadata(kind, None)


def with_only(module: irpy.Module, name: str) -> irpy.Module:
    """A copy without the functions that neither this one nor a global refers to, even through others."""
    copy = module.clone()
    callees: dict[irpy.Function | None, list[irpy.Function]] = defaultdict(list)
    for function in copy.functions:
        for use in function.uses:
            callees[use.user.function if isinstance(use.user, irpy.Instruction) else None].append(function)
    pending, kept = [copy.function(name), *callees[None]], set[irpy.Function]()
    while pending:
        if (function := pending.pop()) not in kept:
            kept.add(function)
            pending += callees[function]
    others = [function for function in copy.functions if function not in kept]
    for function in others:
        make_declaration(function)
    for function in others:
        function.erase()
    return copy


def cut_exits(block: irpy.Block, keep: irpy.Block | None = None) -> irpy.Builder:
    """Erases the terminator, and all its entries in phis but one for `keep`."""
    assert block.terminator is not None
    for successor in dict.fromkeys(block.successors):
        for phi in successor.phis:
            value = phi.value_for(block)
            while any(source == block for _, source in phi.incoming):
                phi.remove_incoming(block)
            if successor == keep:
                phi.add_incoming(value, block)
    discard(block.terminator)
    return irpy.Builder(block)


def return_zero(block: irpy.Block) -> None:
    assert block.function is not None
    result, b = block.function.function_type.return_type, cut_exits(block)
    b.ret() if result.is_void else b.ret(stand_in(result))


def unreachable_blocks(function: irpy.Function) -> list[irpy.Block]:
    tree = irpy.DominatorTree(function)
    return [block for block in function.blocks if not tree.is_reachable(block)]


def drop_unreachable(function: irpy.Function) -> bool:
    dead = unreachable_blocks(function)
    for block in dead:
        cut_exits(block).unreachable()
    for block in dead:
        for inst in reversed(block.instructions):
            discard(inst)
    function.erase_blocks(dead)
    return bool(dead)


def drop_dead_block(block: irpy.Block) -> None:
    """Erases one unreachable block. Those that led to it, which are unreachable too, return instead."""
    for earlier in dict.fromkeys(block.predecessors):
        return_zero(earlier)
    cut_exits(block)
    for inst in reversed(block.instructions):
        discard(inst)
    block.erase()


def drop_unused(function: irpy.Function) -> None:
    for inst in reversed(function.instructions):
        if not (inst.uses or inst.is_terminator or inst.has_side_effects):
            inst.erase()


def merge_into_predecessor(block: irpy.Block) -> bool:
    if len(block.predecessors) != 1:
        return False
    (earlier,) = block.predecessors
    if (
        earlier == block
        or not isinstance(earlier.terminator, irpy.Branch)
        or earlier.terminator.is_conditional
    ):
        return False
    for phi in block.phis:
        discard(phi, phi.value_for(earlier))
    earlier.terminator.erase()
    for phi in (phi for successor in dict.fromkeys(block.successors) for phi in successor.phis):
        phi.replace_incoming_block(block, earlier)
    for inst in block.instructions:
        inst.insert_at_end(earlier)
    block.erase()
    return True


def set_bundles(call: irpy.CallBase, bundles: Sequence[tuple[str, Sequence[irpy.Value]]]) -> None:
    """Puts in the call's place one that differs only in its operand bundles."""
    b, ty, targets = irpy.Builder(call, fold=False), call.function_type, call.successors
    new: irpy.CallBase
    if isinstance(call, irpy.Call):
        new = b.call(call.callee, call.args, type=ty, bundles=bundles, tail=call.tail)
    else:
        # A block takes only one terminator.
        assert call.block is not None
        b = irpy.Builder(call.block)
        call.detach()
        if isinstance(call, irpy.Invoke):
            new = b.invoke(call.callee, call.args, targets[0], targets[1], type=ty, bundles=bundles)
        else:
            new = b.callbr(call.callee, call.args, targets[0], targets[1:], type=ty, bundles=bundles)
    _replace(call, new, _OF_A_CALL)


def reinitialize(variable: irpy.GlobalVariable, initializer: irpy.Constant) -> None:
    """For an initializer of another type, a new variable takes this one's place."""
    if initializer.type == variable.value_type:
        variable.initializer = initializer
        return
    assert variable.module is not None
    new = variable.module.add_global(
        "", initializer.type, initializer=initializer, address_space=variable.address_space
    )
    new.insert_before(variable)
    _replace(variable, new, _OF_A_VARIABLE)


def _replace(old: _Replaced, new: _Replaced, properties: Sequence[str]) -> None:
    for it in properties:
        setattr(new, it, getattr(old, it))
    for kind, node in old.metadata.items():
        new.set_metadata(kind, node)
    name = old.name
    discard(old, new)
    if name:
        new.name = name


def retype(
    function: irpy.Function, result: irpy.Type, kept: Sequence[irpy.Argument], added: Sequence[irpy.Type] = ()
) -> irpy.Function:
    """Moves the body of an unused function to one of another type. Under another result, each block that
    returned is left returning zero."""
    module, name, blocks = function.module, function.name, function.blocks
    assert module is not None
    function.name = ""
    ty = module.context.function_type(result, [*(parameter.type for parameter in kept), *added])
    new = module.add_function(name, ty, linkage=function.linkage)
    new.insert_before(function)
    new.attributes, new.personality = function.attributes, function.personality
    exits = [block for block in blocks if isinstance(block.terminator, irpy.Return)]
    exits = exits if result != function.function_type.return_type else []
    for block in exits:
        cut_exits(block).unreachable()
    uses = [[(use.user, use.index) for use in parameter.uses] for parameter in kept]
    for parameter in function.args:
        parameter.replace_all_uses_with(stand_in(parameter.type))
    for block in blocks:
        block.detach()
    for block in blocks:
        block.insert_at_end(new)
    for old, parameter, places in zip(kept, new.args, uses, strict=False):
        parameter.name, parameter.attributes = old.name, old.attributes
        if old.buffer_type is not None:
            parameter.buffer_type = old.buffer_type
        for user, index in places:
            if isinstance(user, irpy.Instruction):
                user.set_operand(index, parameter)
    for block in exits:
        return_zero(block)
    function.erase()
    return new
