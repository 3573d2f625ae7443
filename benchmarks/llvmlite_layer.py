"""`irpy.llvmlite` beside llvmlite, on the very same programs: building, and the time to a first result.

Times are processor time, the least of several rounds in which the two take turns.
"""

import argparse
import importlib.util
import statistics
import sys
from functools import partial

import llvmlite.binding
import numpy as np
from workloads import KINDS

import irpy.llvmlite
from building import race, timed


def on_both(name):
    """A module of this folder as it is, and a second copy for which llvmlite is the layer."""
    theirs = importlib.import_module(name)
    real = {key: sys.modules.pop(key) for key in list(sys.modules) if key.partition(".")[0] == "llvmlite"}
    irpy.llvmlite.install()
    ours = importlib.util.module_from_spec(theirs.__spec__)
    theirs.__spec__.loader.exec_module(ours)
    sys.modules.update(real)
    assert ours.ir is irpy.llvmlite.ir and theirs.ir is llvmlite.ir
    return ours, theirs


def ratio(title, measures, rounds):
    ours, theirs = race(dict(enumerate(measures)), rounds).values()
    print(f"{title:<26}{ours * 1e3:8.1f} ms, llvmlite {theirs * 1e3:8.1f}: {theirs / ours:.1f}x", flush=True)
    return theirs / ours


def report_building(functions, rounds, prints):
    mixed, others = on_both("workloads.with_llvmlite"), on_both("workloads.llvmlite_kinds")
    ratios = [
        ratio(
            kind + " with str()" * prints,
            [
                partial(timed, partial(it.build, functions, kind), prints)
                for it in (mixed if kind == "mixed" else others)
            ],
            rounds,
        )
        for kind in KINDS
    ]
    print(f"  {statistics.geometric_mean(ratios):.1f}x in the geometric mean, {min(ratios):.1f}x at worst")


def report_first_result(rounds):
    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    ways = [it.first_result for it in on_both("workloads.llvmlite_kernel")]
    assert ways[0](2, np.arange(64)) == ways[1](2, np.arange(64))
    ratio("first result at -O2", [partial(timed, partial(it, 2, np.arange(64))) for it in ways], rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("building", "printing", "first-result"))
    parser.add_argument("--functions", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for name, prints in (("building", False), ("printing", True)):
        if args.only in (None, name):
            report_building(args.functions, args.rounds, prints)
    if args.only in (None, "first-result"):
        report_first_result(args.rounds)


if __name__ == "__main__":
    main()
