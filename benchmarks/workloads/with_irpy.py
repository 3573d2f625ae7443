"""The workload through irpy's ordinary `Builder`."""

import irpy
from workloads import GROUPS


def mixed(b, i64, sink, value, i, data, groups):
    for k in range(groups):
        total = b.add(value, i)
        product = b.mul(total, k % GROUPS + 3)
        chosen = b.select(b.icmp("slt", product, total), product, total)
        address = b.gep(i64, data, [i])
        loaded = b.load(i64, address)
        b.store(chosen, address)
        value = b.call(sink, [loaded, chosen])
    return value


def named(b, i64, sink, value, i, data, groups):
    for k in range(groups):
        total = b.add(value, i, name="total")
        product = b.mul(total, k % GROUPS + 3, name="product")
        chosen = b.select(b.icmp("slt", product, total, name="less"), product, total, name="chosen")
        address = b.gep(i64, data, [i], name="address")
        loaded = b.load(i64, address, name="loaded")
        b.store(chosen, address)
        value = b.call(sink, [loaded, chosen], name="value")
    return value


def integers(b, i64, sink, value, i, data, groups):
    for k in range(groups):
        total = b.add(value, k)
        product = b.mul(total, k % GROUPS + 3)
        chosen = b.select(b.icmp("slt", product, 1000), product, -k)
        address = b.gep(i64, data, [k])
        loaded = b.load(i64, address)
        b.store(chosen, address)
        value = b.call(sink, [loaded, k])
    return value


def build(functions, style="mixed", loops=1, groups=GROUPS):
    add_groups = {"mixed": mixed, "named": named, "integers": integers}[style]
    m = irpy.Module("bench")
    ctx = m.context
    i64 = ctx.i64
    sink = m.declare("sink", ctx.function_type(i64, [i64, i64]))
    signature = ctx.function_type(i64, [ctx.ptr, i64])
    for index in range(functions):
        f = m.add_function(f"f{index}", signature)
        data, n = f.args
        before = f.add_block("entry")
        b = irpy.Builder(before)
        value = n
        for _ in range(loops):
            loop, after = f.add_block("loop"), f.add_block("exit")
            b.br(loop)
            b.position_at_end(loop)
            i, carried = b.phi(i64), b.phi(i64)
            i.add_incoming(0, before)
            carried.add_incoming(value, before)
            value = add_groups(b, i64, sink, carried, i, data, groups)
            following = b.add(i, 1)
            i.add_incoming(following, loop)
            carried.add_incoming(value, loop)
            b.cond_br(b.icmp("slt", following, n), loop, after)
            b.position_at_end(after)
            before = after
        b.ret(value)
    return m


def build_stamped(functions, inlines):
    """Each function repeats a body of six groups four times, with `b.inline` or call by call."""
    m = irpy.Module("bench")
    ctx = m.context
    i64 = ctx.i64
    sink = m.declare("sink", ctx.function_type(i64, [i64, i64]))
    signature = ctx.function_type(i64, [i64, i64, ctx.ptr])
    body = m.add_function("body", signature)
    b = irpy.Builder(body.add_block("entry"))
    b.ret(mixed(b, i64, sink, *body.args, 6))
    for index in range(functions):
        f = m.add_function(f"f{index}", signature)
        value, i, data = f.args
        b = irpy.Builder(f.add_block("entry"))
        for _ in range(4):
            value = b.inline(body, [value, i, data]) if inlines else mixed(b, i64, sink, value, i, data, 6)
        b.ret(value)
    return m
