#!/usr/bin/env python3
"""What edits, transactions, cloning and walking cost, beside llvmlite where it can do the same.

Times are CPU time, and each is the best of several runs.
"""

import argparse
from pathlib import Path

from support.measuring import resident_bytes, seconds
from workloads.as_text import function_texts

import irpy


def sample(functions):
    return "".join(function_texts(functions))


def best(action, *args, repeats=5):
    return min(seconds(action, *args) for _ in range(repeats))


def an_add(module):
    return module.function("f0").instructions[5]


def swap_for_clones(inst, count):
    for _ in range(count):
        copy = inst.clone()
        copy.insert_before(inst)
        inst.replace_all_uses_with(copy)
        inst.erase()
        inst = copy


def set_operands(inst, count):
    lhs, rhs = inst.operands
    for _ in range(count):
        inst.set_operand(0, rhs)
        inst.set_operand(0, lhs)


def build_and_erase(inst, count):
    b, x = irpy.Builder(inst), inst.lhs
    for _ in range(count):
        b.add(x, x).erase()


def revert():
    def time_revert(module, edits):
        transaction = module.context.transaction()
        swap_for_clones(an_add(module), edits)
        return seconds(transaction.revert)

    for functions in (1, 20_000):
        module = irpy.parse(sample(functions))
        costs = (min(time_revert(module, edits) for _ in range(9)) for edits in (100, 1000, 10_000))
        figures = ", ".join(f"{cost * 1e6:.0f}" for cost in costs)
        print(f"revert of 100, 1,000, 10,000 swaps among {11 * functions} instructions: {figures} us")


def overhead(count=2000):
    module = irpy.parse(sample(1))
    for edit in (set_operands, build_and_erase, swap_for_clones):
        plain, tracked = [], []
        for _ in range(100):
            plain.append(seconds(edit, an_add(module), count))
            with module.context.transaction():
                tracked.append(seconds(edit, an_add(module), count))
        each, added = min(plain) / count, min(tracked) / min(plain) - 1
        print(f"{edit.__name__}: {each * 1e9:.0f} ns a round, {added:+.1%} in a transaction")


def walk(module):
    count = 0
    for function in module.functions:
        for block in function.blocks:
            for inst in block.instructions:
                for _ in inst.operands:
                    count += 1
    return count


def against_llvm(label, texts):
    import llvmlite.binding as llvm

    times = {"clone": [], "walk": []}
    for text in texts:
        modules = (irpy.parse(text), llvm.parse_assembly(text, llvm.create_context()))
        times["clone"].append([best(module.clone, repeats=3) for module in modules])
        times["walk"].append([best(walk, module, repeats=2) for module in modules])
    for name, pairs in times.items():
        ours, theirs = map(sum, zip(*pairs, strict=True))
        worst = min(other / own for own, other in pairs)
        print(
            f"{name}, {label}: {ours * 1e3:.1f} ms, llvmlite {theirs * 1e3:.1f} ms "
            f"({theirs / ours:.1f}x; {worst:.1f}x at worst)"
        )


def inserts():
    def insert(spot, count, where):
        for _ in range(count):
            copy = spot.clone()
            where(copy, spot)
            copy.comes_before(spot)

    for where in (irpy.Instruction.insert_before, irpy.Instruction.insert_after):
        small, large = (seconds(insert, an_add(irpy.parse(sample(1))), n, where) for n in (10**5, 10**6))
        print(f"a million of {where.__name__}: {large:.2f} s, {large / small:.1f}x the time of 100,000")


def cycles(count=10**6):
    module = irpy.Module()
    ctx = module.context
    signature = ctx.function_type(ctx.i32, [ctx.i32])

    def build():
        f = module.add_function("f", signature)
        b = irpy.Builder(f.add_block("entry"))
        b.ret(b.add(f.args[0], 1, name="sum"))
        return f

    def and_erase():
        build().erase()

    def and_revert():
        transaction = ctx.transaction()
        build()
        transaction.revert()

    for cycle in (and_erase, and_revert):
        for _ in range(1000):
            cycle()
        stats, memory = ctx.stats(), resident_bytes() // 1024
        for _ in range(count):
            cycle()
        verdict = "unchanged" if ctx.stats() == stats else f"CHANGED from {stats} to {ctx.stats()}"
        grown = resident_bytes() // 1024 - memory
        print(f"a million of build_{cycle.__name__}: stats {verdict}, memory {grown:+} KiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="also clone and walk every tenth .ll file in it")
    args = parser.parse_args()
    cycles()
    revert()
    overhead()
    against_llvm("2,000 small functions", [sample(2000)])
    if args.folder:
        paths = sorted(args.folder.rglob("*.ll"))[::10]
        against_llvm(f"{len(paths)} files", (path.read_text() for path in paths))
    inserts()


if __name__ == "__main__":
    main()
