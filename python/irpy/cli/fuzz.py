"""Run a campaign against irpy's passes and engines, or against a command.

Run it again on the same folder to resume. The exit status is 1 if the folder holds a finding.
"""

import argparse
import math
import os
import sys
from pathlib import Path

from irpy._extras import require
from irpy.cli._files import read_module


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("path", metavar="FOLDER", help="the campaign's folder; with --replay, a finding")
    parser.add_argument(
        "--target",
        action="append",
        help="a pass, O1, O2, cranelift-O0, cranelift-O2, llvm-O0, llvm-O2, or a command that filters LLVM "
        "text; may be repeated (default: all of irpy's own)",
    )
    parser.add_argument(
        "--without", nargs="+", metavar="NAME", help="features, opcodes or flags never to draw"
    )
    parser.add_argument("--seed", type=int, help="default: 0")
    parser.add_argument("--timeout", type=float, help="seconds after which a target has hung (default: 10)")
    parser.add_argument("--minutes", type=float, default=math.inf, help="default: until Ctrl-C")
    parser.add_argument("--programs", type=int, help="stop when so many are drawn, counting earlier runs")
    parser.add_argument(
        "-j", "--workers", type=int, help="default: one for each core, or each of Dask's threads"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--replay", action="store_true", help="check one file against the targets")


def run(args: argparse.Namespace) -> int:
    """Run the campaign, and list its findings."""
    if os.name != "posix":
        args.usage_error("campaigns need a POSIX system")
    from irpy.testing._campaign import Campaign, pool_of_workers
    from irpy.testing._worker import Plan, replay

    if args.workers is not None and args.workers < 1:
        args.usage_error("--workers must be at least 1")
    if args.timeout is not None and not 0 < args.timeout <= 10**6:
        args.usage_error("--timeout must be more than 0, and at most 1000000")
    given = {"targets": args.target, "without": args.without, "seed": args.seed, "timeout": args.timeout}
    choices = {name: value for name, value in given.items() if value is not None}
    if args.replay:
        failures = replay(read_module(args.path), Plan(**choices))
        sys.stdout.writelines(f"{failure}\n" for failure in failures)
        return int(bool(failures))
    require("hypothesis", "irpy fuzz")
    with Campaign(Path(args.path), choices) as campaign:
        try:
            with pool_of_workers(args.scheduler, args.workers, os.cpu_count() or 1) as (pool, capacity):
                for line in campaign.run(pool, capacity, args.minutes * 60, args.programs):
                    print(f"\r{line}\x1b[K" if sys.stderr.isatty() else f"{line}\n", end="", file=sys.stderr)
        finally:
            print("\n" * sys.stderr.isatty(), end="", file=sys.stderr)
            groups = campaign.findings()
            sys.stdout.writelines(f"{len(files):5} {files[0]}\n" for files in groups)
    return int(bool(groups))
