"""Parsing, optimising and compiling on two threads beside one, and the time that `import irpy` takes."""

import argparse
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from workloads import with_irpy

import irpy

JOBS = 8
IMPORT = "import time; start = time.perf_counter(); import irpy; print(time.perf_counter() - start)"


def job(text):
    m = irpy.parse(text)
    irpy.optimize(m)
    irpy.compile(m, symbols={"sink": max})


def seconds(threads, text):
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        list(pool.map(job, [text] * JOBS))
        return time.perf_counter() - start


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    text = str(with_irpy.build(100))
    rounds = [(seconds(1, text), seconds(2, text)) for _ in range(7)]
    one, two = map(min, zip(*rounds, strict=True))
    print(f"{JOBS} modules: {one:.2f} s on one thread, {two:.2f} s on two; {one / two:.2f} times as fast")
    times = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(21)]
    print(f"import irpy: {statistics.median(times) * 1e3:.1f} ms, the median of {len(times)} processes")


if __name__ == "__main__":
    main()
