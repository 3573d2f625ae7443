"""Draw distinct functions from `irpy.strategies` into a folder, to run many checks on one set.

Each `NNNNN.ll` defines `@f`. Its first line is `; arguments: ` and a JSON list of argument lists.
"""

import argparse
import itertools
import json
from pathlib import Path
from typing import Any

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import irpy
from irpy import strategies

HEADER = "; arguments: "
CALLS = 3


def read_drawn(path: Path) -> tuple[irpy.Module, list[list[Any]]]:
    """The module in a drawn file, and the argument lists for its `@f`."""
    text = path.read_text()
    return irpy.parse(text), json.loads(text.partition("\n")[0].removeprefix(HEADER))


def draw(options: argparse.Namespace) -> None:
    seen: set[int] = set()

    # A short run keeps Hypothesis's record of earlier examples small.
    @settings(
        max_examples=500,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(strategies.functions(allow_poison=options.allow_poison), st.data())
    def save(f: irpy.Function, data: st.DataObject) -> None:
        arguments = strategies.arguments(f)
        calls = [data.draw(arguments) for _ in range(CALLS)]
        text = str(f.module)
        if len(seen) < options.count and hash(text) not in seen:
            (options.out / f"{len(seen):05}.ll").write_text(f"{HEADER}{json.dumps(calls)}\n{text}")
            seen.add(hash(text))

    for number in itertools.count():
        seed(f"{options.seed}.{number}")(save)()
        if len(seen) == options.count:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--allow-poison", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    draw(options)


if __name__ == "__main__":
    main()
