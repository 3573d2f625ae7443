"""The workload, and the random forest of the examples, through `llvmlite.ir`."""

from llvmlite import ir

from workloads import GROUPS

i64 = ir.IntType(64)


def mixed(b, sink, value, i, data):
    for k in range(GROUPS):
        total = b.add(value, i)
        product = b.mul(total, i64(k + 3))
        chosen = b.select(b.icmp_signed("<", product, total), product, total)
        address = b.gep(data, [i], source_etype=i64)
        loaded = b.load(address, typ=i64)
        b.store(chosen, address)
        value = b.call(sink, [loaded, chosen])
    return value


def named(b, sink, value, i, data):
    for k in range(GROUPS):
        total = b.add(value, i, name="total")
        product = b.mul(total, i64(k + 3), name="product")
        chosen = b.select(b.icmp_signed("<", product, total, name="less"), product, total, name="chosen")
        address = b.gep(data, [i], source_etype=i64, name="address")
        loaded = b.load(address, typ=i64, name="loaded")
        b.store(chosen, address)
        value = b.call(sink, [loaded, chosen], name="value")
    return value


def integers(b, sink, value, i, data):
    for k in range(GROUPS):
        total = b.add(value, i64(k))
        product = b.mul(total, i64(k + 3))
        chosen = b.select(b.icmp_signed("<", product, i64(1000)), product, i64(-k))
        address = b.gep(data, [i64(k)], source_etype=i64)
        loaded = b.load(address, typ=i64)
        b.store(chosen, address)
        value = b.call(sink, [loaded, i64(k)])
    return value


def build(functions, style="mixed"):
    add_groups = {"mixed": mixed, "named": named, "integers": integers}[style]
    m = ir.Module("bench")
    sink = ir.Function(m, ir.FunctionType(i64, [i64, i64]), "sink")
    signature = ir.FunctionType(i64, [ir.PointerType(), i64])
    for index in range(functions):
        f = ir.Function(m, signature, f"f{index}")
        data, n = f.args
        before, loop, after = (f.append_basic_block(name) for name in ("entry", "loop", "exit"))
        b = ir.IRBuilder(before)
        b.branch(loop)
        b.position_at_end(loop)
        i, carried = b.phi(i64), b.phi(i64)
        i.add_incoming(i64(0), before)
        carried.add_incoming(n, before)
        value = add_groups(b, sink, carried, i, data)
        following = b.add(i, i64(1))
        i.add_incoming(following, loop)
        carried.add_incoming(value, loop)
        b.cbranch(b.icmp_signed("<", following, n), loop, after)
        b.position_at_end(after)
        b.ret(value)
    return m


def build_forest(trees, features, classes):
    m = ir.Module("forest")
    single, double, ptr = ir.FloatType(), ir.DoubleType(), ir.PointerType()
    vote = ir.Function(m, ir.FunctionType(ir.VoidType(), [ptr, i64, ptr]), "vote")
    rows, count, all_votes = vote.args
    outer = ir.IRBuilder(vote.append_basic_block("entry"))
    for index, (left, right, feature, threshold, leaves) in enumerate(trees):
        f = ir.Function(m, ir.FunctionType(ir.VoidType(), [ptr, ptr]), f"tree{index}")
        row, votes = f.args
        blocks = [f.append_basic_block() for _ in left]
        b = ir.IRBuilder(blocks[0])
        for node, block in enumerate(blocks):
            b.position_at_end(block)
            if left[node] >= 0:
                x = b.load(b.gep(row, [i64(feature[node])], source_etype=single), typ=single)
                b.cbranch(
                    b.fcmp_ordered("<=", x, single(threshold[node])), blocks[left[node]], blocks[right[node]]
                )
            else:
                for label, share in leaves[node]:
                    slot = b.gep(votes, [i64(label)], source_etype=double)
                    b.store(b.fadd(b.load(slot, typ=double), double(share)), slot)
                b.ret_void()
        before = outer.block
        header, body, after = (vote.append_basic_block() for _ in range(3))
        outer.branch(header)
        outer.position_at_end(header)
        i = outer.phi(i64)
        outer.cbranch(outer.icmp_signed("<", i, count), body, after)
        outer.position_at_end(body)
        one_row = outer.gep(rows, [i], source_etype=ir.ArrayType(single, features))
        outer.call(f, [one_row, outer.gep(all_votes, [i], source_etype=ir.ArrayType(double, classes))])
        i.add_incoming(i64(0), before)
        i.add_incoming(outer.add(i, i64(1)), body)
        outer.branch(header)
        outer.position_at_end(after)
    outer.ret_void()
    return m
