"""The optimiser beside `opt-22` on unoptimised C, and how its time scales with a function's size.

Takes the folder that tools/corpus/make_corpus.py fills.
LLVM's time is what `-time-passes` reports for its passes and
analyses; irpy's is the CPU time of `optimize`, which verifies its input too.
"""

import argparse
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import get_args

import irpy

LLVM_PIPELINE = (
    "function(sroa,instsimplify,instcombine<no-verify-fixpoint>,sccp,dce,simplifycfg,gvn,loop-simplify,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion),instcombine<no-verify-fixpoint>,simplifycfg),globaldce"
)
# These copy code on purpose, and LLVM's list has none of them.
COPYING = ("inline", "loop-unroll", "loop-unroll-partial", "loop-unswitch", "loop-vectorize")
PASSES = [name for name in irpy.default_passes(2) if name not in COPYING]

SAME_PASSES = [name for name in re.findall(r"[a-z-]+", LLVM_PIPELINE) if name in get_args(irpy.Pass)]


def opcodes(module):
    return Counter(inst.opcode for f in module.functions for inst in f.instructions)


def beside_llvm(folder, shows_opcodes):
    counts, seconds = {"before": Counter(), "irpy": Counter(), "LLVM": Counter()}, Counter()
    paths = sorted([*folder.glob("c/*.O0.ll"), *folder.glob("csmith/*.O0.ll")])
    texts = [path.read_text().replace(" optnone", "") for path in paths]
    most_left, least_speed = 0.0, float("inf")
    for text in texts:
        left_before = counts["irpy"].total(), counts["LLVM"].total()
        seconds_before = seconds.copy()
        module = irpy.parse(text)
        counts["before"] += opcodes(module)
        start = time.process_time()
        irpy.optimize(module, passes=PASSES)
        seconds["irpy"] += time.process_time() - start
        counts["irpy"] += opcodes(module)
        module = irpy.parse(text)
        start = time.process_time()
        irpy.optimize(module, passes=SAME_PASSES)
        seconds["same passes"] += time.process_time() - start
        command = ["opt-22", "-S", "-time-passes", "-disable-verify", f"-passes={LLVM_PIPELINE}"]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
        counts["LLVM"] += opcodes(irpy.parse(done.stdout))
        reports = re.findall(
            r"(?:Pass|Analysis) execution timing report.*?Total Execution Time: ([\d.]+)", done.stderr, re.S
        )
        printing = re.search(r"([\d.]+) \( *[\d.]+%\) +[\d.]+ \( *[\d.]+%\) +PrintModulePass", done.stderr)
        seconds["LLVM"] += sum(map(float, reports)) - (float(printing[1]) if printing else 0)
        own, other = counts["irpy"].total() - left_before[0], counts["LLVM"].total() - left_before[1]
        taken = seconds - seconds_before
        most_left, least_speed = max(most_left, own / other), min(least_speed, taken["LLVM"] / taken["irpy"])
    before, ours, theirs = (count.total() for count in counts.values())
    print(
        f"{len(texts)} modules of {before:,} instructions: "
        f"irpy leaves {ours:,}, LLVM {theirs:,}: {ours / theirs:.3f}x"
    )
    print(
        f"irpy {seconds['irpy']:.2f} s, LLVM {seconds['LLVM']:.2f} s: "
        f"{seconds['LLVM'] / seconds['irpy']:.1f}x as fast"
    )
    print(f"with LLVM's list of passes: {seconds['LLVM'] / seconds['same passes']:.1f}x as fast")
    print(f"on the worst modules: {most_left:.2f}x the instructions, {least_speed:.1f}x as fast")
    if shows_opcodes:
        for opcode, count in counts["irpy"].most_common(24):
            print(f"  {opcode:15} {count:7,} {counts['LLVM'][opcode]:7,}")


def straight_line(b, ctx, value, data, size):
    for k in range(size):
        address = b.gep(ctx.i64, data, [k % 97])
        value = b.xor(b.add(b.mul(value, 3), b.load(ctx.i64, address)), k)
        b.store(value, address)
    return value


def many_blocks(b, ctx, value, data, size):
    total = b.variable(ctx.i64, value)
    for k in range(size):
        with b.if_(b.icmp("slt", total.get(), k)):
            b.store(total.get(), b.gep(ctx.i64, data, [k]))
            total.set(b.mul(total.get(), value))
    return total.get()


def many_loops(b, ctx, value, data, size):
    total = b.variable(ctx.i64, value)
    for k in range(size // 2):
        with b.for_range(0, value) as i:
            total.set(b.add(total.get(), b.mul(b.load(ctx.i64, b.gep(ctx.i64, data, [i])), b.add(value, k))))
    return total.get()


def many_slots(b, ctx, value, data, size):
    slots = [b.alloca(ctx.i64) for _ in range(size)]
    for slot in slots:
        b.store(value, slot)
    for k, slot in enumerate(slots):
        with b.if_(b.icmp("slt", b.load(ctx.i64, b.gep(ctx.i64, data, [k])), 0)):
            b.store(b.mul(b.load(ctx.i64, slots[k - 1]), 3), slot)
    for slot in slots:
        value = b.add(value, b.load(ctx.i64, slot))
    return value


def time_to_optimize(fill, size):
    m = irpy.Module()
    ctx = m.context
    f = m.add_function("f", ctx.function_type(ctx.i64, [ctx.i64, ctx.ptr]))
    b = irpy.Builder(f.add_block())
    b.ret(fill(b, ctx, *f.args, size))
    start = time.process_time()
    irpy.optimize(m)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only the scaling is measured")
    parser.add_argument("--opcodes", action="store_true", help="also count what is left by opcode")
    parser.add_argument("--size", type=int, default=2000)
    args = parser.parse_args()
    if args.folder:
        beside_llvm(args.folder, args.opcodes)
    for fill in (straight_line, many_blocks, many_loops, many_slots):
        small, large = (
            min(time_to_optimize(fill, size) for _ in range(3)) for size in (args.size, 10 * args.size)
        )
        print(
            f"{fill.__name__:14} {small * 1e3:6.1f} ms; "
            f"ten times the size {large * 1e3:7.1f} ms: {large / small:.1f}x"
        )


if __name__ == "__main__":
    main()
