"""Parsing, optimising and compiling on two threads beside one, and the time that `import irpy` takes."""

import argparse
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from workloads import with_irpy

import irpy

JOBS = 8
IMPORT = "import time; start = time.perf_counter(); import irpy; print(time.perf_counter() - start)"


def job(text):
    m = irpy.parse(text)
    irpy.optimize(m)
    irpy.compile(m, symbols={"sink": max})


def seconds(pool, text):
    start = time.perf_counter()
    list(pool.map(job, [text] * JOBS))
    return time.perf_counter() - start


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    text = str(with_irpy.build(100))
    # Two processes share nothing, and so show what the machine allows.
    with ProcessPoolExecutor(2) as apart, ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        rounds = [[seconds(pool, text) for pool in (apart, one, two)] for _ in range(15)]
    processes, alone, threads = map(statistics.median, zip(*rounds, strict=True))
    print(f"{JOBS} modules take one thread {alone:.2f} s")
    print(f"two threads are {alone / threads:.2f} times as fast, and two processes {alone / processes:.2f}")
    times = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(21)]
    print(f"import irpy: {statistics.median(times) * 1e3:.1f} ms, the median of {len(times)} processes")


if __name__ == "__main__":
    main()
