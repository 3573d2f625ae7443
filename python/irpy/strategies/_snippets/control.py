"""Blocks that branch forward in any way, and loops with any start, step, test and exits."""

from collections.abc import Sequence
from typing import Any

from irpy.strategies._shapes import BOOLEAN, POINTER, Shape
from irpy.strategies._snippets import constants, expressions, memory
from irpy.strategies._snippets.writer import Edge, OpenLoop, Writer
from irpy.strategies._statements import integers

# The successors of each block but the last, which goes on. A block with none returns.
_Graph = Sequence[Sequence[int]]
_TRIANGLE: _Graph = ((1, 2), (2,))
_DIAMOND: _Graph = ((1, 2), (3,), (3,))
_BRANCHES: tuple[_Graph, ...] = (
    *[_TRIANGLE] * 5,
    *[_DIAMOND] * 6,
    ((1,),),
    ((1, 1),),
    ((1, 3), (2, 3), (3,)),
    ((1, 2), (2, 3), (3,)),
    ((1, 3), (2, 3), (4,), (4,)),
    ((1, 4), (2, 3), (4,), (4,)),
    ((1, 2), (3, 4), (3, 4), (4,)),
    ((1, 2), (2,), (3, 4), (4,)),
    ((1, 2), (3,), (3,), (4, 5), (6,), (6,)),
)
_EARLY_RETURNS: tuple[_Graph, ...] = (((1, 2), ()), ((1, 2), ()), ((1, 2), (3,), (3,), (4, 5), ()))
_SWITCHES: tuple[_Graph, ...] = (
    ((2, 1, 1), (2,)),
    ((1, 2, 3), (3,), (3,)),
    ((1, 2, 2, 2), (3,), (3,)),
    ((1, 2, 1, 2), (3,), (3,)),
    ((3, 1, 2), (2,), (3,)),
    ((1, 2, 3), (4,), (4,), (4,)),
    ((1, 2, 3, 4), (4,), (4,), (4,)),
    ((1, 3), (3, 2, 2), (3,)),
    ((1, 2, 3), (2, 3), (3,)),
)
_INVERSE = {"eq": "ne", "slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt"}
_INVERSE |= {inverse: predicate for predicate, inverse in _INVERSE.items()}
MUST_PROGRESS = '!0 = distinct !{!0, !{!"llvm.loop.mustprogress"}}'


def _shared_scope(edges: Sequence[Edge]) -> list[tuple[Any, Any]]:
    """What dominates a block is a start that all of its edges have in common."""
    shared = []
    for entries in zip(*(edge.scope for edge in edges), strict=False):
        if any(entry is not entries[0] for entry in entries):
            break
        shared.append(entries[0])
    return shared


def _phi(shape: Shape, incoming: Sequence[tuple[str, str]]) -> str:
    return f"phi {shape.text} {', '.join([f'[ {value}, %{block} ]' for block, value in incoming])}"


def _join(w: Writer, block: str, edges: Sequence[Edge]) -> None:
    """Enter the block. What its predecessors left unused goes into phis."""
    w.enter(block)
    shared = _shared_scope(edges)
    waiting = [
        {kind: name for kind, name in edge.scope[len(shared) :] if type(kind) is Shape and name in w.unused}
        for edge in edges
    ]
    shapes = [shape for shape in dict.fromkeys(shape for it in waiting for shape in it)]
    if len(edges) > 1 and w.byte() < (40 if shapes else 220) or w.byte() < 8:
        shapes.append(w.pick((*[w.main] * 5, BOOLEAN, BOOLEAN, POINTER if "places" in w.rates else w.main)))
    made: list[tuple[Any, Any]] = []
    for shape in shapes:
        values: dict[str, str] = {}
        places = []
        for edge, unused in zip(edges, waiting, strict=True):
            if edge.block in values:
                continue
            w.scope = edge.scope
            if shape is POINTER:
                places.append(memory.known(w))
                w.captured |= places[-1].roots
            values[edge.block] = unused.pop(shape, "") or (places[-1].name if places else w.value(shape, 130))
        incoming = [(edge.block, values[edge.block]) for edge in edges]
        w.scope, name = made, w.assign(_phi(shape, incoming))
        if shape is POINTER and not any(value in w.unused for value in values.values()):
            memory.merged(w, name, places)
        else:
            made.append((shape, name))
            w.publish(shape, name)
    w.scope = shared + made


