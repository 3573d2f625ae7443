"""Questions about memory, and two rewrites that are right if their callbacks are."""

from collections.abc import Callable, Iterator

import irpy

from .matching import drop_metadata, following, named, preceding, reachable, replace

Access = irpy.Load | irpy.Store
Question = Callable[[irpy.Instruction, Access], bool]


def is_plain(inst: irpy.Value, kind: type = Access) -> bool:
    """Whether it is an access of that kind, and neither volatile nor atomic."""
    return isinstance(inst, kind) and not inst.volatile and inst.ordering is None


def reads_memory(inst: irpy.Instruction) -> bool:
    """The copy of a `byval` argument is a read, whatever the callee promises."""
    if isinstance(inst, irpy.CallBase):
        declared = (
            [arg.attributes for arg in inst.callee.args] if isinstance(inst.callee, irpy.Function) else []
        )
        if any(named(attributes, "byval") for attributes in (*inst.arg_attributes, *declared)):
            return True
    return inst.may_read_memory


def touches_memory(inst: irpy.Instruction) -> bool:
    return reads_memory(inst) or inst.may_write_memory


def accessed_type(access: Access) -> irpy.Type:
    return access.type if isinstance(access, irpy.Load) else access.value.type


def accessed_bytes(access: Access) -> int:
    return access.function.module.data_layout.store_size_of(accessed_type(access))


def base_of(pointer: irpy.Value) -> irpy.Value:
    while isinstance(pointer, irpy.GetElementPtr):
        pointer = pointer.pointer
    return pointer


def in_separate_objects(a: Access, b: Access) -> bool:
    bases = {base_of(a.pointer), base_of(b.pointer)}
    has_slot = any(isinstance(base, irpy.Alloca) for base in bases)
    # No argument points at a slot that is made after the call begins.
    kinds = irpy.Alloca | irpy.GlobalVariable | irpy.Argument if has_slot else irpy.GlobalVariable
    return len(bases) == 2 and all(isinstance(base, kinds) for base in bases)


def final_uses(pointer: irpy.Value) -> Iterator[irpy.Use]:
    """The uses of a pointer and of its offsets."""
    pointers = [pointer]
    for derived in pointers:
        for use in derived.uses:
            if isinstance(use.user, irpy.GetElementPtr):
                pointers.append(use.user)
            else:
                yield use


def is_address(use: irpy.Use) -> bool:
    return is_plain(use.user) and use.index == len(use.user.operands) - 1


def escapes(pointer: irpy.Value) -> bool:
    return not all(map(is_address, final_uses(pointer)))


def cannot_change(inst: irpy.Instruction, access: Access) -> bool:
    if is_plain(inst, irpy.Store):
        return irpy.alias(inst, access) == "no"
    return not inst.may_write_memory


def cannot_observe(inst: irpy.Instruction, store: irpy.Store) -> bool:
    if is_plain(inst):
        return isinstance(inst, irpy.Store) or irpy.alias(inst, store) == "no"
    return not reads_memory(inst) and not inst.has_side_effects


def covers(later: irpy.Store, earlier: irpy.Store) -> bool:
    """Whether a store to the same address sets every bit that the earlier one did."""
    new, old = later.value.type, earlier.value.type
    return new == old or (not old.is_scalable and new.primitive_size_in_bits >= 8 * accessed_bytes(earlier))


def forward_to_loads(function: irpy.Function, is_harmless: Question) -> None:
    """Replaces a load by what its block last stored to that address, or loaded from it."""
    for load in reachable(function):
        if not is_plain(load, irpy.Load):
            continue
        for inst in preceding(load):
            if is_plain(inst) and inst.pointer == load.pointer and accessed_type(inst) == load.type:
                drop_metadata(inst)
                replace(load, inst if isinstance(inst, irpy.Load) else inst.value)
                break
            if not is_harmless(inst, load):
                break


def remove_overwritten(function: irpy.Function, overwrites: Question, is_harmless: Question) -> None:
    """Erases a store that a later one of its block overwrites."""
    for store in reachable(function):
        if not is_plain(store, irpy.Store):
            continue
        for inst in following(store):
            if is_plain(inst, irpy.Store) and inst.pointer == store.pointer and overwrites(inst, store):
                store.erase()
                break
            if not is_harmless(inst, store):
                break
