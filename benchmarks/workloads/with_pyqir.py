"""The mixed workload through pyqir. It has no select, gep, load or store, so other instructions stand in."""

import pyqir

from workloads import GROUPS


def build(functions):
    ctx = pyqir.Context()
    m, b, i64 = pyqir.Module(ctx, "bench"), pyqir.Builder(ctx), pyqir.IntType(ctx, 64)
    signature, less = pyqir.FunctionType(i64, [i64, i64]), pyqir.IntPredicate.SLT
    sink = pyqir.Function(signature, pyqir.Linkage.EXTERNAL, "sink", m)
    for index in range(functions):
        f = pyqir.Function(signature, pyqir.Linkage.EXTERNAL, f"f{index}", m)
        data, n = f.params
        before, loop, after = (pyqir.BasicBlock(ctx, name, f) for name in ("entry", "loop", "exit"))
        b.insert_at_end(before)
        b.br(loop)
        b.insert_at_end(loop)
        i, carried = b.phi(i64), b.phi(i64)
        i.add_incoming(pyqir.const(i64, 0), before)
        carried.add_incoming(n, before)
        value = carried
        for k in range(GROUPS):
            total = b.add(value, i)
            product = b.mul(total, pyqir.const(i64, k + 3))
            chosen = b.zext(b.icmp(less, product, total), i64)
            address = b.add(data, i)
            loaded = b.xor(address, data)
            b.or_(chosen, address)
            value = b.call(sink, [loaded, chosen])
        following = b.add(i, pyqir.const(i64, 1))
        i.add_incoming(following, loop)
        carried.add_incoming(value, loop)
        b.condbr(b.icmp(less, following, n), loop, after)
        b.insert_at_end(after)
        b.ret(value)
    return m
