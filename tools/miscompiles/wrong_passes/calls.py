"""Rewrites that forget something that a callee, or a caller, can do."""

import irpy

from .accesses import Access, base_of, cannot_observe, covers, escapes, reads_memory, remove_overwritten
from .matching import (
    LOCAL_LINKAGES,
    drop_metadata,
    known_callee,
    named,
    preceding,
    promises,
    reachable,
    replace,
)
from .witness import witness

_PASSED_IN_MEMORY = ("byval", "inalloca", "preallocated")


def _only_reads(inst: irpy.Instruction) -> bool:
    if not isinstance(inst, irpy.Call) or inst.bundles or inst.tail == "musttail":
        return False
    return not inst.may_write_memory and not inst.type.is_token and not promises(inst, "convergent")


@witness("""
define internal void @wait(i1 %c) nounwind memory(none) {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %done
done:
  ret void
}
define void @f(i1 %c) { call void @wait(i1 %c)  ret void }""")
def remove_unused_calls(function: irpy.Function, fixed: bool) -> None:
    """Removes an unused call that writes nothing, though it may never return."""
    for inst in reachable(function):
        if _only_reads(inst) and not inst.uses and not (fixed and inst.has_side_effects):
            inst.erase()


@witness("""
define internal i8 @get(ptr %p) memory(read) { %v = load i8, ptr %p  ret i8 %v }
define i8 @f(ptr %p) {
  %a = call i8 @get(ptr %p)
  store i8 1, ptr %p
  %b = call i8 @get(ptr %p)
  ret i8 %b
}""")
def merge_reading_calls(function: irpy.Function, fixed: bool) -> None:
    """Reuses an equal call that only reads, though memory may have changed since."""
    for call in reachable(function):
        if not _only_reads(call) or call.type.is_void:
            continue
        for inst in preceding(call):
            if inst.is_identical_to(call):
                drop_metadata(inst)
                replace(call, inst)
                break
            if fixed and reads_memory(call) and inst.may_write_memory:
                break


@witness("""
@g = global i8 0
declare void @report()
define void @f() {
  store i8 1, ptr @g
  call void @report()
  store i8 2, ptr @g
  ret void
}""")
def remove_store_before_call(function: irpy.Function, fixed: bool) -> None:
    """Takes it that a call reads only through its arguments, though it may know the address already."""

    def is_harmless(inst: irpy.Instruction, store: Access) -> bool:
        if not fixed and isinstance(inst, irpy.Call):
            return all(base_of(arg) != base_of(store.pointer) for arg in inst.args)
        return cannot_observe(inst, store)

    remove_overwritten(function, covers, is_harmless)


def _modes(function: irpy.Function) -> set[str]:
    """The attributes that change what a body means."""
    strings = {attribute for attribute in function.attributes if attribute.startswith('"')}
    return strings | named(function.attributes, "strictfp", "null_pointer_is_valid", "vscale_range")


def _can_inline(call: irpy.Call, callee: irpy.Function) -> bool:
    # A slot that is made once cannot show what an earlier call left in it.
    unwanted = irpy.CallBase if call.block == call.function.entry else irpy.CallBase | irpy.Alloca
    return (
        not callee.function_type.is_vararg
        and callee.personality is None
        and callee.gc is None
        and _modes(callee) == _modes(call.function)
        and not any(isinstance(inst, unwanted | irpy.IndirectBr) for inst in callee.instructions)
        and any(isinstance(inst, irpy.Return) for inst in reachable(callee))
        and not any(named(arg.attributes, "inalloca", "preallocated", "swifterror") for arg in callee.args)
    )


@witness("""
define internal void @clear(ptr byval(i32) align 4 %p) { store i32 0, ptr %p  ret void }
define i32 @f() {
  %p = alloca i32
  store i32 1, ptr %p
  call void @clear(ptr byval(i32) align 4 %p)
  %r = load i32, ptr %p
  ret i32 %r
}""")
def inline_leaves(function: irpy.Function, fixed: bool) -> None:
    """Inlines a function that calls nothing, though a `byval` parameter needs a copy."""
    for call in reachable(function):
        if (callee := known_callee(call)) is None or not _can_inline(call, callee):
            continue
        attributes = [*call.arg_attributes, *(arg.attributes for arg in callee.args)]
        if fixed and any(named(each, "byval") for each in attributes):
            continue
        body = callee.clone()
        for arg in body.args:
            arg.attributes = ()
        for inst in body.instructions:
            drop_metadata(inst)
        if "mustprogress" not in callee.attributes:
            function.attributes -= {"mustprogress"}
        result = irpy.Builder(call).inline(body, call.args)
        if result is not None:
            call.replace_all_uses_with(result)
        call.erase()
        body.erase()


@witness("""
define i8 @f(i8 %x) { ret i8 %x }
define i8 @caller() { %r = call i8 @f(i8 3)  ret i8 %r }""")
def propagate_constant_arguments(function: irpy.Function, fixed: bool) -> None:
    """Replaces a parameter by the number that every call passes, though other modules may call too."""
    uses = function.uses
    if not uses or (fixed and function.linkage not in LOCAL_LINKAGES):
        return
    if all(known_callee(use.user) == function and use.index == len(use.user.args) for use in uses):
        for arg in function.args:
            value, *others = {use.user.args[arg.index] for use in uses}
            if not others and isinstance(value, irpy.ConstantInt | irpy.ConstantFP):
                arg.replace_all_uses_with(value)


@witness("""
@saved = internal global ptr null
define internal i8 @peek() { %p = load ptr, ptr @saved  %v = load i8, ptr %p  ret i8 %v }
define i8 @f() {
  %p = alloca i8
  store i8 1, ptr %p
  store ptr %p, ptr @saved
  %r = call i8 @peek()
  store ptr null, ptr @saved
  ret i8 %r
}""")
def mark_tail_calls(function: irpy.Function, fixed: bool) -> None:
    """Marks `tail` each call that is passed no stack slot, though it may reach one in another way."""
    calls = [inst for inst in reachable(function) if isinstance(inst, irpy.CallBase)]
    if function.function_type.is_vararg or any(promises(call, "returns_twice") for call in calls):
        return
    slots = {inst for inst in function.instructions if isinstance(inst, irpy.Alloca)}
    slots |= {arg for arg in function.args if named(arg.attributes, *_PASSED_IN_MEMORY)}
    if fixed and any(map(escapes, slots)):
        return
    for call in calls:
        is_intrinsic = isinstance(call.callee, irpy.Function) and call.callee.is_intrinsic
        if isinstance(call, irpy.Call) and call.tail is None and not call.bundles and not is_intrinsic:
            if slots.isdisjoint(map(base_of, call.args)):
                call.tail = "tail"
