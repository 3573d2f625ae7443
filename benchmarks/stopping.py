"""How long a signal waits for its handler, at the worst, during each long operation."""

import argparse
import itertools
import signal
import time

from growth import OPERATIONS, arguments_for, units_for
from workloads.shapes import SHAPES

SOME_SHAPES = ["arithmetic", "branches", "many_loops", "locals_in_slots", "deep_calls", "lookup_switch"]


def longest_wait(action, arguments):
    moments = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: moments.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    action(*arguments)
    signal.setitimer(signal.ITIMER_REAL, 0)
    moments.append(time.perf_counter())
    return max(later - earlier for earlier, later in itertools.pairwise(moments)), moments[-1] - moments[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SOME_SHAPES)
    parser.add_argument("--size", type=int, default=1_000_000, help="in instructions")
    args = parser.parse_args()
    for name, operation in itertools.product(args.shapes, ("parse", "verify", "optimize", "compile")):
        arguments = arguments_for(operation, SHAPES[name], units_for(SHAPES[name], args.size))
        wait, whole = longest_wait(OPERATIONS[operation], arguments)
        print(f"{name:<20}{operation:<10}{wait:6.2f} s of {whole:.2f}", flush=True)


if __name__ == "__main__":
    main()
