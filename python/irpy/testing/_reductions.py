"""The edits that make a module smaller. Each reduction lists them; one that no longer applies returns `False`
or raises. Every edit removes something or makes it plainer, so reducing ends."""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any, TypeAlias

import irpy
from irpy.testing import _surgery as surgery

Edit: TypeAlias = Callable[[], object]
Reduction: TypeAlias = Callable[[irpy.Module], list[Edit]]


def _listed(edits: Callable[[irpy.Module], Iterator[Edit]]) -> Reduction:
    return wraps(edits)(lambda module: list(edits(module)))


def _definitions(module: irpy.Module) -> list[irpy.Function]:
    return [function for function in module.functions if not function.is_declaration]


def _blocks(module: irpy.Module) -> list[irpy.Block]:
    return [block for function in module.functions for block in function.blocks]


def _code(module: irpy.Module) -> list[irpy.Instruction]:
    return [inst for function in module.functions for inst in function.instructions]


@_listed
def _bodies(module: irpy.Module) -> Iterator[Edit]:
    # First, since an alias of a declaration is invalid.
    yield from (partial(surgery.make_declaration, function) for function in _definitions(module))
    yield from (partial(surgery.discard, value) for value in (*module.aliases, *module.ifuncs))


@_listed
def _globals(module: irpy.Module) -> Iterator[Edit]:
    # What is left of an erased initializer would count as a use.
    module.context.collect_constants()
    for value in (*module.functions, *module.globals):
        # Calling null is no simpler than calling a declaration.
        if isinstance(value, irpy.GlobalVariable) or not value.uses:
            yield partial(surgery.discard, value)


def _branch_to(block: irpy.Block, index: int) -> bool:
    if len(block.successors) < 2:
        return False
    target = block.successors[index]
    surgery.cut_exits(block, target).br(target)
    return True


def _with_cleanup(edit: Callable[[irpy.Block], object], block: irpy.Block) -> object:
    function = block.function
    assert function is not None
    made = edit(block)
    # In a large function this would take time for every edit; `_dead_blocks` comes soon enough.
    if len(function.blocks) < 64:
        surgery.drop_unreachable(function)
    return made


@_listed
def _exits(module: irpy.Module) -> Iterator[Edit]:
    yield from (
        partial(_with_cleanup, surgery.return_zero, block) for block in _blocks(module) if block.successors
    )


def _branches(index: int) -> Reduction:
    edit = partial(_with_cleanup, partial(_branch_to, index=index))
    return lambda module: [partial(edit, block) for block in _blocks(module) if len(block.successors) > 1]


@_listed
def _dead_blocks(module: irpy.Module) -> Iterator[Edit]:
    yield from (partial(surgery.drop_unreachable, function) for function in _definitions(module))


@_listed
def _single_dead_blocks(module: irpy.Module) -> Iterator[Edit]:
    """For when one of the unreachable blocks is needed."""
    for function in _definitions(module):
        yield from (partial(surgery.drop_dead_block, it) for it in surgery.unreachable_blocks(function))


@_listed
def _entries(module: irpy.Module) -> Iterator[Edit]:
    """An unreachable block becomes the entry."""

    def start_at(block: irpy.Block) -> None:
        function = block.function
        assert function is not None
        block.insert_before(function.blocks[0])
        surgery.drop_unreachable(function)

    for function in _definitions(module):
        yield from (partial(start_at, block) for block in function.blocks[1:] if not block.predecessors)


@_listed
def _instructions(module: irpy.Module) -> Iterator[Edit]:
    yield from (partial(surgery.discard, inst) for inst in _code(module) if not inst.is_terminator)


@_listed
def _merges(module: irpy.Module) -> Iterator[Edit]:
    yield from (partial(surgery.merge_into_predecessor, block) for block in _blocks(module))


