"""x86's vector shifts as ordinary instructions. Optimisers rewrite them into those, and the interpreter has
no target's intrinsics."""

import re

import irpy

_NAME = re.compile(r"llvm\.x86\.(?:sse2|avx2|avx512)\.ps(ll|rl|ra)([iv]?)\.[wdq](?:\.\d+)?")
_OPCODES: dict[str, irpy.Opcode] = {"ll": "shl", "rl": "lshr", "ra": "ashr"}


def expand_x86_shifts(module: irpy.Module) -> None:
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
