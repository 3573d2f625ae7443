"""Programs as data: loading and the cache beside compiling, calls across programs, and memory.

Needs llvmlite. Times are the best of several runs.
"""

import itertools
import os
import tempfile
import time
from functools import partial
from pathlib import Path

from support.measuring import best, resident_bytes, run_reports
from workloads import FUNCTION_SIZE, with_irpy

import irpy

GENERATORS = ("cranelift", "llvm")
INSTRUCTIONS = 20_000
ROUNDS = {"cranelift": 20, "llvm": 2}


def many_loops():
    return with_irpy.build(INSTRUCTIONS // FUNCTION_SIZE + 1, "mixed")


def chains(functions):
    """Straight code that reads and writes an array, in so many functions."""
    m = irpy.Module("chains")
    i64 = m.context.i64
    for number in range(functions):
        f = m.add_function(f"f{number}", m.context.function_type(i64, [m.context.ptr, i64]))
        (cells, value), b = f.args, irpy.Builder(f.add_block("entry"))
        for k in range(INSTRUCTIONS // functions // 6):
            address = b.gep(i64, cells, [k % 64])
            total = b.add(value, b.load(i64, address))
            b.store(total, address)
            value = b.xor(b.mul(total, k + number + 3), value)
        b.ret(value)
    return m


def report_loading():
    modules = {"100 loops": many_loops(), "one function": chains(1), "1,000 functions": chains(1000)}
    for backend, (label, m) in itertools.product(GENERATORS, modules.items()):
        symbols = {f.name: abs for f in m.functions if f.is_declaration}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "saved")
            compile_it = partial(irpy.compile, m, backend=backend, symbols=symbols)
            compile_it(cache=folder).save(path)
            load = partial(irpy.load_program, path, symbols=symbols)
            ways = [(compile_it, 1), (load, 5), (partial(compile_it, cache=folder), 5)]
            # They take turns, so that a slow moment of the machine slows them all.
            rounds = [[best(*way) for way in ways] for _ in range(ROUNDS[backend])]
            compiling, loading, hit = map(min, zip(*rounds, strict=True))
        print(
            f"{backend}, {label}: compiling {compiling * 1e3:.1f} ms; "
            f"loading {compiling / loading:.0f} times as fast; a cache hit {compiling / hit:.1f} times"
        )


CALLEE = "define i64 @step(i64 %x, i64 %i) noinline { %a = mul i64 %x, 3  %r = xor i64 %a, %i  ret i64 %r }"
RECURSIVE_CALLEE = """
define i64 @step(i64 %x, i64 %i) noinline {
  %is_odd_one = icmp eq i64 %i, -1
  br i1 %is_odd_one, label %again, label %done
again:
  %inner = call i64 @step(i64 %i, i64 %x)
  %outer = mul i64 %inner, %inner
  ret i64 %outer
done:
  %r = xor i64 %x, %i
  ret i64 %r
}"""
CALLER = """
define i64 @run(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi i64 [ 1, %entry ], [ %y, %loop ]
  %y = call i64 @step(i64 %x, i64 %i)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %y
}"""
CALLS = 20_000_000


def report_calls():
    callees = {"a leaf": CALLEE, "with a stack check": RECURSIVE_CALLEE}
    for (label, text), caller, callee in itertools.product(callees.items(), GENERATORS, GENERATORS):
        within = irpy.compile(irpy.parse(text + CALLER), backend=callee)["run"]
        symbols = {"step": irpy.compile(irpy.parse(text), backend=callee)["step"]}
        user = irpy.parse(f"declare i64 @step(i64, i64){CALLER}")
        across = irpy.compile(user, backend=caller, symbols=symbols)["run"]
        assert within(1000) == across(1000)
        near, far = (best(lambda f=f: f(CALLS)) / CALLS * 1e9 for f in (within, across))
        print(f"{caller} calls {callee}, {label}: {far:.2f} ns, {far / near:.2f} times a call within one")


def small(number):
    return irpy.parse(f"""
        @total = global i64 {number}
        define i64 @f(i64 %x) {{ %old = load i64, ptr @total  %r = sdiv i64 %old, %x  ret i64 %r }}""")


def mappings():
    return len(Path("/proc/self/maps").read_text().splitlines())


def report_many():
    for backend in GENERATORS:
        with tempfile.TemporaryDirectory() as folder:
            paths = [os.path.join(folder, str(number)) for number in range(100)]
            for number, path in enumerate(paths):
                irpy.compile(small(number), backend=backend).save(path)
            memory, before, start = resident_bytes(), mappings(), time.perf_counter()
            alive = [irpy.load_program(paths[index % 100])["f"] for index in range(100_000)]
            assert all(f(1) == index % 100 for index, f in enumerate(alive))
            each, added = (resident_bytes() - memory) // len(alive), mappings() - before
            del alive
            print(
                f"100,000 programs alive, {backend}: {each:,} bytes each, {added} more mappings; "
                f"{time.perf_counter() - start:.1f} s to load, call and drop them"
            )


def report_memory():
    for backend in GENERATORS:
        with tempfile.TemporaryDirectory() as folder:
            path, marks = Path(folder, "saved"), []
            irpy.compile(small(6), backend=backend).save(path)
            for count in (1000, 10_000):
                assert all(irpy.load_program(path)["f"](2) == 3 for _ in range(count))
                marks.append(resident_bytes() // 1024)
        print(f"10,000 cycles of load, call and drop, {backend}: {marks[1] - marks[0]:+} KiB")


if __name__ == "__main__":
    run_reports(__doc__, loading=report_loading, calls=report_calls, memory=report_memory, many=report_many)
