"""How long native code takes to answer Ctrl-C, at the worst of 20 signals, in four shapes of endless work."""

import os
import signal
import threading
import time

import irpy

LOOP = """br label %l
    l: %i = phi i64 [0, %0], [%j, %l]  {}  %j = add i64 %i, 1  %c = icmp ult i64 %j, %n
    br i1 %c, label %l, label %x
    x: ret void"""
SHAPES = {
    "endless loop": "br label %l  l: br label %l",
    "2^62 turns": LOOP.format("store volatile i64 %i, ptr @g"),
    "memset of 16 MB": LOOP.format("call void @llvm.memset.p0.i64(ptr @g, i8 1, i64 16000000, i1 true)"),
    "branching recursion": """%m = sub i64 %n, 1  %c = icmp ult i64 %n, 4611686018427377904
        br i1 %c, label %x, label %go
        go: call void @f(i64 %m)  call void @f(i64 %m)  ret void
        x: store volatile i64 0, ptr @g  ret void""",
}


def delay(function):
    """From the signal to the `except`. The sender needs the GIL, so the function must release it."""
    sent = []

    def send():
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    try:
        threading.Timer(0.03, send).start()
        function(2**62)
    except KeyboardInterrupt:
        return time.perf_counter() - sent[0]
    raise AssertionError("the call ended by itself")


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name, body in SHAPES.items():
        module = irpy.parse(
            f"@g = global [2000000 x i64] zeroinitializer  define void @f(i64 %n) {{ {body} }}"
        )
        for backend in ("cranelift", "llvm"):
            function = irpy.compile(module, backend=backend, release_gil=True)["f"]
            print(f"{name:<22}{backend:<11}{1000 * max(delay(function) for _ in range(20)):6.1f} ms")


if __name__ == "__main__":
    main()
