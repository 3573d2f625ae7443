"""From bytes to a snippet, and from one snippet's bytes to those of its neighbours."""

import re
from collections.abc import Sequence
from itertools import cycle
from random import Random
from typing import NamedTuple

import irpy
from irpy.strategies._drafts.body import Unavailable
from irpy.strategies._drafts.sketch import host_heading
from irpy.strategies._options import OPCODES, Options
from irpy.strategies._shapes import BOOLEAN, Shape, vector
from irpy.strategies._snippets import control, expressions, functions, identities, memory
from irpy.strategies._snippets.writer import STRUCTURE_SIZE, Snippet, Statement, Writer, weighted
from irpy.strategies._statements import floats, integers

_RECORD_SIZE = STRUCTURE_SIZE + 13
_MOST_RECORDS = 8

# Each statement, what it needs, and its weight in each theme: values, memory, calls, branches and loops.
_STATEMENTS: tuple[tuple[Statement, str, tuple[int, ...]], ...] = (
    (expressions.arithmetic, "", (12, 3, 6, 18, 14)),
    (expressions.tree, "", (6, 0, 1, 2, 2)),
    (identities.identity, "", (2, 0, 0, 1, 1)),
    (expressions.division, "", (1, 1, 2, 5, 5)),
    (expressions.test, "", (4, 0, 1, 8, 1)),
    (expressions.choose, "", (3, 1, 1, 3, 2)),
    (expressions.again, "", (12, 10, 9, 6, 3)),
    (expressions.assume, "intrinsics", (2, 0, 1, 2, 0)),
    (memory.load, "places", (0, 14, 7, 9, 13)),
    (memory.store, "places", (0, 18, 10, 9, 9)),
    (memory.update, "places", (0, 4, 2, 1, 4)),
    (memory.sandwich, "places", (0, 4, 3, 1, 1)),
    (memory.element, "places", (0, 1, 0, 0, 11)),
    (memory.escape, "places", (0, 4, 4, 0, 1)),
    (memory.fetch, "places", (0, 3, 2, 1, 1)),
    (memory.test, "places", (0, 2, 2, 1, 0)),
    (memory.give, "places", (0, 2, 3, 1, 0)),
    (memory.bulk, "places intrinsics", (0, 7, 2, 1, 1)),
    (memory.atomic, "places atomics", (0, 4, 1, 1, 1)),
    (memory.library, "places unknown", (0, 1, 3, 0, 1)),
    (functions.call_unknown, "unknown", (0, 10, 20, 6, 11)),
    (functions.call_helper, "calls", (0, 3, 9, 1, 1)),
    (functions.call_between, "calls places", (0, 0, 0, 0, 0)),
    (functions.recurse, "calls branches", (0, 0, 1, 0, 0)),
    (control.branch, "branches", (0, 5, 4, 7, 8)),
    (control.early_return, "branches early_exits", (0, 1, 2, 2, 0)),
    (control.switch, "switches", (0, 0, 0, 2, 1)),
    (control.loop, "loops", (0, 1, 1, 0, 2)),
    (control.leave_early, "loops early_exits", (0, 0, 0, 0, 9)),
    (control.spin, "loops endless", (0, 0, 1, 0, 1)),
)


class _Theme(NamedTuple):
    leads: Sequence[Statement]  # one of which each snippet has
    lengths: Sequence[int]
    share: int
    cost: int  # of checking a snippet, in units of drawing one


