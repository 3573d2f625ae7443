"""Sources that may do more than the interpreter sees, and of which nothing can therefore be concluded.

The interpreter does not hold code to promises such as `readonly`. To break one is undefined behaviour, which
explains anything, so a source is searched only if it can be shown to keep them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import irpy
from irpy.testing._footprints import Footprint, Footprints, Root, allowed_by

ALIASING_RULES = ("tbaa", "tbaa.struct", "noalias", "alias.scope", "invariant.load", "invariant.group")
_PROMISES = (
    "memory(",
    "readonly",
    "readnone",
    "writeonly",
    "captures(",
    "noalias",
    "dereferenceable",
    "initializes",
)
_LOOSE_FLOATS = re.compile(r'"[\w-]+-fp-math"="true"|"denormal-fp-math[\w-]*"="(?!ieee(,ieee)?")')


class BlindSpot(irpy.UnsupportedError):
    pass


def check_source(module: irpy.Module, is_inert: Callable[[irpy.Function], bool]) -> None:
    functions = [function for function in module.functions if not function.is_declaration]
    code = [inst for function in functions for inst in function.instructions]
    calls = [inst for inst in code if isinstance(inst, irpy.CallBase)]
    check_bundles(module)
    if any(_LOOSE_FLOATS.match(it) for function in functions for it in function.attributes):
        raise BlindSpot("an attribute loosens its floating point")
    if unclear := [inst for inst in code if _has_many_outcomes(inst)]:
        raise BlindSpot(f"the interpreter does not know all that this allows: {str(unclear[0]).strip()}")
    if _may_compare_merged_constants(module, code):
        raise BlindSpot("it compares pointers, and has equal constants that may be merged")
    if _disagree([inst for inst in code if isinstance(inst, irpy.Load | irpy.Store)]):
        raise BlindSpot("it uses one pointer in ways that exclude each other")
    may_break = any(map(_returns_another, functions))
    if any(map(_makes_a_promise, functions)) or any(map(_makes_a_promise, calls)):
        footprints = Footprints(module, is_inert)
        may_break |= any(_function_may_break(it, footprints) for it in functions)
        may_break |= any(_call_may_break(it, footprints) for it in calls)
    if may_break:
        raise BlindSpot("it may break a promise that an attribute makes")


def check_bundles(module: irpy.Module) -> None:
    """A bundle can mean anything, such as a further call."""
    code = (inst for function in module.functions for inst in function.instructions)
    for call in (inst for inst in code if isinstance(inst, irpy.CallBase)):
        for bundle in call.bundles:
            match call.callee.name, bundle:
                case "llvm.assume", ("nonnull" | "noundef" | "ignore", _):
                    pass
                case "llvm.assume", ("align" | "dereferenceable", [_, irpy.ConstantInt()]):
                    pass
                case _:
                    raise BlindSpot(f"the interpreter does not know the bundle {bundle[0]!r}")


def _has_many_outcomes(inst: irpy.Instruction) -> bool:
    match inst:
        case irpy.AtomicCmpXchg():
            return inst.weak
        case irpy.CallBase(callee) if callee.name.startswith("llvm.invariant.start"):
            return True
    return inst.type.is_fp_or_fp_vector and "fpmath" in inst.metadata


def _may_compare_merged_constants(module: irpy.Module, code: list[irpy.Instruction]) -> bool:
    contents = Counter(it.initializer for it in module.globals if it.constant)
    return any(
        it.constant and it.unnamed_addr and contents[it.initializer] > 1 for it in module.globals
    ) and any(isinstance(inst, irpy.ICmp) and inst.lhs.type.is_ptr_or_ptr_vector for inst in code)


def _disagree(accesses: list[irpy.Load | irpy.Store]) -> bool:
    """Whether one pointer is used in ways that exclude each other: under two aliasing rules, or as an `i12`
    and as a type that shows its spare bits."""
    by_pointer = defaultdict(list)
    for access in accesses:
        by_pointer[access.pointer].append(access)
    for group in by_pointer.values():
        stored = {it.value.type for it in group if isinstance(it, irpy.Store)}
        loaded = {it.type for it in group if isinstance(it, irpy.Load)}
        rules = {tuple(map(it.metadata.get, ALIASING_RULES)) for it in group} - {
            (None,) * len(ALIASING_RULES)
        }
        is_invariant = any("invariant.load" in it.metadata for it in group)
        if stored and (len(rules) > 1 or is_invariant):
            return True
        if any(ty.primitive_size_in_bits % 8 and loaded - {ty} for ty in stored):
            return True
    return False


def _returns_another(function: irpy.Function) -> bool:
    promised = [it for it in function.args if "returned" in it.attributes]
    exits = (block.terminator for block in function.blocks if promised)
    return any(isinstance(it, irpy.Return) and it.value != promised[0] for it in exits)


def _makes_a_promise(holder: irpy.Function | irpy.CallBase) -> bool:
    lists = (
        [it.attributes for it in holder.args] if isinstance(holder, irpy.Function) else holder.arg_attributes
    )
    attributes = holder.attributes.union(holder.return_attributes, *lists)
    return _is_tail(holder) or any(it.startswith(_PROMISES) for it in attributes)


def _is_tail(value: irpy.Value) -> bool:
    return isinstance(value, irpy.Call) and value.tail in ("tail", "musttail")


def _exceeds(footprint: Footprint, attributes: frozenset[str], parameters: Sequence[frozenset[str]]) -> bool:
    return any(
        action not in allowed_by(attributes, None if place is None else parameters[place])
        for action, place in footprint
        if place is None or place < len(parameters)
    )


def _function_may_break(function: irpy.Function, footprints: Footprints) -> bool:
    if _exceeds(footprints.of[function], function.attributes, [it.attributes for it in function.args]):
        return True
    return any(it.startswith("dereferenceable") for it in function.return_attributes) and any(
        action == "return" and isinstance(root, irpy.Alloca) for action, root in footprints.actions(function)
    )


def _call_may_break(call: irpy.CallBase, footprints: Footprints) -> bool:
    pointers = {index for index, arg in enumerate(call.args) if arg.type.is_ptr_or_ptr_vector}
    footprint = {(action, place) for action, place in footprints.of_call(call) if place in {*pointers, None}}
    if _exceeds(footprint, call.attributes, call.arg_attributes):
        return True
    roots = {place: footprints.roots(call.args[place]) for _, place in footprint if place is not None}
    if _is_tail(call) and any(isinstance(root, irpy.Alloca) for found in roots.values() for root in found):
        return True
    callee = call.callee
    if not isinstance(callee, irpy.Function) or callee.is_declaration:
        return False
    written = {place for action, place in footprint if action == "write"}
    others = {place for _, place in footprint}
    for place, own in roots.items():
        if "noalias" in call.arg_attributes[place].union(*(it.attributes for it in callee.args[place:][:1])):
            for other in others - {place} if place in written else written - {place}:
                theirs: set[Root] = {None} if other is None else roots[other]
                if own & theirs or not _is_fresh(own) and not _is_fresh(theirs):
                    return True
    return False


def _is_fresh(roots: set[Root]) -> bool:
    """Whether no pointer from elsewhere reaches them."""
    return all(
        isinstance(it, irpy.Alloca) or isinstance(it, irpy.Argument) and "noalias" in it.attributes
        for it in roots
    )
