"""The backend beside its peers: time to a first result, the cost of a call, the speed of the code, memory.

Needs llvmlite, Numba and clang-22. Times are the best of several runs.
"""

import ctypes
import statistics
import subprocess
import tempfile
import timeit
from pathlib import Path

import llvmlite.binding as llvm
import numba
import numpy as np
from support.measuring import best, resident_bytes, run_reports, seconds
from workloads.llvmlite_kernel import GROUPS
from workloads.llvmlite_kernel import first_result as first_result_with_llvmlite

import irpy

KERNELS = Path(__file__).parent / "kernels/kernels.c"
SIZES = {
    "matmul": 250,
    "sieve": 5_000_000,
    "fibonacci": 33,
    "mandelbrot": 400,
    "quicksort": 300_000,
    "crc32": 5_000_000,
    "nbody": 40_000,
    "edit_distance": 3_000,
    "hash_table": 1_000_000,
    "gcd": 800,
    "stencil": 1_000,
    "bytecode": 10_000_000,
    "queens": 10,
    "ackermann": 8,
    "takeuchi": 9,
    "search_tree": 10_000,
    "heap": 100_000,
    "merge_sort": 100_000,
    "binary_search": 300_000,
    "insertion_sort": 10_000,
    "sha256": 50_000,
    "stack_machine": 500_000,
    "lexer": 3_000,
    "substring": 2_000,
    "base64": 8_000,
    "collatz": 80_000,
    "fannkuch": 9,
    "life": 1_000,
    "knapsack": 4_000,
    "breadth_first": 100,
    "factorial": 4_000,
    "statistics": 2_000,
    "monte_carlo": 2_000_000,
    "fourier": 1_500,
    "linked_list": 4_000,
    "elimination": 350,
    "primes": 150_000,
}


def first_result_with_irpy(level, data, groups=GROUPS, backend="cranelift", checked=True):
    m = irpy.Module("kernel")
    i64 = m.context.i64
    f = m.add_function("kernel", m.context.function_type(i64, [m.context.ptr, i64]))
    cells, value = f.args
    b = irpy.Builder(f.add_block("entry"))
    for k in range(groups):
        address = b.gep(i64, cells, [k % 64])
        total = b.add(value, b.load(i64, address))
        product = b.mul(total, k + 3)
        chosen = b.select(b.icmp("slt", product, total), product, total)
        b.store(chosen, address)
        value = b.xor(chosen, value)
    b.ret(value)
    return irpy.compile(m, opt_level=level, backend=backend, checked=checked)["kernel"](data, 1)


def report_latency():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for level in (0, 2):
        ways = [
            lambda way=way, level=level: way(level, np.arange(64))
            for way in (first_result_with_irpy, first_result_with_llvmlite)
        ]
        assert ways[0]() == ways[1]()
        ours, theirs = (best(way, 10) * 1e3 for way in ways)
        print(f"first result, level {level}: irpy {ours:.2f} ms, llvmlite {theirs:.1f}: {theirs / ours:.1f}x")


CALLED = """
define i64 @integers(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  ret i64 %sum
}
define double @arrays(ptr %a, ptr %b) {
  %x = load double, ptr %a
  %y = load double, ptr %b
  %sum = fadd double %x, %y
  ret double %sum
}"""


def report_calls():
    m = irpy.parse(CALLED)
    for parameter in m.function("arrays").args:
        parameter.buffer_type = m.context.double
    program = irpy.compile(m)
    cases = {
        "integers": (numba.njit(lambda a, b: a + b), 2, 3),
        "arrays": (numba.njit(lambda a, b: a[0] + b[0]), np.ones(8), np.ones(8)),
    }
    for name, (peer, a, b) in cases.items():
        assert program[name](a, b) == peer(a, b)
        ours, theirs = (
            min(timeit.repeat("f(a, b)", globals={"f": f, "a": a, "b": b}, number=100_000, repeat=9)) * 1e4
            for f in (program[name], peer)
        )
        print(
            f"a call with two {name}: irpy {ours:.0f} ns, Numba {theirs:.0f}: {ours / theirs:.2f} of its time"
        )


def clang(*options):
    return subprocess.check_output(["clang-22", KERNELS, "-fno-math-errno", "-ffp-contract=off", *options])


def report_kernels():
    m = irpy.parse(clang("-O0", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-o", "-"))
    for function in m.functions:
        # clang's marks of an unoptimised build, which a DSL would not write.
        function.attributes = ()
    peers = {"cranelift": [], "llvm": ["-march=native"]}
    with tempfile.TemporaryDirectory() as folder:
        for backend, options in peers.items():
            clang(
                "-O2",
                *options,
                "-shared",
                "-fPIC",
                "-fno-semantic-interposition",
                "-lm",
                "-o",
                f"{folder}/{backend}.so",
            )
            library, program = ctypes.CDLL(f"{folder}/{backend}.so"), irpy.compile(m, backend=backend)
            ratios = {}
            for name, size in SIZES.items():
                ours, theirs = program[f"run_{name}"], library[f"run_{name}"]
                theirs.restype = ctypes.c_int64
                assert ours(size) == theirs(size), name
                # In turns, so that both meet the same load on the machine.
                mine, other = zip(
                    *((seconds(ours, size), seconds(theirs, size)) for _ in range(5)), strict=True
                )
                ratios[name] = min(mine) / min(other)
            mean = statistics.geometric_mean(max(ratio, 1) for ratio in ratios.values())
            worst = max(ratios, key=ratios.get)
            print(f"{backend}: {mean:.2f} of clang's time (a win counts as 1); {worst} {ratios[worst]:.2f}")
            print("  " + ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))


def report_memory():
    data = np.arange(64)
    for backend, cycles in (("cranelift", 10_000), ("interpreter", 10_000), ("llvm", 500)):
        marks = []
        for count in (cycles // 10, cycles):
            for _ in range(count):
                first_result_with_irpy(2, data, 2, backend)
            marks.append(resident_bytes() // 1024)
        print(f"{cycles:,} cycles of compile, call and drop, {backend}: {marks[1] - marks[0]:+} KiB")


if __name__ == "__main__":
    run_reports(
        __doc__, latency=report_latency, calls=report_calls, kernels=report_kernels, memory=report_memory
    )
