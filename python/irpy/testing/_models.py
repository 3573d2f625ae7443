"""Calls that the search must see otherwise than the interpreter does, rewritten as ordinary instructions."""

import re

import irpy

_NAME = re.compile(r"llvm\.x86\.(?:sse2|avx2|avx512)\.ps(ll|rl|ra)([iv]?)\.[wdq](?:\.\d+)?")
_OPCODES: dict[str, irpy.Opcode] = {"ll": "shl", "rl": "lshr", "ra": "ashr"}
_COMPARISONS = frozenset("memcmp bcmp strcmp strncmp strcoll strcasecmp strncasecmp".split())
_ASKS_THE_OPTIMISER = ("llvm.objectsize", "llvm.is.constant", "llvm.allow.", "llvm.experimental.widenable.")
# Each C library rounds these in its own way.
_INEXACT = re.compile(
    r"(llvm\.)?(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p)?|powi?"
    r"|cbrt|hypot|erfc?|[lt]gamma)([fl]|\..*)?"
)


def loosen(module: irpy.Module) -> None:
    """Lets a source's calls give every result that they may, where the interpreter knows just one."""
    for function in (it for it in module.functions if it.is_declaration):
        for call in function.users:
            if not isinstance(call, irpy.Call) or call.callee != function:
                continue
            if function.name in _COMPARISONS and call.type.is_integer:
                _loosen_comparison(call)
            elif function.name.startswith(_ASKS_THE_OPTIMISER):
                call.replace_all_uses_with(irpy.Builder(call).freeze(call.type.poison))
            elif _INEXACT.fullmatch(function.name) and call.type.is_fp_or_fp_vector:
                call.flags |= {"afn"}


def _loosen_comparison(call: irpy.Call) -> None:
    """C fixes only the sign of what `memcmp` and its like return, and for `bcmp` not even that."""
    assert call.next is not None
    uses = [(use.user, use.index) for use in call.uses if not _asks_for_the_sign(use.user)]
    b = irpy.Builder(call.next, fold=False)
    loose = b.select(b.icmp("eq", call, 0), call, b.freeze(call.type.poison))
    for user, index in uses:
        if isinstance(user, irpy.Instruction):
            user.set_operand(index, loose)


def _asks_for_the_sign(user: irpy.Value) -> bool:
    match user:
        case irpy.ICmp("eq" | "ne", _, irpy.ConstantInt(signed=0)):
            return True
        case irpy.ICmp("slt" | "sle" | "sgt" | "sge", irpy.Call(callee), irpy.ConstantInt(signed=0)):
            return callee.name != "bcmp"
    return False


def expand_x86_shifts(module: irpy.Module) -> None:
    """Optimisers turn these into ordinary shifts, and the interpreter has no target's intrinsics."""
    for function in module.functions:
        if found := _NAME.fullmatch(function.name):
            for call in function.users:
                if isinstance(call, irpy.Call) and call.callee == function:
                    call.replace_all_uses_with(_shift(call, _OPCODES[found[1]], found[2]))
                    call.erase()


def _shift(call: irpy.Call, opcode: irpy.Opcode, form: str) -> irpy.Value:
    """A count of the lane's width or more shifts every bit out."""
    b, ctx, ty = irpy.Builder(call, fold=False), call.context, call.type
    if len(call.args) != 2 or not isinstance(ty, irpy.VectorType):
        raise irpy.UnsupportedError(f"{call} is not of the intrinsic's type")
    (value, count), last = call.args, ty.scalar_size_in_bits - 1
    if not form:
        # One count for all lanes, in the low 64 bits of a vector.
        count = b.extractelement(b.bitcast(count, ctx.vector_type(ctx.i64, 2)), 0)
    is_within = b.icmp("ule", count, last)
    count = b.select(is_within, count, count.type.const(last))
    if form != "v":
        lane = b.trunc(b.zext(count, ctx.i128), ty.element_type)
        count = b.shufflevector(b.insertelement(ty.poison, lane, 0), ty.poison, [0] * ty.length)
    shifted = b.binary(opcode, value, count)
    return shifted if opcode == "ashr" else b.and_(shifted, b.select(is_within, ty.const(-1), ty.zero))
