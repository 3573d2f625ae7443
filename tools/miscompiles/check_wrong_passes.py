"""Measure how many of the subtly wrong passes in `wrong_passes/` `check_pass` catches with its defaults."""

import argparse
import contextlib
import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil
from hypothesis import settings
from wrong_passes import ALL, WrongPass

import irpy
from irpy import testing

AWKWARD = Path(__file__).with_name("wrong_passes") / "awkward.ll"


def run_once(wrong: WrongPass, fixed: bool) -> str:
    try:
        testing.check_pass(functools.partial(wrong, fixed=fixed))
    except testing.PassFailure as failure:
        if fixed or not isinstance(failure, testing.Miscompile):
            print(f"{wrong.name}: {failure}", file=sys.stderr)
        # A crash or invalid IR is a fault of this set, not the mistake that was to be found.
        return "caught" if isinstance(failure, testing.Miscompile) else failure.kind
    return "passed"


def measure(passes: list[WrongPass], seeds: int, fixed: bool) -> bool:
    """Whether every run passed or, for a wrong pass, was caught. A miss is a figure, not a failure."""
    # Without a database, every run draws afresh.
    settings.register_profile("afresh", database=None, derandomize=False)
    settings.load_profile("afresh")
    outcomes: list[str] = []
    times: list[tuple[float, str]] = []
    for wrong in passes:
        for _ in range(seeds):
            start = cpu_time()
            outcomes.append(run_once(wrong, fixed))
            times.append((cpu_time() - start, wrong.name))
        latest, longest = " ".join(outcomes[-seeds:]), max(times[-seeds:])[0]
        print(f"{wrong.theme:13}{wrong.name:31}{longest:6.1f} s  {latest}", flush=True)
    caught, (seconds, slowest) = outcomes.count("caught"), max(times)
    print(f"caught in {caught} of {len(outcomes)} runs ({caught / len(outcomes):.0%})")
    print(f"slowest: {slowest}, {seconds:.1f} s of CPU")
    return set(outcomes) <= ({"passed"} if fixed else {"passed", "caught"})


def cpu_time() -> float:
    """Of this process and its workers, whether they still run or have ended."""
    total, this = 0.0, psutil.Process()
    for process in this, *this.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            spent = process.cpu_times()
            total += spent.user + spent.system + spent.children_user + spent.children_system
    return total


def verdicts(wrong: WrongPass, text: str, fixed: bool) -> Iterator[tuple[str, testing.Verdict]]:
    """A verdict for each exported function, if the pass changes the module."""
    before = irpy.parse(text)
    after = before.clone()
    irpy.optimize(after, passes=[functools.partial(wrong, fixed=fixed)], verify_each=True)
    exported = [f for f in before.functions if not f.is_declaration and f.linkage == "external"]
    internals_changed = any(
        str(f) != str(after.function(f.name)) for f in before.functions if f not in exported
    )
    for source in exported:
        target = after.function(source.name)
        if internals_changed or str(source) != str(target):
            yield (
                source.name,
                testing.check_refinement(source, target, timeout=1 if fixed else 10, tries=2000),
            )


def check_witnesses(passes: list[WrongPass]) -> bool:
    """Whether each pass is refuted on its witness, and no correction on any witness or on awkward code."""
    modules = {wrong.name: wrong.witness for wrong in ALL} | {AWKWARD.name: AWKWARD.read_text()}
    sound = 0
    for wrong in passes:
        own = dict(verdicts(wrong, wrong.witness, fixed=False))
        outcome = own["f"].outcome if "f" in own else "unchanged"
        checked = [
            (name, *each) for name, text in modules.items() for each in verdicts(wrong, text, fixed=True)
        ]
        alarms = [each for each in checked if each[2].outcome == "refuted"]
        print(
            f"{wrong.theme:13}{wrong.name:31}{outcome}; corrected, {len(alarms)} of {len(checked)} refuted",
            flush=True,
        )
        for module, function, verdict in alarms:
            print(f"@{function} of {module}: {verdict.counterexample}")
        # A correction that rewrites nothing has not been tested.
        sound += outcome == "refuted" and bool(checked) and not alarms
    print(f"{sound} of {len(passes)} are refuted, with a correction that is not")
    return sound == len(passes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="passes or themes; all by default")
    parser.add_argument("--seeds", type=int, default=1, help="runs of each pass")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--fixed", action="store_true", help="run the corrections, none of which may be caught")
    mode.add_argument("--witnesses", action="store_true", help="check the set itself, and draw nothing")
    options = parser.parse_args()
    names = set(options.names)
    if unknown := names - {name for wrong in ALL for name in (wrong.name, wrong.theme)}:
        parser.error(f"no such pass or theme: {', '.join(sorted(unknown))}")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    passes = [wrong for wrong in ALL if not names or names & {wrong.name, wrong.theme}]
    is_sound = check_witnesses(passes) if options.witnesses else measure(passes, options.seeds, options.fixed)
    sys.exit(0 if is_sound else 1)


if __name__ == "__main__":
    main()
