"""Building and printing IR beside llvmlite.ir, and how time and memory scale with a module's size.

Times are process CPU time, the best of several runs. Each size is measured in a process of its own.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import irpy

GROUPS = 24
GROUP_SIZE = 8
LOOP_OVERHEAD = 7
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def add_groups(b, ctx, sink, value, i, data, groups):
    i64 = ctx.i64
    for k in range(groups):
        total = b.add(value, i)
        product = b.mul(total, k % GROUPS + 3)
        chosen = b.select(b.icmp("slt", product, total), product, total)
        address = b.gep(i64, data, [i])
        loaded = b.load(i64, address)
        b.store(chosen, address)
        value = b.call(sink, [loaded, chosen])
    return value


def build_loops(functions, loops=1, groups=GROUPS):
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
            value = add_groups(b, ctx, sink, carried, i, data, groups)
            following = b.add(i, 1)
            i.add_incoming(following, loop)
            carried.add_incoming(value, loop)
            b.cond_br(b.icmp("slt", following, n), loop, after)
            b.position_at_end(after)
            before = after
        b.ret(value)
    return m


def build_loops_with_llvmlite(functions):
    from llvmlite import ir

    m = ir.Module("bench")
    i64 = ir.IntType(64)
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
        value = carried
        for k in range(GROUPS):
            total = b.add(value, i)
            product = b.mul(total, i64(k + 3))
            chosen = b.select(b.icmp_signed("<", product, total), product, total)
            address = b.gep(data, [i], source_etype=i64)
            loaded = b.load(address, typ=i64)
            b.store(chosen, address)
            value = b.call(sink, [loaded, chosen])
        following = b.add(i, i64(1))
        i.add_incoming(following, loop)
        carried.add_incoming(value, loop)
        b.cbranch(b.icmp_signed("<", following, n), loop, after)
        b.position_at_end(after)
        b.ret(value)
    return m


def build_forest_with_llvmlite(trees, features, classes):
    from llvmlite import ir

    m = ir.Module("forest")
    single, double, i64, ptr = ir.FloatType(), ir.DoubleType(), ir.IntType(64), ir.PointerType()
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


def timed(build, runs):
    """The least time to build, and to build and print."""
    results = []
    for _ in range(runs):
        gc.collect()
        start = time.process_time()
        m = build()
        built = time.process_time()
        str(m)
        results.append((built - start, time.process_time() - start))
        del m
    return [min(column) for column in zip(*results, strict=True)]


def compare(title, ours, theirs, runs):
    count = ours().context.stats()["instructions"]
    print(f"{title}: {count:,} instructions")
    for step, a, b in zip(("build", "build + str"), timed(ours, 3 * runs), timed(theirs, runs), strict=True):
        mine, other = a / count * 1e9, b / count * 1e9
        print(f"  {step:<12} irpy {mine:6.0f} ns   llvmlite.ir {other:6.0f} ns   {b / a:5.1f}x")


def compare_forests(runs):
    sys.path.insert(0, str(EXAMPLES))
    import forest

    model, _ = forest.train(300)
    shape = (forest.plain_trees(model), model.n_features_in_, model.n_classes_)
    compare("forest", lambda: forest.build_forest(*shape), lambda: build_forest_with_llvmlite(*shape), runs)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def measure_size(shape, instructions):
    loops = instructions // (GROUPS * GROUP_SIZE + LOOP_OVERHEAD)
    arguments = {
        "many functions": (loops,),
        "one function": (1, loops),
        "one block": (1, 1, instructions // GROUP_SIZE),
    }[shape]
    build_loops(1)
    before, start = resident_bytes(), time.process_time()
    m = build_loops(*arguments)
    seconds, grown = time.process_time() - start, resident_bytes() - before
    count = m.context.stats()["instructions"]
    return {"ns": seconds / count * 1e9, "bytes": grown / count}


def report_scaling(runs):
    def measure(shape, instructions):
        command = [sys.executable, __file__, "--measure", shape, str(instructions)]
        return min((json.loads(subprocess.check_output(command)) for _ in range(runs)), key=lambda r: r["ns"])

    print("scaling, for each instruction:")
    for shape in ("many functions", "one function", "one block"):
        small, large = measure(shape, 100_000), measure(shape, 1_000_000)
        print(
            f"  {shape:<15} {small['ns']:4.0f} ns at 100,000   {large['ns']:4.0f} ns at 1,000,000   "
            f"{large['ns'] / small['ns']:.2f}x   {large['bytes']:.0f} bytes"
        )


def report_contexts():
    marks = []
    for count in (10_000, 100_000):
        for _ in range(count):
            build_loops(1, groups=4)
        marks.append(resident_bytes())
    print(f"100,000 contexts made, filled and dropped: {(marks[1] - marks[0]) // 1024:+} KiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("loops", "forest", "scaling", "contexts"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure_size(args.measure[0], int(args.measure[1]))))
        return
    if args.only in (None, "loops"):
        compare("1,000 loops", lambda: build_loops(1000), lambda: build_loops_with_llvmlite(1000), args.runs)
    if args.only in (None, "forest"):
        compare_forests(args.runs)
    if args.only in (None, "scaling"):
        report_scaling(args.runs)
    if args.only in (None, "contexts"):
        report_contexts()


if __name__ == "__main__":
    main()
