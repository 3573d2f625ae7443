"""Time and memory, as the benchmarks take them."""

import gc
import os
import time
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