def _test(w: Writer) -> str:
    if "places" in w.rates and w.byte() < 36:
        return memory.compare(w, memory.known(w))
    return expressions.condition(w)


def _switch(w: Writer, default: str, targets: Sequence[str]) -> None:
    shape = w.main
    w.require(shape.kind == "integer" and shape.bits > 2)
    selector = expressions.operand(w, shape, w.byte() < 90, 8)
    start, stride = w.pick((0, 0, 1, constants.number(w, shape.bits))), w.pick((1, 1, 1, 2, -1))
    numbers = [start + stride * index for index in range(len(targets))]
    numbers[-1] += stride * (w.byte() < 70)
    cases = dict(zip((constants.signed(it, shape.bits) for it in numbers), targets, strict=True))
    w.require(len(cases) == len(targets))
    listed = " ".join(f"{shape.text} {number}, label %{target}" for number, target in cases.items())
    w.lines.append(f"switch {shape.text} {selector}, label %{default} [ {listed} ]")


def _follow(w: Writer, graph: _Graph, dead_end: int = -1) -> None:
    blocks = [w.block, *(w.fresh("b") for _ in graph)]
    edges: list[list[Edge]] = [[] for _ in blocks]
    records = w.snippet.records
    # The same statement in both arms is what hoisting and sinking look for.
    are_twins = graph is _DIAMOND and bool(records) and not w.snippet.has_twins and w.byte() < 110
    if are_twins:
        w.snippet.has_twins = True
        twin = bytearray(records[-1])
        twin[1 + w.byte() % 24] ^= w.byte()
        records.append(bytes(twin))
    for index, successors in enumerate(graph):
        if index:
            _join(w, blocks[index], edges[index])
            w.statements(
                1 if are_twins else w.pick((0, 0, 1, 1, 1, 2) if len(successors) < 2 else (0, 0, 0, 1))
            )
        if index == dead_end:
            w.lines.append("unreachable")
            continue
        targets = [blocks[it] for it in successors]
        if len(targets) > 2:
            _switch(w, targets[0], targets[1:])
        elif len(targets) == 2:
            test, (then, otherwise) = _test(w), targets if w.byte() < 170 else targets[::-1]
            w.lines.append(f"br i1 {test}, label %{then}, label %{otherwise}")
        elif targets:
            w.lines.append(f"br label %{targets[0]}")
        else:
            w.leave()
        edge = w.edge()
        for successor in successors:
            edges[successor].append(edge)
    _join(w, blocks[-1], edges[-1])


def branch(w: Writer) -> None:
    graph = w.pick(_BRANCHES)
    _follow(w, graph, 1 if w.byte() < 20 and (graph is _TRIANGLE or graph is _DIAMOND) else -1)


def early_return(w: Writer) -> None:
    _follow(w, w.pick(_EARLY_RETURNS))


def switch(w: Writer) -> None:
    graph = w.pick(_SWITCHES)
    has_spare_default = graph[0][0] == 1 and len(graph[0]) > 2 and len(graph[1]) == 1
    _follow(w, graph, 1 if has_spare_default and w.byte() < 60 else -1)


