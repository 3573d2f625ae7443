"""Branches and switches, whose arms hold the statements that follow until they are closed."""

from dataclasses import dataclass

from irpy.strategies._drafts.body import MAX_DEPTH, Body, constant
from irpy.strategies._drafts.sketch import BlockSketch, Node
from irpy.strategies._record import Record
from irpy.strategies._shapes import BOOLEAN, VOID, Shape
from irpy.strategies._statements.conditions import condition
from irpy.strategies._statements.integers import masked

_MAX_CASES = 4


@dataclass
class _Arm:
    first: BlockSketch
    last: BlockSketch
    values: list[Node]


class Fork:
    def __init__(self, body: Body, selector: Node) -> None:
        self.body = body
        self.selector = selector
        # Closing reads the opener's record, so it means the same whichever statement closes it.
        self.record: Record = body.record
        self.head = body.block
        self.join = BlockSketch("join")
        self.scope_size = len(body.scope)
        self.arms: list[_Arm] = []
        selector.used = True
        self._start_arm("then" if selector.shape is BOOLEAN else "case")
        body.regions.append(self)

    def advance(self) -> None:
        """Move on to the next arm, or close after the last."""
        is_branch = self.selector.shape is BOOLEAN
        if len(self.arms) + 1 == (2 if is_branch else _MAX_CASES):
            self.close()
        else:
            self._end_arm()
            self._start_arm("else" if is_branch else "case")

    def close(self) -> None:
        body = self.body
        self._end_arm()
        body.regions.pop()
        body.block = self.head
        direct_edges = self._branch() if self.selector.shape is BOOLEAN else self._switch()
        body.enter(self.join)
        self._merge(direct_edges)

    def _start_arm(self, name: str) -> None:
        self.first = BlockSketch(name)
        self.body.enter(self.first)

    def _end_arm(self) -> None:
        body = self.body
        body.jump(self.join)
        self.arms.append(_Arm(self.first, body.block, body.leave_scope(self.scope_size)))

    def _branch(self) -> int:
        """End the head. Like `_switch`, returns the number of edges that go straight to the join."""
        targets = [*(arm.first for arm in self.arms), self.join][:2]
        if self.record.chance(0.3):
            targets.reverse()
        self.body.emit("cond_br", VOID, self.selector, *targets)
        return targets.count(self.join)

    def _switch(self) -> int:
        body, record, selector = self.body, self.record, self.selector
        targets = [arm.first for arm in self.arms]
        default = targets.pop() if len(targets) > 1 and record.chance(0.5) else self.join
        # Cases that share a target make a phi list one predecessor twice.
        while len(targets) < _MAX_CASES and record.chance(0.5):
            targets.append(record.pick([*targets, self.join]))
        start, stride = record.pick(((0, 1), (0, 1), (1, 1), (-1, 1), (0, 3), (-2, 85)))
        if selector.limit < _MAX_CASES and body.has("unreachable") and record.chance(0.5):
            start, stride = 0, 1
            targets += [default] * max(1, _MAX_CASES - len(targets))
            if len(targets) == _MAX_CASES:
                default = BlockSketch("impossible", nodes=[Node(VOID, "unreachable")])
                body.sketch.blocks.append(default)
            else:
                targets.pop()
        cases = [(constant(selector.shape, start + stride * i), t) for i, t in enumerate(targets)]
        body.emit("switch", VOID, selector, default, cases)
        return [default, *targets].count(self.join)

    def _merge(self, direct_edges: int) -> None:
        """Give every value that an arm left unused a phi; if there is none, make one anyway."""
        body = self.body
        outer = list(body.scope)
        waiting = [[value for value in arm.values if not value.used] for arm in self.arms]

        def add_phi(shape: Shape, fill: int) -> None:
            incoming = []
            for arm, unused in zip(self.arms, waiting, strict=True):
                value = next((node for node in unused if node.shape is shape), None)
                if value:
                    unused.remove(value)
                else:
                    value = body.latest(shape, outer + arm.values, self.record.byte() | fill)
                incoming.append((value, arm.last))
            incoming += [(body.latest(shape, outer, self.record.byte()), self.head)] * direct_edges
            body.publish(body.phi(self.join, incoming))

        if not any(waiting) and self.record.chance(0.7):
            add_phi(self.record.pick(body.palette.scalars), fill=192)
        for unused in waiting:
            while unused:
                add_phi(unused[0].shape, fill=0)


def branch(body: Body) -> None:
    body.require(len(body.regions) < MAX_DEPTH and body.has("br", "phi"))
    Fork(body, body.defined(condition(body)))


def switch(body: Body) -> None:
    body.require(len(body.regions) < MAX_DEPTH and body.has("br", "phi", "switch"))
    selector = body.defined(body.scalar_integer())
    if body.record.chance(0.6):
        selector = masked(body, selector, body.record.pick((3, 3, 7)))
    Fork(body, selector)


def early_return(body: Body) -> None:
    test = body.defined(condition(body))
    leave, stay = BlockSketch("return"), BlockSketch("stay")
    body.emit("cond_br", VOID, test, leave, stay)
    body.sketch.blocks.append(leave)
    body.early_returns.append((leave, list(body.scope)))
    body.enter(stay)
