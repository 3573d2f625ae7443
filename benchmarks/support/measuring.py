"""Time and memory, as the benchmarks take them."""

import argparse
import gc
import os
import time
import timeit
from pathlib import Path


def timed(action, *args):
    """The processor time of a call, and its result, whose freeing is so left out."""
    start = time.process_time()
    result = action(*args)
    return time.process_time() - start, result


def seconds(action, *args):
    return timed(action, *args)[0]


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def best(action, runs=5):
    """The least time by the clock."""
    return min(timeit.repeat(action, number=1, repeat=runs))


def run_reports(description, **reports):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=reports)
    only = parser.parse_args().only
    for name, report in reports.items():
        if only in (None, name):
            report()
