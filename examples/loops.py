"""Print the trip counts and strides of the loops in a C file, or in LLVM text.

With no file it uses the function below, as clang compiles it without optimising:

    void scale(double *a, long rows) {
        for (long i = 0; i < rows; i++)
            for (long j = 0; j < 100; j += 2) a[i * 100 + j] *= 2;
    }
"""

import argparse
import subprocess
from collections.abc import Iterator

import irpy

SCALE = """
define void @scale(ptr %a, i64 %rows) {
entry:
  %i = alloca i64
  %j = alloca i64
  store i64 0, ptr %i
  br label %outer
outer:
  %row = load i64, ptr %i
  %more.rows = icmp slt i64 %row, %rows
  br i1 %more.rows, label %start, label %done
start:
  store i64 0, ptr %j
  br label %inner
inner:
  %column = load i64, ptr %j
  %more.columns = icmp slt i64 %column, 100
  br i1 %more.columns, label %body, label %next
body:
  %offset = mul nsw i64 %row, 100
  %index = add nsw i64 %offset, %column
  %cell = getelementptr inbounds double, ptr %a, i64 %index
  %old = load double, ptr %cell
  %new = fmul double %old, 2.0
  store double %new, ptr %cell
  %column.next = add nsw i64 %column, 2
  store i64 %column.next, ptr %j
  br label %inner
next:
  %row.next = add nsw i64 %row, 1
  store i64 %row.next, ptr %i
  br label %outer
done:
  ret void
}"""


def strides(address: irpy.SCEV) -> Iterator[str]:
    while isinstance(address, irpy.SCEVAddRec):
        yield f"{address.step} bytes a turn of %{address.loop.header.name}"
        address = address.start


def describe(function: irpy.Function) -> Iterator[str]:
    se = irpy.ScalarEvolution(function)
    for number, loop in enumerate(se.loop_info.loops):
        loop.header.name = loop.header.name or f"loop{number}"
    for loop in se.loop_info.loops:
        # These loops test at the top, so the body runs as often as the backedge is taken.
        count = se.backedge_taken_count(loop) or "an unknown number of"
        yield f"@{function.name}: %{loop.header.name} turns {count} times"
        for block in loop.blocks:
            for inst in block.instructions if se.loop_info.loop_of(block) == loop else ():
                if isinstance(inst, irpy.Load | irpy.Store):
                    yield f"  {inst.opcode}: {', '.join(strides(se.of(inst.pointer))) or 'no stride'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", nargs="?", help="a .c or .ll file")
    parser.add_argument("--clang", default="clang", help="the compiler for a .c file")
    args = parser.parse_args()
    if args.file is None:
        m = irpy.parse(SCALE)
    elif args.file.endswith(".c"):
        options = "-S -emit-llvm -Xclang -disable-O0-optnone -fno-discard-value-names -o - --".split()
        m = irpy.parse(subprocess.check_output([args.clang, *options, args.file]))
    else:
        m = irpy.load(args.file)
    irpy.optimize(m, passes=["sroa", "instsimplify", "loop-simplify"])
    for function in m.functions:
        for line in () if function.is_declaration else describe(function):
            print(line)


if __name__ == "__main__":
    main()
