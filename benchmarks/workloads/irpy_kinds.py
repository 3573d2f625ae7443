"""Five kinds of code through irpy's `Builder`. `llvmlite_kinds.py` has their twins."""

import irpy
from workloads import GROUPS


def blocks(b, ctx, f):
    """A chain of tests, with two named blocks for each."""
    x, _, _ = f.args
    for k in range(GROUPS):
        taken, rest = f.add_block(f"case{k}"), f.add_block(f"next{k}")
        b.cond_br(b.fcmp("olt", x, k + 0.5), taken, rest)
        b.position_at_end(taken)
        b.ret(x)
        b.position_at_end(rest)
    return x


def structs(b, ctx, f):
    """Fields of structs in memory and in registers, with casts and keywords."""
    x, data, i = f.args
    i32, i64, double = ctx.i32, ctx.i64, ctx.double
    record = ctx.struct_type([i32, double, i64])
    for _ in range(GROUPS):
        count = b.load(i32, b.gep(record, data, [i, 0], inbounds=True), align=4)
        whole = b.load(record, b.gep(record, data, [b.sext(count, i64)], inbounds=True), align=8)
        x = b.fadd(b.extractvalue(whole, 1), b.sitofp(count, double))
        b.store(b.trunc(b.extractvalue(whole, 2), i32), data, align=4)
    return x


def variables(b, ctx, f):
    """Variables that change under `if_` and `else_`."""
    x, _, i = f.args
    total, count = b.variable(ctx.i64, i), b.variable(ctx.i64, 0)
    for k in range(GROUPS):
        with b.if_(b.icmp("slt", total.get(), k)):
            total.set(b.add(total.get(), i))
        if k % 2:
            with b.else_():
                count.set(b.add(count.get(), total.get()))
    return b.fadd(x, b.sitofp(count.get(), ctx.double))


def floats(b, ctx, f):
    """Arithmetic with Python's floats as operands, and fast-math flags."""
    x = y = f.args[0]
    for k in range(GROUPS):
        y = b.fadd(b.fmul(y, x, fast_math=True), 1 / (k + 1), fast_math=True)
        y = b.fdiv(b.fsub(y, 0.25 * k), b.fmul(x, 1.5, fast_math=["nnan", "ninf"]))
    return y


def intrinsics(b, ctx, f):
    x = y = f.args[0]
    for _ in range(GROUPS):
        power = b.intrinsic("pow", [b.intrinsic("sin", [y]), x])
        y = b.fadd(b.intrinsic("sqrt", [power]), y)
    return y


def build(functions, kind):
    add_groups = globals()[kind]
    m = irpy.Module("bench")
    ctx = m.context
    signature = ctx.function_type(ctx.double, [ctx.double, ctx.ptr, ctx.i64])
    for index in range(functions):
        f = m.add_function(f"f{index}", signature)
        b = irpy.Builder(f.add_block("entry"))
        b.ret(add_groups(b, ctx, f))
    return m
