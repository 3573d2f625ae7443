"""The few types and the subset of features that one example uses.

Leaving features out makes the rest meet more often (Groce et al., "Swarm Testing", 2012).
"""

from irpy.strategies import _shapes
from irpy.strategies._options import Options
from irpy.strategies._record import Record
from irpy.strategies._shapes import BOOLEAN, Shape

PALETTE_SIZE = 48

# How often an example uses each topic: the features, and kinds of statement that are always valid.
_TOPICS = {
    "flags": 0.8,
    "fast_math": 0.25,
    "vectors": 0.25,
    "aggregates": 0.75,
    "stack": 0.4,
    "globals": 0.4,
    "volatile": 0.2,
    "atomics": 0.2,
    "calls": 0.4,
    "intrinsics": 0.4,
    "branches": 0.6,
    "switches": 0.3,
    "loops": 0.55,
    "early_exits": 0.5,
    "attributes": 0.6,
    "metadata": 0.5,
    "floats": 0.4,
    "members": 0.25,
    "division": 0.6,
    "casts": 0.7,
    "idioms": 0.8,
}
_FEATURELESS_TOPICS = {"floats", "members", "division", "casts", "idioms"}


class Palette:
    def __init__(self, options: Options, record: Record) -> None:
        allowed = options.features | _FEATURELESS_TOPICS
        chosen = {topic for topic, share in _TOPICS.items() if not record.chance(1 - share)}
        self.topics = chosen & allowed
        if not options.integers:
            self.topics.add("floats")
        if not options.floats:
            self.topics.discard("floats")
        self.integers = _some(options.integers, record, (1, 2, 2, 3))
        floats = _some(options.floats, record, (1, 1, 2))
        self.floats = floats if "floats" in self.topics else []
        self.scalars = self.integers + self.floats or [BOOLEAN]
        self.lanes = record.pick((2, 2, 4, 4, 4, 3, 8, 1, 5, 16))
        self.vectors = [_shapes.vector(scalar, self.lanes) for scalar in self.scalars]
        if "vectors" not in self.topics:
            self.vectors = []
        first, second = record.pick(self.scalars), record.pick(self.scalars + self.vectors)
        pair = _shapes.struct([first, second])
        self.aggregates = [pair, _shapes.array(first, 3), _shapes.struct([second, pair, first])]
        self.values = self.scalars + self.vectors
        # How many of the true attributes and metadata are given, and which.
        self.promise_share = record.pick((0, 0.2, 0.5, 0.5, 0.8, 1))
        self.promise_seed = record.byte()

        for topic, present in {
            "integers": self.integers,
            "memory": self.topics & {"stack", "globals"},
            "unknown": options.allow_unknown_calls and "calls" in self.topics,
            "nesting": self.topics & {"branches", "switches", "loops", "calls"},
        }.items():
            if present:
                self.topics.add(topic)

    def of_kind(self, kind: str) -> list[Shape]:
        return [shape for shape in self.values if shape.kind == kind]


def _some(shapes: tuple[Shape, ...], record: Record, counts: tuple[int, ...]) -> list[Shape]:
    count = record.pick(counts)
    positions = [record.below(len(shapes)) for _ in range(max(counts))]
    return [shapes[position] for position in positions[:count]] if shapes else []
