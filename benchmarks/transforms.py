"""How the larger edits grow, on a loop with many phis, blocks and exits.

It prints the CPU time for each block at two sizes. A linear edit has a ratio near 1.
"""

import argparse
import time
from collections.abc import Callable

import irpy


def wide_loop(n: int) -> irpy.Function:
    """A loop with `n` phis, and a chain of `n` blocks that each call a function and may leave."""
    phis = "".join(f"%p{i} = phi i32 [ 0, %entry ], [ %v{i}, %b{n} ]\n" for i in range(n))
    chain = "".join(
        f"b{i}: %v{i} = call i32 @g(i32 %p{i}, i32 %x)  br i1 %c, label %b{i + 1}, label %done\n"
        for i in range(n)
    )
    results = ", ".join(f"[ %v{i}, %b{i} ]" for i in range(n))
    return irpy.parse(f"""
        define internal i32 @g(i32 %a, i32 %b) {{ br label %next  next: ret i32 %a }}
        define i32 @f(i32 %x, i1 %c) {{
        entry: br label %loop
        loop: {phis} br label %b0
        {chain}
        b{n}: br label %loop
        done: %r = phi i32 {results}  ret i32 %r
        }}""").function("f")


def values(f: irpy.Function) -> list[irpy.Instruction]:
    return [inst for inst in f.instructions if inst.type.is_sized]


def change_signature(g: irpy.Function) -> None:
    g.remove_parameters(g.args[1:])
    g.retype_result(g.context.i64)


def ask_every_block(f: irpy.Function) -> object:
    forward, backward = irpy.DominatorTree(f), irpy.PostDominatorTree(f)
    return [(forward.frontier(block), backward.frontier(block)) for block in f.blocks]


EDITS: dict[str, Callable[[irpy.Function], object]] = {
    "change a signature": lambda f: change_signature(f.module.function("g")),
    "inline each call": lambda f: [call.inline() for call in f.module.function("g").calls],
    "clone the loop": lambda f: irpy.LoopInfo(f).loops[0].clone(f.args[1]),
    "outline the loop": lambda f: f.outline(irpy.LoopInfo(f).loops[0].blocks),
    "demote": lambda f: f.demote_values(values(f)),
    "demote and promote": lambda f: f.promote_slots(f.demote_values(values(f))),
    "remove each exit": lambda f: [
        block.remove_edge(done) for done in f.blocks[-1:] for block in done.predecessors
    ],
    "both frontiers": ask_every_block,
    "extract": lambda f: f.module.extract([f]),
}


def microseconds_each(edit: Callable[[irpy.Function], object], n: int, repeats: int) -> float:
    best = float("inf")
    for _ in range(repeats):
        f = wide_loop(n)
        start = time.thread_time()
        edit(f)
        best = min(best, time.thread_time() - start)
    return 1e6 * best / n


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=5000, help="the smaller; the larger is 8 times that")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    for name, edit in EDITS.items():
        try:
            small, large = (microseconds_each(edit, n, args.repeats) for n in (args.size, 8 * args.size))
        except irpy.IRValueError as error:
            print(f"{name:20} refused: {error}")
            continue
        print(f"{name:20} {small:8.2f} µs {large:8.2f} µs  ratio {large / small:.2f}", flush=True)


if __name__ == "__main__":
    main()