THEMES = (
    _Theme([expressions.tree, identities.identity, identities.identity], (*[1] * 10, 2, 3), 13, 8),
    _Theme(
        [*[memory.sandwich] * 5, memory.update, memory.store, memory.load, memory.bulk],
        (2, 2, 3, 3, 4),
        4,
        16,
    ),
    _Theme(
        [
            *[functions.call_unknown] * 7,
            *[functions.call_between] * 9,
            *[functions.call_helper] * 8,
            functions.recurse,
            memory.give,
            memory.test,
        ],
        (1, 2, 2, 3, 3, 4),
        4,
        16,
    ),
    _Theme(
        [*[control.branch] * 6, control.early_return, control.switch, control.switch], (1, 2, 3, 3, 4), 3, 16
    ),
    _Theme([*[control.loop] * 15, control.spin], (1, 2, 2, 3, 3, 4), 3, 48),
)
# Where pointers come from. The first is the likeliest.
_HOMES = [
    line.split()
    for line in (
        *["%p %p %q"] * 5,
        *("%p", "%p", "%p %p %q %r", "%slot", "%slot", "%slot %slot %p", "%slot %slot %p", "%p %p %slot"),
        *("%slot %slot %spare", "@f.g", "@f.g @f.g %p", "@f.g @f.g %p", "%p %p @f.g", "@f.g @f.g @f.h"),
        *("%slot %slot @f.g", "%heap %heap %p"),
    )
]
_FEATURE_OF_HOME = {
    "%slot": "stack",
    "%spare": "stack",
    "%heap": "unknown",
    "@f.g": "globals",
    "@f.h": "globals",
}
# How often a snippet may have each thing, out of 256. Leaving most out keeps the rest plain.
_RATES = {
    "flags": (0, 70, 128, 128, 220),
    "fast_math": (0, 0, 100, 200),
    "attributes": (0, 1, 1, 70, 130, 200),
    "metadata": (0, 0, 0, 70, 150),
    "volatile": (0, 0, 0, 0, 90),
    "atomics": (0, 0, 0, 0, 0, 110),
    "mixed": (0, 0, 60, 128),
    "unaligned": (0, 0, 90, 256),
    "undef": (0, 0, 0, 0, 0, 0, 0, 90),
}
_DECLARATIONS = {
    "@malloc(": "declare noalias ptr @malloc(i64)",
    "@calloc(": "declare noalias ptr @calloc(i64, i64)",
    "@free(": "declare void @free(ptr)",
    "@strlen(": "declare i64 @strlen(ptr)",
    "@strcmp(": "declare i32 @strcmp(ptr, ptr)",
    "@memcmp(": "declare i32 @memcmp(ptr, ptr, i64)",
    "!llvm.loop": control.MUST_PROGRESS,
}
_OPCODE = re.compile(r"^(?!define|declare)(?:%\S+ = )?(?:tail )?([a-z]+)\b(?![\d:])", re.MULTILINE)


class Seed(NamedTuple):
    """All that decides a snippet: a record for its types, one for its details, and one for each statement."""

    theme: int
    records: tuple[bytes, ...]


