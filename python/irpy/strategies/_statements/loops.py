"""Loops. So that one ends, its counter runs over a few values, in a window where its test can't wrap."""

from dataclasses import dataclass

from irpy.strategies._drafts.body import MAX_DEPTH, Body, Unavailable, constant
from irpy.strategies._drafts.sketch import BlockSketch, Node
from irpy.strategies._record import Record
from irpy.strategies._shapes import VOID, Shape
from irpy.strategies._statements import floats
from irpy.strategies._statements.conditions import condition
from irpy.strategies._statements.integers import Flags, masked, plain

_MAX_REPEATS = 256
_NARROWEST_COUNTER = 6
_INVERSE = {"ne": "eq", "slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt"}
_INVERSE |= {inverse: predicate for predicate, inverse in _INVERSE.items()}


@dataclass
class _Count:
    """`for (i = start; i predicate bound; i = i opcode step)`."""

    start: Node
    predicate: str
    bound: Node
    opcode: str
    step: int | Node
    flags: Flags
    max_trips: int
    limit: int


def _counted(body: Body, shape: Shape, tests_first: bool) -> _Count:
    record = body.record
    reach = 7 if body.repeats * 8 * 4 <= _MAX_REPEATS else 3
    if record.chance(0.7):
        span = masked(body, body.defined(body.value_of(shape)), reach)
    else:
        span = constant(shape, record.pick((2, 3, reach, reach, 1, 0)))
    sign = shape.signed_max + 1
    base = record.pick((0, 0, 0, 0, 0, 0, 1, 5, -3, sign - 3, sign - 16, -16))
    stride = record.pick((1, 1, 1, 1, 2, 3, 4))
    if span.is_constant:
        moved = constant(shape, base + span.value)
    else:
        moved = plain(body, "add", span, base) if base else span
    way = record.pick(("up to", "up to", "up to", "up to", "down from", "down from", "up from"))
    start, bound = moved, constant(shape, base + reach if way == "up from" else base)
    if way == "up to":
        start, bound = bound, start
    rises = way != "down from"
    low, high = (base, base + reach + stride) if rises else (base - stride, base + reach)
    fits = {"s": not low < sign <= high, "u": not low < 0 <= high}
    relations = ("lt", "lt", "le") if rises else ("gt", "gt", "ge")
    predicates = [kind + relation for kind in "su" if fits[kind] for relation in relations]
    if stride == 1 and tests_first:
        predicates += ["ne", "ne"]
    predicate = record.pick(predicates)
    flags = [flag for flag, ok in (("nuw", fits["u"] and rises), ("nsw", fits["s"])) if ok]
    flags = [flag for flag in flags if record.chance(0.5) and body.uses("flags")]
    indexes = base == 0 and stride == 1 and rises and predicate[1:] != "le"
    limit = reach if indexes else shape.mask
    step = stride if rises else -stride
    return _Count(start, predicate, bound, "add", step, tuple(flags), reach + 1, limit)


