"""Edits of several steps that leave a function valid."""

from collections.abc import Sequence

import irpy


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


def drop_unreachable(function: irpy.Function) -> bool:
    tree = irpy.DominatorTree(function)
    dead = [block for block in function.blocks if not tree.is_reachable(block)]
    for block in dead:
        cut_exits(block).unreachable()
    for block in dead:
        for inst in reversed(block.instructions):
            discard(inst)
    function.erase_blocks(dead)
    return bool(dead)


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