@_listed
def _cases(module: irpy.Module) -> Iterator[Edit]:
    def remove(switch: irpy.Switch, value: irpy.ConstantInt, target: irpy.Block) -> None:
        assert switch.block is not None
        switch.remove_case(value)
        for phi in target.phis:
            kept = phi.value_for(switch.block)
            while any(source == switch.block for _, source in phi.incoming):
                phi.remove_incoming(switch.block)
            for _ in range(switch.successors.count(target)):
                phi.add_incoming(kept, switch.block)

    for inst in _code(module):
        if isinstance(inst, irpy.Switch):
            yield from (partial(remove, inst, *case) for case in inst.cases)


def _calls_with_bundles(module: irpy.Module) -> list[irpy.CallBase]:
    return [inst for inst in _code(module) if isinstance(inst, irpy.CallBase) and inst.bundles]


@_listed
def _bundles(module: irpy.Module) -> Iterator[Edit]:
    yield from (partial(surgery.set_bundles, call, ()) for call in _calls_with_bundles(module))


@_listed
def _parts_of_bundles(module: irpy.Module) -> Iterator[Edit]:
    """A call loses one bundle, or one operand of a bundle."""

    def drop(call: irpy.CallBase, index: int, operand: int | None) -> None:
        bundles = list(call.bundles)
        tag, operands = bundles.pop(index)
        if operand is not None:
            bundles.insert(index, (tag, operands[:operand] + operands[operand + 1 :]))
        surgery.set_bundles(call, bundles)

    for call in _calls_with_bundles(module):
        for index, (_, operands) in enumerate(call.bundles):
            yield from (partial(drop, call, index, it) for it in (None, *range(len(operands))))


def _without(owner: Any, name: str, member: str) -> bool:
    members = getattr(owner, name)
    setattr(owner, name, members - {member})
    return bool(getattr(owner, name) < members)


_PLAIN: dict[str, object] = {
    "comdat": None,
    "section": None,
    "unnamed_addr": None,
    "visibility": "default",
    "linkage": "external",
    "dso_local": False,
    "personality": None,
    "tail": None,
    "volatile": False,
    "location": None,
    "inline_asm": "",
    "gc": None,
    "thread_local": None,
    "dll_storage": None,
    "syncscope": None,
    "source_filename": "",
    "triple": "",
}


def _reset(owner: object, name: str, plain: object) -> bool:
    setattr(owner, name, plain)
    return bool(getattr(owner, name) == plain)


@_listed
def _details(module: irpy.Module) -> Iterator[Edit]:
    parameters = [parameter for function in module.functions for parameter in function.args]
    owners: list[Any] = [module, *module.functions, *module.globals, *parameters, *_code(module)]
    yield from (partial(module.set_named_metadata, name, None) for name in module.named_metadata)
    if str(module.data_layout):
        yield partial(setattr, module, "data_layout", "")
    for owner in owners:
        yield from (partial(owner.set_metadata, kind, None) for kind in getattr(owner, "metadata", ()))
        for name in ("flags", "attributes", "return_attributes"):
            yield from (partial(_without, owner, name, member) for member in sorted(getattr(owner, name, ())))
        for name, plain in _PLAIN.items():
            if getattr(owner, name, plain) != plain:
                yield partial(_reset, owner, name, plain)
        if isinstance(owner, irpy.GlobalValue) and owner.align is not None:
            yield partial(_reset, owner, "align", None)
        if isinstance(owner, irpy.Load | irpy.Store) and owner.ordering is not None:
            yield partial(_reset, owner, "ordering", None)
        if isinstance(owner, irpy.Function) and owner.calling_convention != "ccc" and not owner.uses:
            yield partial(_reset, owner, "calling_convention", "ccc")
        if isinstance(owner, irpy.CallBase) and any(owner.arg_attributes):
            yield partial(setattr, owner, "arg_attributes", [()] * len(owner.args))


@_listed
def _initializers(module: irpy.Module) -> Iterator[Edit]:
    for variable in module.globals:
        if variable.initializer is not None and variable.initializer != surgery.stand_in(variable.value_type):
            yield partial(setattr, variable, "initializer", surgery.stand_in(variable.value_type))


@_listed
def _operands(module: irpy.Module) -> Iterator[Edit]:
    for inst in _code(module):
        for index, operand in enumerate(inst.operands):
            if operand.type.is_sized and not isinstance(operand, irpy.Function):
                if operand != (zero := surgery.stand_in(operand.type)):
                    yield partial(inst.set_operand, index, zero)


