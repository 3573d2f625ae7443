"""Attributes that are inferred, or kept, where they do not hold."""

import irpy

from .accesses import accessed_bytes, accessed_type, base_of, final_uses, is_address, is_plain, touches_memory
from .matching import (
    has_cycle,
    is_exact,
    known_callee,
    named,
    promises,
    reachable,
    reachable_blocks,
    runs_with_its_block,
)
from .witness import witness


def _pointers_without(function: irpy.Function, attribute: str) -> list[irpy.Argument]:
    """The pointer parameters on which the attribute could be inferred."""
    args = function.args if is_exact(function) else ()
    return [arg for arg in args if arg.type.is_pointer and not named(arg.attributes, attribute)]


@witness("define i32 @f(ptr %p) { %r = atomicrmw add ptr %p, i32 1 monotonic  ret i32 %r }")
def infer_read_only(function: irpy.Function, fixed: bool) -> None:
    """Infers `memory(read)` where no store or call writes, though atomic updates write too."""
    if not is_exact(function) or named(function.attributes, "memory"):
        return
    if any(named(arg.attributes, "writable", "inalloca", "preallocated") for arg in function.args):
        return
    overlooked = () if fixed else (irpy.AtomicRMW, irpy.AtomicCmpXchg)
    for inst in reachable(function):
        is_local = is_plain(inst) and isinstance(base_of(inst.pointer), irpy.Alloca)
        if inst.may_write_memory and not is_local and not isinstance(inst, overlooked):
            return
    function.attributes |= {"memory(read)"}


@witness("@g = global ptr null  define void @f(ptr %p) { store ptr %p, ptr @g  ret void }")
def infer_not_captured(function: irpy.Function, fixed: bool) -> None:
    """Infers `captures(none)` where only loads and stores use a pointer, though it may be what is stored."""
    for arg in _pointers_without(function, "captures"):
        if all(is_address(use) if fixed else is_plain(use.user) for use in final_uses(arg)):
            arg.attributes |= {"captures(none)"}


@witness("""
define i32 @f(ptr %p, i1 %c) {
  br i1 %c, label %read, label %skip
read:
  %v = load i32, ptr %p
  ret i32 %v
skip:
  ret i32 0
}""")
def infer_dereferenceable(function: irpy.Function, fixed: bool) -> None:
    """Infers `dereferenceable` from an access through a parameter, though the access may not run."""
    calls = [inst for inst in reachable(function) if isinstance(inst, irpy.CallBase)]
    if any(call.may_write_memory and not promises(call, "nofree") for call in calls):
        return
    for arg in _pointers_without(function, "dereferenceable"):
        accesses = [use.user for use in arg.uses if is_address(use)]
        if fixed:
            accesses = [
                inst for inst in accesses if inst.block == function.entry and runs_with_its_block(inst)
            ]
        # The padding at the end of an aggregate need not be there.
        sizes = [accessed_bytes(inst) for inst in accesses if accessed_type(inst).is_single_value]
        if sizes:
            arg.attributes |= {f"dereferenceable({max(sizes)})"}


@witness("""
@g = global i8 0
define i8 @f(ptr %p) {
  store i8 1, ptr %p
  %r = load i8, ptr @g
  ret i8 %r
}""")
def infer_no_alias(function: irpy.Function, fixed: bool) -> None:
    """Infers `noalias` on the only pointer parameter in use, though it may point at a variable."""
    touching = [inst for inst in reachable(function) if touches_memory(inst)]
    if not all(map(is_plain, touching)):
        return
    separate = irpy.Alloca if fixed else irpy.Alloca | irpy.GlobalVariable
    bases = {base for inst in touching if not isinstance(base := base_of(inst.pointer), separate)}
    for arg in _pointers_without(function, "noalias"):
        if bases == {arg}:
            arg.attributes |= {"noalias"}


@witness("""
define void @f(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %loop]
  %next = add i8 %i, 2
  %again = icmp ne i8 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}""")
def infer_will_return(function: irpy.Function, fixed: bool) -> None:
    """Infers `willreturn` where every loop has an exit, though it may never be taken."""
    if not is_exact(function) or not all(loop.exits for loop in irpy.LoopInfo(function).loops):
        return
    for inst in reachable(function):
        if isinstance(inst, irpy.CallBase) and not promises(inst, "willreturn"):
            return
        if getattr(inst, "volatile", False):
            return
    if not (fixed and has_cycle(reachable_blocks(function))):
        function.attributes |= {"willreturn"}


@witness("""
define internal i8 @first(i8 %x, i8 noundef %unused) { ret i8 %x }
define i8 @f(i8 %x) { %r = call i8 @first(i8 %x, i8 noundef 1)  ret i8 %r }""")
def poison_unused_arguments(function: irpy.Function, fixed: bool) -> None:
    """Passes poison for a number that the callee never uses, though the parameter may be `noundef`."""
    for call in reachable(function):
        callee = known_callee(call)
        for arg in callee.args if callee is not None else ():
            attributes = list(call.arg_attributes)
            is_number = arg.type.is_int_or_int_vector or arg.type.is_fp_or_fp_vector
            promised = arg.attributes | attributes[arg.index]
            if arg.uses or not is_number or promised & {"returned", "allocalign"}:
                continue
            if named(callee.attributes | call.attributes, "allocsize"):
                continue
            call.set_arg(arg.index, arg.type.poison)
            if fixed:
                arg.attributes -= {"noundef"}
                attributes[arg.index] -= {"noundef"}
                call.arg_attributes = attributes