class Snippets:
    """Those that the options allow."""

    def __init__(self, options: Options) -> None:
        self._options = options
        allowed = set(options.features) | {"mixed", "unaligned", "undef"}
        allowed |= {"unknown"} if options.allow_unknown_calls and "calls" in allowed else set()
        allowed |= {"endless"} if options.allow_endless_loops else set()
        allowed |= {"parameters"} if options.allow_pointer_parameters else set()
        self._homes = [
            names
            for names in _HOMES
            if all(_FEATURE_OF_HOME.get(it, "parameters") in allowed for it in names)
        ]
        allowed |= {"places"} if self._homes else set()
        self._rates = [(name, rates) for name, rates in _RATES.items() if name in allowed]
        self._always = dict.fromkeys(allowed - set(_RATES), 256)
        possible = [(it, weights) for it, needs, weights in _STATEMENTS if allowed.issuperset(needs.split())]
        self._statements = [
            weighted((it, weights[n]) for it, weights in possible) for n in range(len(THEMES))
        ]
        self._leads = [[it for it in theme.leads if it in dict(possible)] for theme in THEMES]
        self._themes = weighted((n, theme.share) for n, theme in enumerate(THEMES) if self._leads[n])
        operators = {
            "integer": (*integers.ARITHMETIC, "xor", *integers.SHIFTS, "lshr", *integers.DIVISIONS),
            "float": floats.ARITHMETIC,
            "boolean": ("and", "and", "or", "or", "xor", "xor", "add", "sub", "mul"),
        }
        self._operators: dict[str, Sequence[str]] = {
            kind: [it for it in opcodes if it in options.opcodes] for kind, opcodes in operators.items()
        }
        whole = [it for it in options.integers if it.bits in (8, 16, 32, 64)] or list(options.integers)
        narrow = [it for it in options.integers if it.bits == 8]
        usual = [it for it in options.floats if it.bits > 16] or list(options.floats)
        # Narrow counters wrap within a short run.
        for_values = [*options.integers, *whole, *narrow, *options.floats, *usual[::2]]
        self._types = [for_values, *[[*whole * 3, *narrow * 2, *options.integers, *usual * 2]] * 3]
        self._types.append([*whole, *narrow * 4, *usual[::2]])

    def fresh(self, random: Random, like: Seed | None = None) -> Seed:
        theme = like.theme if like else random.choice(self._themes)
        count = min(random.choice(THEMES[theme].lengths), self._options.max_size)
        return Seed(theme, tuple([random.randbytes(_RECORD_SIZE) for _ in range(2 + count)]))

    def neighbour(self, seed: Seed, random: Random) -> Seed:
        """The same snippet with another type, constant, flag or attribute, or a statement more or less."""
        records = list(seed.records)
        for _ in range(random.choice((1, 1, 2, 3))):
            roll, at = random.random(), random.randrange(2, len(records))
            if roll < 0.17:
                records[1] = random.randbytes(_RECORD_SIZE)
            elif roll < 0.37:
                records[at] = records[at][:STRUCTURE_SIZE] + random.randbytes(_RECORD_SIZE - STRUCTURE_SIZE)
            elif roll < 0.75:
                at = at if roll < 0.62 else 0
                record = bytearray(records[at])
                record[int(random.random() ** 2 * 32)] = random.getrandbits(8)
                records[at] = bytes(record)
            elif roll < 0.87 and len(records) - 2 < min(_MOST_RECORDS, self._options.max_size):
                records.insert(at + 1, random.randbytes(_RECORD_SIZE))
            elif roll < 0.96 or len(records) == 3:
                records[at] = random.randbytes(_RECORD_SIZE)
            else:
                del records[at]
        return Seed(seed.theme, tuple(records))

    def text(self, seed: Seed) -> str | None:
        """The definitions, with `@f` the last, or `None` if the options rule them out."""
        header, details, *records = seed.records
        byte = cycle(header).__next__
        types = self._types[seed.theme] or [BOOLEAN]
        main, first, second = [types[byte() * len(types) >> 8] for _ in range(3)]
        first = self._another(main, first, byte())
        rates = {name: rate for name, rates in self._rates if (rate := rates[byte() * len(rates) >> 8])}
        rates |= self._always
        rates["cell"], lanes = byte(), byte()
        if seed.theme == 0 and lanes < 30 and "vectors" in rates:
            main, first, second = (vector(it, (2, 2, 4)[lanes % 3]) for it in (main, first, second))
            records, statements = records[:1], self._leads[0]
        else:
            statements = self._statements[seed.theme]
        homes = self._homes[byte() * len(self._homes) >> 8] if self._homes else ()
        snippet = Snippet(
            self._options, records[::-1], statements, cycle(details).__next__, main, (first, second), homes,
            rates, self._operators,
        )  # fmt: skip
        w = Writer(snippet, "@f", byte)
        try:
            w.statements(byte() < 70 and len(records) > 2)
            w.statements(1, self._leads[seed.theme])
            w.statements(-1)
            functions.finish(w)
        except Unavailable:
            return None
        text = "\n".join(snippet.definitions)
        allowed = self._options.opcodes
        return text if len(allowed) == len(OPCODES) or allowed.issuperset(_OPCODE.findall(text)) else None

    def _another(self, main: Shape, other: Shape, roll: int) -> Shape:
        """Casts and mixed accesses need a second type."""
        if other is not main:
            return other
        rest = [it for it in self._types[0] if it is not main] or [main]
        return rest[roll * len(rest) >> 8]


def module_of(texts: Sequence[str]) -> irpy.Module:
    """A module in which the function of each snippet is `@f` and its index."""
    renamed = (text.replace("@f(", f"@f{n}(").replace("@f.", f"@f{n}.") for n, text in enumerate(texts))
    body = "\n".join(renamed)
    return irpy.parse(
        "\n".join([host_heading(), body, *(it for sign, it in _DECLARATIONS.items() if sign in body)])
    )


def random_snippets(options: Options, random: Random, count: int) -> irpy.Module:
    snippets = Snippets(options)
    return module_of([text for _ in range(count) if (text := snippets.text(snippets.fresh(random)))])