def _shifting(body: Body, shape: Shape) -> _Count:
    """A loop that scalar evolution can't count: it shifts a value until nothing is left."""
    step = max(1, shape.bits // 4)
    opcode = body.opcode(("lshr", "shl"))
    start = body.defined(body.value_of(shape))
    return _Count(start, "ne", constant(shape, 0), opcode, step, (), 8, shape.mask)


def _endless(body: Body, shape: Shape) -> _Count:
    """The step may be zero."""
    step = masked(body, body.defined(body.value_of(shape)), 1)
    body.sketch.may_not_end = True
    return _Count(constant(shape, 0), "ult", constant(shape, 3), "add", step, (), 4, shape.mask)


class Loop:
    """Tested at the bottom, at the top, or at the bottom behind a guard."""

    def __init__(self, body: Body, form: str, count: _Count) -> None:
        self.body = body
        self.form = form
        self.count = count
        self.record: Record = body.record
        self.header, self.exit = BlockSketch("loop"), BlockSketch("exit")
        self.preheader = body.block
        self.outer = list(body.scope)
        self.outer_state = (body.repeats, body.carry)
        self.breaks: list[BlockSketch] = []
        self.carried: list[Node] = []
        if form == "guarded":
            self._test(count.start, self.header)
        else:
            body.jump(self.header)
        body.enter(self.header)
        body.repeats *= count.max_trips
        body.carry = self.carry
        self.counter = body.publish(body.phi(self.header, [(count.start, self.preheader)]))
        self.counter.limit, self.counter.used = count.limit, True
        if form == "top":
            inside = BlockSketch("body")
            self._test(self.counter, inside)
            body.enter(inside)
        body.regions.append(self)

    def carry(self, shape: Shape) -> Node:
        """A new phi in the header. Its next value is settled when the loop is closed."""
        body = self.body
        first = body.latest(shape, self.outer, body.record.byte())
        phi = body.tagged(body.phi(self.header, [(first, self.preheader)]))
        phi.limit, phi.may_be_poison, phi.used = shape.mask, body.options.allow_poison, True
        self.carried.append(phi)
        body.scope.append(phi)
        return phi

    def close(self) -> None:
        body, count = self.body, self.count
        closer, body.draft.record = body.record, self.record
        updates = self._updates(body.leave_scope(len(self.outer)))
        following = plain(body, count.opcode, self.counter, count.step, count.flags)
        latch = body.block
        if self.form == "top":
            body.jump(self.header)
        else:
            self._test(following, self.header)
        for phi, update in ((self.counter, following), *updates):
            update.used = True
            phi.operands = [*phi.operands, (update, latch)]
        if not updates or self.record.chance(0.5):
            updates.append((self.counter, following))
        body.regions.pop()
        body.repeats, body.carry = self.outer_state
        body.enter(self.exit)
        closes_ssa = self.record.chance(0.4)
        for phi, update in updates:
            self._publish_exit_value(phi, update, latch, closes_ssa)
        body.draft.record = closer

    def _test(self, value: Node, onward: BlockSketch) -> None:
        predicate, targets = self.count.predicate, [onward, self.exit]
        if self.record.chance(0.25):
            predicate = _INVERSE[predicate]
            targets.reverse()
        test = self.body.compare(predicate, value, self.count.bound)
        self.body.emit("cond_br", VOID, test, *targets)

    def _updates(self, inside: list[Node]) -> list[tuple[Node, Node]]:
        """Pair each phi with its next value, adding phis until every value inside is used."""
        body = self.body
        updates = []
        for phi in self.carried:
            alike = [node for node in inside if node.shape is phi.shape and node is not phi]
            unused = [node for node in alike if not node.used]
            update = (unused or alike or [phi])[-1]
            update.used = True
            updates.append((phi, update))
        for value in [node for node in inside if not node.used]:
            phi = self.carry(value.shape)
            body.scope.pop()
            updates.append((phi, self._accumulated(phi, value)))
        return updates

    def _accumulated(self, total: Node, value: Node) -> Node:
        body = self.body
        if self.record.chance(0.7):
            if value.shape.kind in ("integer", "boolean"):
                return plain(body, body.opcode(("add", "add", "add", "xor", "sub")), total, value)
            if value.shape.kind == "float" and body.has("fadd", "fsub", "fcmp", "select"):
                return floats.operate(body, "fadd", total, value)
        return value

    def _publish_exit_value(self, phi: Node, update: Node, latch: BlockSketch, closes_ssa: bool) -> None:
        incoming = [(phi, self.header) if self.form == "top" else (update, latch)]
        incoming += [(phi, block) for block in self.breaks]
        if self.form == "guarded":
            incoming.append(phi.operands[0])
        if len(incoming) > 1 or closes_ssa:
            self.body.publish(self.body.phi(self.exit, incoming))
        else:
            self.body.publish(incoming[0][0])


def loop(body: Body) -> None:
    body.require(len(body.regions) < MAX_DEPTH and body.repeats * 4 <= _MAX_REPEATS)
    body.require(body.has("br", "phi", "icmp", "add", "and"))
    shapes = [s for s in body.palette.integers if s.bits >= _NARROWEST_COUNTER]
    shapes = shapes or [s for s in body.options.integers if s.bits >= _NARROWEST_COUNTER]
    body.require(shapes)
    shape = body.record.pick(shapes)
    form = body.record.pick(("bottom", "top", "top", "guarded"))
    if body.record.chance(0.08) and body.repeats * 8 <= _MAX_REPEATS:
        count = _shifting(body, shape)
    elif body.options.allow_endless_loops and body.record.chance(0.06):
        count = _endless(body, shape)
    else:
        count = _counted(body, shape, tests_first=form != "bottom")
    Loop(body, form, count)


def early_break(body: Body) -> None:
    innermost = next((r for r in reversed(body.regions) if isinstance(r, Loop)), None)
    if innermost is None:
        raise Unavailable
    test, stay = body.defined(condition(body)), BlockSketch("stay")
    if body.record.chance(0.4):
        # So that the loop has another exit block.
        body.emit("cond_br", VOID, test, aside := BlockSketch("break"), stay)
        body.enter(aside)
        body.jump(innermost.exit)
    else:
        body.emit("cond_br", VOID, test, innermost.exit, stay)
    innermost.breaks.append(body.block)
    body.enter(stay)
