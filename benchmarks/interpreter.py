"""The interpreter beside `lli --force-interpreter`, and its start-up beside LLVM's JIT."""

import argparse
import ctypes
import resource
import subprocess
import time
from collections.abc import Callable

import llvmlite.binding as llvm

import irpy

LOOP = """
define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i64 [ 1, %entry ], [ %mixed, %loop ]
  %product = mul i64 %hash, 6364136223846793005
  %high = lshr i64 %product, 29
  %sum = add i64 %high, %i
  %mixed = xor i64 %product, %sum
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, 2000000
  br i1 %more, label %loop, label %done
done:
  %result = trunc i64 %mixed to i32
  ret i32 %result
}"""

CALLS = """
define i32 @fib(i32 %n) {
  %small = icmp slt i32 %n, 2
  br i1 %small, label %base, label %step
base:
  ret i32 %n
step:
  %n1 = sub nsw i32 %n, 1
  %n2 = sub nsw i32 %n, 2
  %a = call i32 @fib(i32 %n1)
  %b = call i32 @fib(i32 %n2)
  %sum = add nsw i32 %a, %b
  ret i32 %sum
}
define i32 @main() {
  %result = call i32 @fib(i32 30)
  ret i32 %result
}"""

MEMORY = """
@table = internal global [4096 x i32] zeroinitializer
define i32 @main() {
entry:
  %counter = alloca i32
  store i32 0, ptr %counter
  br label %loop
loop:
  %i = load i32, ptr %counter
  %from = and i32 %i, 4095
  %source = getelementptr inbounds [4096 x i32], ptr @table, i32 0, i32 %from
  %value = load i32, ptr %source
  %sum = add i32 %value, %i
  %to = urem i32 %sum, 4093
  %target = getelementptr inbounds [4096 x i32], ptr @table, i32 0, i32 %to
  store i32 %sum, ptr %target
  %next = add nsw i32 %i, 1
  store i32 %next, ptr %counter
  %more = icmp slt i32 %next, 1000000
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum
}"""

SMALL = LOOP.replace("2000000", "10")


def best(work: Callable[[], float], runs: int = 3) -> float:
    return min(work() for _ in range(runs))


def cpu_time(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def lli_time(lli: str, text: str, status: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = subprocess.run([lli, "--force-interpreter"], input=text, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert process.returncode == status % 256, "lli and irpy disagree"
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_kernel(name: str, text: str, lli: str, start_up: float) -> None:
    module = irpy.parse(text)
    run = irpy.compile(module, backend="interpreter")["main"].run()
    ours = best(lambda: cpu_time(lambda: irpy.compile(module, backend="interpreter")["main"]()))
    theirs = best(lambda: lli_time(lli, text, run.result)) - start_up
    rate = run.instruction_count / ours / 1e6
    print(f"{name:7} irpy {ours:.3f} s ({rate:.0f} M a second), lli {theirs:.3f} s: {theirs / ours:.1f}x")


def jit_and_call(text: str) -> int:
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    with llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine) as engine:
        engine.finalize_object()
        return int(ctypes.CFUNCTYPE(ctypes.c_int32)(engine.get_function_address("main"))())


def compare_start_up() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = irpy.parse(SMALL)

    def interpret() -> object:
        return irpy.compile(module, backend="interpreter")["main"]()

    assert interpret() == jit_and_call(SMALL)
    ours = best(lambda: cpu_time(interpret, 2000))
    theirs = best(lambda: cpu_time(lambda: jit_and_call(SMALL), 100))
    print(
        f"prepare and run: irpy {ours * 1e6:.0f} us, "
        f"LLVM's JIT at -O0 {theirs * 1e6:.0f} us: 1/{theirs / ours:.0f} of the time"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lli", default="lli-22")
    lli = parser.parse_args().lli
    start_up = best(lambda: lli_time(lli, "define i32 @main() { ret i32 0 }", 0))
    for name, text in {"loop": LOOP, "calls": CALLS, "memory": MEMORY}.items():
        compare_kernel(name, text, lli, start_up)
    compare_start_up()


if __name__ == "__main__":
    main()