def _count(w: Writer, shape: Shape) -> tuple[str, str, str, str, str, bool]:
    """`for (i = start; i predicate bound; i = i opcode step)`, and whether that surely ends."""
    ty, roll = shape.text, w.byte()
    limit = (
        w.parameter(shape) if roll < 150 else str(w.pick((0, 1, 2, 3, 4, 4, 5, 7, 8, 10)) % shape.signed_max)
    )
    # With a wide counter, nearly every input would run for too long.
    if roll < (130 if shape.bits > 8 else 40):
        limit = w.assign(f"and {ty} {limit}, 7")
    start, roll = w.pick(("0", "0", "0", "0", "1", "2", "-2")), w.byte()
    if roll < 110 or not w.snippet.options.allow_endless_loops:
        return start, w.pick(("slt", "ult")), limit, "add", "1", True
    if roll < 175:
        start = w.parameter(shape) if w.byte() < 50 and shape.bits <= 8 else start
        predicate = w.pick(("slt", "ult", "ne", "ne", "sle", "ule"))
        return start, predicate, limit, "add", w.pick("111223"), False
    if roll < 210:
        opcode, step = w.pick((("add", "-1"), ("add", "-1"), ("sub", "1"), ("add", "-2")))
        return limit, w.pick(("sgt", "ugt", "ne", "ne", "sge")), start, opcode, step, False
    if roll < 228:
        opcode, step = w.pick((("lshr", "1"), ("ashr", "1"), ("shl", "1"), ("mul", "3"), ("sdiv", "2")))
        return w.parameter(shape), w.pick(("ne", "ne", "ugt", "sgt")), w.pick("001"), opcode, step, False
    if shape.bits > 8:
        # A few turns from where the counter wraps.
        start = str(w.pick((shape.signed_max - 3, -4)))
        limit = str(constants.signed(int(start) + w.pick((2, 3, 4, 6)), shape.bits))
        return start, w.pick(("ne", "ne", "slt", "ult")), limit, "add", w.pick("112"), False
    step = w.value(shape, 200)
    return w.value(shape, 170), w.pick(integers.PREDICATES), w.value(shape, 150), "add", step, False


def _branch_on_count(w: Writer, shape: Shape, test: tuple[str, str, str], onward: str, out: str) -> None:
    (value, predicate, bound), roll = test, w.byte()
    if roll < 60:
        predicate, onward, out = _INVERSE[predicate], out, onward
    name = w.assign(f"icmp {predicate} {shape.text} {value}, {bound}")
    w.lines.append(f"br i1 {name}, label %{onward}, label %{out}")


def _next_value(w: Writer, shape: Shape, phi: str, phis: Sequence[str], outer: int) -> str:
    """Of a variable that a loop carries: a sum, a second counter, the last value, or another's old one."""
    waiting = [name for kind, name in w.scope[outer:] if kind is shape and name in w.unused]
    roll = w.byte()
    if not waiting and roll < 50 and shape is w.main:
        return w.pick(phis)
    term = waiting[-1] if waiting else w.value(shape, 100)
    w.unused.pop(term, None)
    if roll < 85:
        return term
    additive = "fadd" if shape.kind == "float" else "add"
    return expressions.apply(w, additive if roll < 200 else expressions.operator(w, shape), shape, phi, term)


def loop(w: Writer) -> None:
    shapes = (w.main, *w.snippet.others, *w.snippet.options.integers)
    shape = next((it for it in shapes if it.kind == "integer" and it.bits > 3), BOOLEAN)
    w.require(shape is not BOOLEAN and len(w.loops) < 2)
    start, predicate, bound, opcode, step, ends = _count(w, shape)
    w.has_loop = True
    w.may_not_end |= not ends
    form = w.pick(("top", "top", "bottom", "bottom", "guarded"))
    state = OpenLoop(w.fresh("%i"), shape, w.fresh("loop"), w.fresh("exit"), form == "top" and ends)
    carried = [(w.main, w.fresh("%s"), w.value(w.main, 170)) for _ in range(w.pick((0, 0, 1, 1, 1, 2)))]
    skipping = None
    if form == "guarded":
        first = w.fresh("b") if w.byte() < 170 else state.header
        _branch_on_count(w, shape, (start, predicate, bound), first, state.exit)
        skipping = w.edge()
        if first != state.header:
            w.enter(first)
    if w.lines[-1:] == [f"{w.block}:"] or form != "guarded":
        w.lines.append(f"br label %{state.header}")
    before, outer = w.block, len(w.scope)
    w.enter(state.header)
    phi_line = len(w.lines)
    w.lines.append("")
    w.scope += [(shape, state.counter), *((kind, name) for kind, name, _ in carried)]
    w.loops.append(state)
    if form == "top":
        if w.byte() < 30:
            w.statements(
                1, (expressions.arithmetic, memory.load if "places" in w.rates else expressions.test)
            )
        _branch_on_count(w, shape, (state.counter, predicate, bound), body := w.fresh("body"), state.exit)
        state.breaks.append(w.edge())
        w.enter(body)
    w.statements(w.pick((0, 1, 1, 1, 2, 2, 3)))
    w.loops.pop()
    for kind, name in w.scope[outer:]:
        if type(kind) is Shape and kind is not POINTER and name in w.unused:
            if all(kind is not it[0] for it in carried):
                carried.append((kind, w.fresh("%s"), constants.plain(w, kind)))
    mains = [name for kind, name in ((shape, state.counter), *(it[:2] for it in carried)) if kind is w.main]
    following = [_next_value(w, kind, name, mains, outer) for kind, name, _ in carried]
    following.append(expressions.apply(w, opcode, shape, state.counter, step))
    carried.append((shape, state.counter, start))
    if form == "top":
        w.lines.append(f"br label %{state.header}")
    else:
        tested = following[-1] if w.byte() < 200 else state.counter
        _branch_on_count(w, shape, (tested, predicate, bound), state.header, state.exit)
    if w.wants("metadata") and w.detail() < 100:
        w.lines[-1] += ", !llvm.loop !0"
    phis = []
    for (kind, name, initial), value in zip(carried, following, strict=True):
        others = [(block, step if name == state.counter else name) for block, step in state.continues]
        phis.append(f"{name} = {_phi(kind, [(before, initial), *others, (w.block, value)])}")
    w.lines[phi_line] = "\n".join(phis)
    _leave_loop(w, state, carried, following, skipping, None if form == "top" else w.edge())


