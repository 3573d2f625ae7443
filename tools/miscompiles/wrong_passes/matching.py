"""Walking, matching and replacing code. Nothing here is wrong on purpose."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

import irpy

PURE = (irpy.BinaryOp, irpy.UnaryOp, irpy.Cast, irpy.ICmp, irpy.FCmp, irpy.Select, irpy.GetElementPtr)
PLAIN_JUMPS = (irpy.Branch, irpy.Switch)
LOCAL_LINKAGES = ("internal", "private")


def reachable_blocks(function: irpy.Function) -> list[irpy.Block]:
    """Each after its dominators. Unreachable code is left out, since a value there may use itself."""
    tree, blocks = irpy.DominatorTree(function), [function.entry]
    for block in blocks:
        blocks.extend(tree.children(block))
    return blocks


def reachable(function: irpy.Function) -> Iterator[irpy.Instruction]:
    instructions = [inst for block in reachable_blocks(function) for inst in block.instructions]
    return (inst for inst in instructions if not inst.is_erased)


def preceding(inst: irpy.Instruction) -> Iterator[irpy.Instruction]:
    """What comes before it in its block, the nearest first."""
    while (inst := inst.previous) is not None:
        yield inst


def following(inst: irpy.Instruction) -> Iterator[irpy.Instruction]:
    while (inst := inst.next) is not None:
        yield inst


def runs_with_its_block(inst: irpy.Instruction) -> bool:
    return not any(earlier.has_side_effects for earlier in preceding(inst))


def has_cycle(blocks: Iterable[irpy.Block]) -> bool:
    """Unlike `LoopInfo`, this sees a cycle with several entries."""
    try:
        TopologicalSorter({block: block.successors for block in blocks}).prepare()
    except CycleError:
        return True
    return False


def replace(inst: irpy.Instruction, value: irpy.Value) -> None:
    inst.replace_all_uses_with(value)
    inst.erase()


def drop_metadata(inst: irpy.Instruction) -> None:
    for name in inst.metadata.keys() - {"dbg"}:
        inst.set_metadata(name, None)


def scalar_constant(value: irpy.Value) -> irpy.Constant | None:
    """A scalar constant itself, or the one in every lane of a vector."""
    if not isinstance(value, irpy.Constant):
        return None
    return value.splat_value if value.type.is_vector else value


def integer(value: irpy.Value, *, signed: bool = False) -> int | None:
    constant = scalar_constant(value)
    if not isinstance(constant, irpy.ConstantInt):
        return None
    return constant.signed if signed else constant.unsigned


def exact_log2(value: irpy.Value) -> int | None:
    number = integer(value)
    return number.bit_length() - 1 if number and number.bit_count() == 1 else None


def width(value: irpy.Value) -> int:
    return value.type.scalar_size_in_bits


def named(attributes: Iterable[str], *names: str) -> set[str]:
    """The attributes with one of these names, whatever their arguments."""
    return {attribute for attribute in attributes if attribute.replace("(", " ").split()[0] in names}


def promises(call: irpy.CallBase, attribute: str) -> bool:
    declared = call.callee.attributes if isinstance(call.callee, irpy.Function) else ()
    return attribute in call.attributes or attribute in declared


def is_exact(function: irpy.Function) -> bool:
    """Whether this body is the one that runs, whatever the module is linked with."""
    return (
        not function.is_declaration
        and function.linkage in ("external", *LOCAL_LINKAGES)
        and not function.attributes & {"naked", "optnone"}
    )


def known_callee(inst: irpy.Value) -> irpy.Function | None:
    """The function whose body an ordinary call is sure to run."""
    match inst:
        case irpy.Call(irpy.Function() as callee) if (
            is_exact(callee)
            and inst.function_type == callee.function_type
            and inst.calling_convention == callee.calling_convention
            and inst.tail != "musttail"
            and not inst.bundles
        ):
            return callee
    return None
