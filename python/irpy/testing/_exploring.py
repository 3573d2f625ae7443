"""Trying a pass on snippets, and then on the neighbours of those that it changes in an unusual way.

A pass is mostly wrong just beside where it is right: with another constant, without a flag, with a call in
between. A change like many before it gets only a glance, which leaves the time for drawing rare ones.
"""

import re
from collections import Counter
from collections.abc import Callable
from random import Random

import irpy
from irpy.strategies._snippets.drawing import THEMES, Seed, Snippets, module_of
from irpy.testing._failures import PassFailure
from irpy.testing._judging import Judge

# In units of drawing one snippet. Work is counted and not timed, so that a round can be replayed.
WORK_OF_A_PROGRAM = 200
_WORK_OF_LONG_RUNS = 80
_TRIES, _TRIES_OF_A_GLANCE = 200, 32
_UNUSUAL_UP_TO = 8
_ONE_USUAL_IN = 12
# Of each unusual snippet: the rarer those are, the more.
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 6, 600
# A pass may look through the whole module for each function, but a command takes long to start.
_BATCH_SIZE, _BATCH_SIZE_OF_A_COMMAND = 24, 240
_WORDS = re.compile(r"(?<![%@\w.])[a-z]{2,}\b|@llvm\.\w+|(?<=\.)unknown|(?<=\.)helper")


def _traits(before: irpy.Function, after: irpy.Function) -> list[tuple[object, ...]]:
    """The words of the first line that differs, and its opcode with those of the lines around it."""
    lines, others = (str(it).partition("define ")[2].splitlines() for it in (before, after))
    at = next((n for n, pair in enumerate(zip(lines, others, strict=False)) if pair[0] != pair[1]), 0)
    words = {n - at: _WORDS.findall(lines[n]) for n in range(max(at - 2, 0), min(at + 3, len(lines)))}
    own = words.pop(0)
    return [tuple(own), *((*own[:1], offset, *near[:3]) for offset, near in words.items())]


class Round:
    def __init__(self, judge: Judge, snippets: Snippets, random: Random) -> None:
        self._judge, self._snippets, self._random = judge, snippets, random
        self._seen: set[str] = set()
        self._traits: Counter[tuple[object, ...]] = Counter()
        self._unusual: list[Seed] = []
        self._neighbours_due = 0

    def run(self, work: float, is_late: Callable[[], bool]) -> PassFailure | None:
        size = _BATCH_SIZE_OF_A_COMMAND if self._judge.is_command else _BATCH_SIZE
        while work > 0 and not is_late():
            batch = self._draw(size)
            if failure := self._judge(module_of(list(batch)), self._tries):
                return failure
            work -= size + self._learn(list(batch.values()))
        return None

    def _draw(self, size: int) -> dict[str, Seed]:
        snippets, random = self._snippets, self._random
        count = min(self._neighbours_due, size // 3)
        self._neighbours_due -= count
        seeds = [snippets.neighbour(random.choice(self._unusual), random) for _ in range(count)]
        seeds += [
            snippets.fresh(random, random.choice(self._unusual)) for _ in range(size // 3) if self._unusual
        ]
        seeds += [snippets.fresh(random) for _ in range(size - len(seeds))]
        batch = {text: seed for seed in seeds if (text := snippets.text(seed)) and text not in self._seen}
        self._seen.update(batch)
        return batch

    def _tries(self, before: irpy.Function, after: irpy.Function) -> int:
        traits = _traits(before, after)
        self._traits.update(traits)
        is_unusual = min(map(self._traits.__getitem__, traits)) <= _UNUSUAL_UP_TO
        return _TRIES if is_unusual or self._random.randrange(_ONE_USUAL_IN) == 0 else _TRIES_OF_A_GLANCE

    def _learn(self, seeds: list[Seed]) -> int:
        """From the last batch. Returns the work that its checks took."""
        work = 0
        for name, tries, verdict in self._judge.last_checked:
            if "took too long" in verdict.reason:
                # Where no run ends, the search makes two very long ones.
                work += _WORK_OF_LONG_RUNS * (20 if verdict.outcome == "unknown" else 1)
            elif number := re.match(r"f(\d+)", name):
                seed = seeds[int(number[1])]
                work += 2 + THEMES[seed.theme].cost * tries // _TRIES
                if tries == _TRIES:
                    self._unusual.append(seed)
                    self._neighbours_due += max(_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS // len(self._unusual))
        return work