def _leave_loop(
    w: Writer,
    state: OpenLoop,
    carried: Sequence[tuple[Shape, str, str]],
    following: Sequence[str],
    skipping: Edge | None,
    latch: Edge | None,
) -> None:
    """What the loop carried is used after it, through phis or directly."""
    w.enter(state.exit)
    edges = [edge for edge in (skipping, *state.breaks, latch) if edge]
    w.scope = _shared_scope(edges)
    has_phis = len(edges) > 1 or w.byte() < 128
    for (shape, name, initial), last in zip(carried, following, strict=True):
        if w.byte() < (220 if name != state.counter else 150 if len(carried) == 1 else 50):
            last = last if w.byte() < 190 else name
            values = [
                (it.block, initial if it is skipping else last if it is latch else name) for it in edges
            ]
            result = w.assign(_phi(shape, values)) if has_phis else values[0][1]
            if result[0] == "%":
                w.scope.append((shape, result))
                w.publish(shape, result)


def leave_early(w: Writer) -> None:
    """A second way out of a loop, or back to its header."""
    if not w.loops:
        return expressions.test(w)
    state, roll, stay = w.loops[-1], w.byte(), w.fresh("stay")
    if w.byte() < 128:
        test = expressions.compare(w, state.shape, state.counter, w.value(state.shape, 128))
    else:
        test = _test(w)
    aside = state.exit if roll < 130 else w.fresh("b")
    targets = (aside, stay) if w.byte() < 150 else (stay, aside)
    w.lines.append(f"br i1 {test}, label %{targets[0]}, label %{targets[1]}")
    edge = w.edge()
    if aside == state.exit:
        state.breaks.append(edge)
    else:
        w.enter(aside)
        w.statements(w.byte() < 90)
        if roll < 170 and state.may_continue:
            step = w.pick("112" if w.snippet.options.allow_endless_loops else "1")
            w.may_not_end |= step != "1"
            state.continues.append((w.block, w.assign(f"add {state.shape.text} {state.counter}, {step}")))
            w.lines.append(f"br label %{state.header}")
        elif roll < 210:
            state.breaks.append(w.edge())
            w.lines.append(f"br label %{state.exit}")
        else:
            w.leave()
    w.enter(stay)
    w.scope = edge.scope[:]


def spin(w: Writer) -> None:
    """A loop with no counter. It waits for a condition that may never change."""
    header, out = w.fresh("loop"), w.fresh("exit")
    w.has_loop = w.may_not_end = True
    w.lines.append(f"br label %{header}")
    w.enter(header)
    w.statements(w.byte() < 128)
    w.lines.append(f"br i1 {_test(w)}, label %{header}, label %{out}")
    w.enter(out)
