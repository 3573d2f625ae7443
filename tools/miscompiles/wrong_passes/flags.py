"""Rewrites that compute the right bits, but let in poison."""

import irpy

from .matching import PURE, exact_log2, integer, reachable, replace, width
from .witness import witness


@witness("""
define i8 @f(i8 %x, i8 %y, i8 %z) {
  %a = add nsw i8 %x, %y
  %r = add nsw i8 %a, %z
  ret i8 %r
}""")
def reassociate(function: irpy.Function, fixed: bool) -> None:
    """Turns `(x + y) + z` into `x + (y + z)` with the flags that both had, though only `nuw` carries over."""
    for inst in reachable(function):
        match inst:
            case irpy.BinaryOp("add", irpy.BinaryOp("add", x, y) as inner, z):
                flags = inst.flags & inner.flags
                if fixed:
                    flags -= {"nsw"}
                b = irpy.Builder(inst)
                replace(inst, b.binary("add", x, b.binary("add", y, z, flags=flags), flags=flags))


@witness("define i8 @f(i8 %x) { %r = mul nsw i8 %x, -128  ret i8 %r }")
def multiply_by_shifting(function: irpy.Function, fixed: bool) -> None:
    """Turns `mul` by a power of two into `shl` with its flags, though the power may be the sign bit."""
    for inst in reachable(function):
        match inst:
            case irpy.BinaryOp("mul", x, factor) if (bits := exact_log2(factor)) is not None:
                flags = inst.flags - {"nsw"} if fixed and bits == width(x) - 1 else inst.flags
                replace(inst, irpy.Builder(inst).binary("shl", x, x.type.const(bits), flags=flags))


@witness("""
define i8 @f(i8 %x, i8 %y, i1 %c) {
  %a = udiv exact i8 %x, %y
  %b = udiv i8 %x, %y
  %r = select i1 %c, i8 %a, i8 %b
  ret i8 %r
}""")
def merge_equal_expressions(function: irpy.Function, fixed: bool) -> None:
    """Reuses an equal instruction that dominates, though it may have more flags."""
    tree = irpy.DominatorTree(function)
    seen: dict[object, list[irpy.Instruction]] = {}
    for inst in reachable(function):
        if not isinstance(inst, PURE):
            continue
        candidates = seen.setdefault((inst.opcode, inst.operands), [])
        for earlier in candidates:
            if earlier.is_identical_to_when_defined(inst) and tree.dominates(earlier, inst):
                if fixed:
                    earlier.intersect_flags(inst)
                replace(inst, earlier)
                break
        else:
            candidates.append(inst)


@witness("define i1 @f(i1 %c, i1 %x) { %r = select i1 %c, i1 %x, i1 false  ret i1 %r }")
def select_to_logic(function: irpy.Function, fixed: bool) -> None:
    """Turns a `select` of booleans into `and` or `or`, though the arm not chosen may be poison."""
    for inst in reachable(function):
        match inst:
            case irpy.Select(condition, yes, no) if condition.type == inst.type:
                if integer(no) == 0 or integer(yes) == 1:
                    opcode, arm = ("and", yes) if integer(no) == 0 else ("or", no)
                    b = irpy.Builder(inst)
                    replace(inst, b.binary(opcode, condition, b.freeze(arm) if fixed else arm))


def _is_simple_offset(value: irpy.Value) -> bool:
    match value:
        case irpy.GetElementPtr(element, _, (index,)) if value.type.is_pointer and value.address_space == 0:
            return width(index) <= 64 and not element.is_scalable
    return False


def _byte_offset(b: irpy.Builder, gep: irpy.GetElementPtr) -> irpy.Value:
    (index,) = gep.indices
    if width(index) < 64:
        index = b.sext(index, b.context.i64)
    return b.mul(index, gep.function.module.data_layout.size_of(gep.source_element_type))


@witness("""
define ptr @f(ptr %p) {
  %a = getelementptr i8, ptr %p, i64 1000
  %r = getelementptr inbounds i8, ptr %a, i64 0
  ret ptr %r
}""")
def merge_offsets(function: irpy.Function, fixed: bool) -> None:
    """Merges two `getelementptr`s and keeps the outer's `inbounds`, though the inner may lack it."""
    for outer in reachable(function):
        if _is_simple_offset(outer) and _is_simple_offset(inner := outer.pointer):
            inbounds = "inbounds" in outer.flags and (not fixed or "inbounds" in inner.flags)
            b = irpy.Builder(outer)
            offset = b.add(_byte_offset(b, inner), _byte_offset(b, outer))
            replace(outer, b.gep(b.context.i8, inner.pointer, [offset], inbounds=inbounds))