@_listed
def _parameters(module: irpy.Module) -> Iterator[Edit]:
    def drop(function: irpy.Function) -> None:
        surgery.retype(function, function.function_type.return_type, [it for it in function.args if it.uses])

    for function in _definitions(module):
        if not function.uses and not all(parameter.uses for parameter in function.args):
            yield partial(drop, function)


@_listed
def _results(module: irpy.Module) -> Iterator[Edit]:
    def drop(function: irpy.Function) -> None:
        surgery.retype(function, module.context.void, function.args)

    yield from (partial(drop, it) for it in _definitions(module) if not (it.uses or it.return_type.is_void))


@_listed
def _bypasses(module: irpy.Module) -> Iterator[Edit]:
    """An instruction gives way to one of its operands, or to a one."""

    def bypass(inst: irpy.Instruction, replacement: irpy.Value) -> None:
        surgery.discard(inst, replacement)

    for inst in reversed(_code(module)):
        ones = [inst.type.const(1)] if inst.type.is_int_or_int_vector or inst.type.is_fp_or_fp_vector else []
        for other in dict.fromkeys([*inst.operands, *ones]):
            if other.type == inst.type and other != inst and not inst.is_terminator:
                yield partial(bypass, inst, other)


def _size(module: irpy.Module) -> int:
    return sum(len(function.instructions) for function in module.functions)


def _if_smaller(module: irpy.Module, edit: Callable[[], object]) -> None:
    before = _size(module)
    edit()
    if _size(module) >= before:
        raise irpy.IRValueError("no smaller")


def _free_values(module: irpy.Module) -> list[irpy.Instruction]:
    code = (inst for function in module.functions if not function.uses for inst in function.instructions)
    return [inst for inst in code if inst.type.is_sized and not inst.is_terminator]


@_listed
def _early_results(module: irpy.Module) -> Iterator[Edit]:
    """The function returns a value as soon as it has it."""

    def return_it(inst: irpy.Instruction, ends_block: bool) -> None:
        assert inst.function is not None and inst.block is not None
        function = surgery.retype(inst.function, inst.type, inst.function.args)
        b = surgery.cut_exits(inst.block)
        while ends_block and inst.next is not None:
            surgery.discard(inst.next)
        b.ret(inst)
        surgery.drop_unreachable(function)
        surgery.drop_unused(function)

    # The rest of its block may store the value, or may hold what is needed.
    for inst in _free_values(module):
        yield from (partial(_if_smaller, module, partial(return_it, inst, it)) for it in (True, False))


@_listed
def _new_parameters(module: irpy.Module) -> Iterator[Edit]:
    """An instruction gives way to a parameter, which can take any value."""

    def pass_in(inst: irpy.Instruction) -> None:
        assert inst.function is not None
        function = inst.function
        function = surgery.retype(function, function.function_type.return_type, function.args, [inst.type])
        surgery.discard(inst, function.args[-1])
        surgery.drop_unused(function)

    yield from (partial(pass_in, inst) for inst in reversed(_free_values(module)) if inst.uses)


@_listed
def _tidying(module: irpy.Module) -> Iterator[Edit]:
    pipelines: list[list[irpy.Pass]] = [
        ["inline", "globaldce"],
        ["sroa"],
        ["simplifycfg"],
        ["gvn"],
        ["instcombine"],
    ]
    yield from (partial(_if_smaller, module, partial(irpy.optimize, module, passes=it)) for it in pipelines)


REDUCTIONS: list[Reduction] = [
    _bodies,
    _globals,
    _exits,
    _dead_blocks,
    _instructions,
    _branches(0),
    _branches(-1),
    _dead_blocks,
    _single_dead_blocks,
    _merges,
    _cases,
    _bundles,
    _details,
    _parameters,
    _results,
]
SOLITARY: list[Reduction] = [
    _entries,
    _early_results,
    _new_parameters,
    _bypasses,
    _tidying,
    _initializers,
    _parts_of_bundles,
    _operands,
]
