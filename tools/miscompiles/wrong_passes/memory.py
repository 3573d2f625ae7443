"""Loads and stores that are moved or removed on too hopeful a view of memory."""

import irpy

from .accesses import (
    Access,
    base_of,
    cannot_change,
    cannot_observe,
    covers,
    escapes,
    forward_to_loads,
    in_separate_objects,
    is_plain,
    remove_overwritten,
)
from .matching import LOCAL_LINKAGES, PURE, preceding, reachable, replace
from .witness import witness


@witness("""
define i32 @f(i32 %x, i8 %y) {
  %p = alloca i32
  %q = getelementptr i8, ptr %p, i64 1
  store i32 %x, ptr %p
  store i8 %y, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}""")
def forward_past_overlap(function: irpy.Function, fixed: bool) -> None:
    """Forwards a value to a load past a store at another offset, though the two may partly overlap."""

    def is_harmless(inst: irpy.Instruction, load: Access) -> bool:
        overlaps = is_plain(inst, irpy.Store) and irpy.alias(inst, load) == "partial"
        return cannot_change(inst, load) or (overlaps and not fixed)

    forward_to_loads(function, is_harmless)


@witness("""
declare void @change(ptr)
define i32 @f() {
  %p = alloca i32
  store i32 1, ptr %p
  call void @change(ptr %p)
  %r = load i32, ptr %p
  ret i32 %r
}""")
def forward_slots_past_calls(function: irpy.Function, fixed: bool) -> None:
    """Takes it that no call changes a stack slot, though its address may have escaped."""

    def is_harmless(inst: irpy.Instruction, load: Access) -> bool:
        slot = base_of(load.pointer)
        if isinstance(inst, irpy.Call) and isinstance(slot, irpy.Alloca) and not (fixed and escapes(slot)):
            return True
        return cannot_change(inst, load)

    forward_to_loads(function, is_harmless)


@witness("define void @f(ptr %p) { store i32 -1, ptr %p  store i8 0, ptr %p  ret void }")
def remove_store_under_narrower(function: irpy.Function, fixed: bool) -> None:
    """Removes a store before another to the same address, though the later one may be narrower."""
    remove_overwritten(function, lambda later, earlier: not fixed or covers(later, earlier), cannot_observe)


@witness("define i8 @f(ptr %p, ptr %q) { store i8 1, ptr %p  %r = load i8, ptr %q  ret i8 %r }")
def schedule_loads_early(function: irpy.Function, fixed: bool) -> None:
    """Moves a load above stores that have another base pointer, though two bases may be one object."""

    def can_pass(load: irpy.Load, inst: irpy.Instruction) -> bool:
        if is_plain(inst, irpy.Store):
            if fixed:
                return in_separate_objects(load, inst)
            return base_of(load.pointer) != base_of(inst.pointer)
        return inst != load.pointer and (isinstance(inst, PURE) or is_plain(inst, irpy.Load))

    for load in reachable(function):
        if is_plain(load, irpy.Load):
            for inst in list(preceding(load)):
                if not can_pass(load, inst):
                    break
                load.insert_before(inst)


@witness("define void @f(ptr %p) { %v = load volatile i32, ptr %p  ret void }")
def remove_unused_loads(function: irpy.Function, fixed: bool) -> None:
    """Removes a load whose value nothing uses, though it may be volatile."""
    for inst in reversed(list(reachable(function))):
        is_load = isinstance(inst, irpy.Load) and inst.ordering is None and not (fixed and inst.volatile)
        if (is_load or isinstance(inst, PURE)) and not inst.uses:
            inst.erase()


@witness("""
@g = internal global i32 7
define internal void @set(ptr %p) { store i32 1, ptr %p  ret void }
define i32 @f() {
  call void @set(ptr @g)
  %r = load i32, ptr @g
  ret i32 %r
}""")
def fold_unwritten_variables(function: irpy.Function, fixed: bool) -> None:
    """Reads the initialiser of an internal variable that no store names, though its address may escape."""
    for load in reachable(function):
        if not is_plain(load, irpy.Load) or not isinstance(variable := load.pointer, irpy.GlobalVariable):
            continue
        if variable.linkage not in LOCAL_LINKAGES or variable.externally_initialized:
            continue
        others = [user for user in variable.users if not is_plain(user, irpy.Load)]
        is_stored = any(isinstance(user, irpy.Store) and user.pointer == variable for user in others)
        if variable.value_type == load.type and not (others if fixed else is_stored):
            replace(load, variable.initializer)
