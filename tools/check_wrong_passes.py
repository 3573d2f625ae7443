"""Run `check_pass`, with default settings and several seeds, on the wrong passes of the tests."""

import argparse
import functools
import sys
import time
from pathlib import Path

from hypothesis import settings

from irpy import testing

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "miscompiles"))
import wrong_passes  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--fixed", action="store_true")
    options = parser.parse_args()
    # Without a database, every run draws afresh.
    settings.register_profile("afresh", database=None, derandomize=False)
    settings.load_profile("afresh")
    for wrong in wrong_passes.ALL:
        if options.names and wrong.__name__ not in options.names:
            continue
        outcomes, slowest = list[object](), 0.0
        for _ in range(options.seeds):
            start = time.process_time()
            try:
                testing.check_pass(functools.partial(wrong, fixed=options.fixed))
                outcomes.append("passed")
            except testing.Miscompile as error:
                outcomes.append(sum(len(function.instructions) for function in error.args[0].functions))
            except testing.PassFailure as error:
                outcomes.append(error.cause)
            slowest = max(slowest, time.process_time() - start)
        print(f"{wrong.__name__}: {outcomes}, in at most {slowest:.1f} s", flush=True)


if __name__ == "__main__":
    main()
