"""Calls to unknown functions and to helpers, and the end of a function: its result and its attributes.

What a definition promises of its effects follows from what was written. What it asks of a value, such as a
range, is a condition on the input, and the checker plays an unknown function as it is declared.
"""

from collections.abc import Iterable, Sequence

from irpy.strategies._shapes import BOOLEAN, POINTER, VOID, Shape
from irpy.strategies._snippets import constants, expressions, memory
from irpy.strategies._snippets.writer import ANYTHING, GLOBAL, LOCAL, Callee, Place, Writer
from irpy.strategies._statements.promises import UNKNOWN_EFFECTS, access_attribute, memory_attribute

_OF_POINTERS = (
    *("nonnull", "nonnull", "noundef", "nonnull noundef", "align 4", "align 16", "align {size} noundef"),
    *("dereferenceable({size})", "dereferenceable({size}) align {size}", "dereferenceable(1)"),
    *("dereferenceable({twice}) align {size} noundef", "dereferenceable_or_null({size}) align {size}"),
)
_OF_UNKNOWN_POINTERS = (
    *("readonly", "writeonly", "readnone", "captures(none)", "captures(none)", "readonly captures(none)"),
    *("readonly captures(none)", "writeonly captures(none)", "nonnull", "noundef"),
)


def _listed(w: Writer, attributes: Iterable[str]) -> str:
    return "".join([f" {it}" for it in attributes if it and w.snippet.options.permits(it)])


def _condition_on(w: Writer, shape: Shape) -> str:
    """An attribute that some values break."""
    if shape is VOID or not w.wants("attributes"):
        return ""
    if shape is POINTER:
        size = min(memory.size_of(w.main), 16)
        return w.pick_detail(_OF_POINTERS).format(size=size, twice=2 * size)
    roll = w.detail()
    if roll < 130 or shape.kind not in ("integer", "float") or shape.bits < 3:
        return "noundef"
    if shape.kind == "float":
        condition = f"nofpclass({w.pick_detail(('nan', 'inf', 'nan inf', 'nzero', 'zero'))})"
    else:
        condition = "range({} {}, {})".format(shape.scalar.text, *constants.bounds(w, shape))
    return condition + " noundef" * (roll >= 220)


def _result(w: Writer) -> tuple[Shape, str]:
    """One value that depends on all that nothing else used."""
    values = [
        (shape, name) for name, shape in w.unused.items() if name in w.parameters or (shape, name) in w.scope
    ]
    if len(values) < 2:
        return values[0] if values else (VOID, "")
    shape, total = values[-1]
    if shape.kind in ("integer", "boolean") and all(it[0] is shape for it in values):
        for index, (_, name) in enumerate(values[:-1]):
            total = w.assign(f"{('sub', 'xor', 'add')[index % 3]} {shape.text} {total}, {name}")
    elif "aggregates" in w.rates and w.name == "@f":
        shape, total = (
            Shape(f"{{ {', '.join([it.text for it, _ in values])} }}", "aggregate"),
            "zeroinitializer",
        )
        for index, (member, name) in enumerate(values):
            total = w.assign(f"insertvalue {shape.text} {total}, {member.text} {name}, {index}")
    return shape, total


def _promises(w: Writer) -> list[str]:
    if not w.wants("attributes"):
        return []
    promises = ["mustprogress", w.pick_detail(("noinline", "alwaysinline", "cold"))]
    if not w.is_opaque:
        promises += ["nounwind", "nofree", "nosync", "norecurse", "" if w.may_not_end else "willreturn"]
        if ANYTHING not in w.read | w.written:
            arguments, variables = set(w.parameters), {GLOBAL}
            modes = [(bool(it & w.read), bool(it & w.written)) for it in (variables, arguments)]
            promises.append(memory_attribute(*modes))
    return [it for it in promises if w.detail() < 150]


def _parameter(w: Writer, name: str, shape: Shape) -> tuple[str, str]:
    """Its attributes: those that a call must repeat, and the others."""
    if shape is not POINTER or name in ("%callee", "%out"):
        return "", _listed(w, [_condition_on(w, shape) if shape is not POINTER else ""])
    if w.wants("attributes") and w.detail() < (30 if w.name == "@f" else 110):
        return f" byval({w.main.text}) align {min(memory.size_of(w.main), 16)}", ""
    # The interpreter does not count a `byval` copy as an access, so it would miss a broken `noalias`.
    copies = any("byval" in passing for callee in w.snippet.callees for _, passing in callee.parameters)
    is_alone = w.wants("attributes") and w.detail() < 128 and not copies
    attributes = [_condition_on(w, shape), "noalias" * is_alone]
    if name not in w.captured and w.wants("attributes"):
        attributes.append(access_attribute(name in w.read, name in w.written) * (w.detail() < 190))
        attributes.append("captures(none)" * (w.detail() < 150))
    return "", _listed(w, attributes)


def finish(w: Writer, linkage: str = "", result: tuple[Shape, str] | None = None) -> Callee:
    shape, value = result or _result(w)
    if w.has_loop:
        # To keep what a loop stores in a register, a pass may load it first.
        w.read |= w.written
    returned = [(len(w.lines), value)]
    w.lines.append("")
    for line, scope in w.returns:
        w.scope = scope
        if shape.bits:
            waiting = [name for kind, name in w.scope if kind is shape and name in w.unused]
            returned.append((line, waiting[-1] if waiting else w.value(shape, 150)))
        else:
            returned.append((line, "zeroinitializer"))
    parameters = [
        (name, kind, *_parameter(w, name, kind)) for name, kind in w.parameters.items() if not result
    ]
    if result:
        parameters = [(name, kind, "", "") for name, kind in w.parameters.items()]
    ending = "ret void" if shape is VOID else f"ret {shape.text} {{}}" if shape.kind != "aggregate" else ""
    if (
        linkage
        and shape is w.main
        and not result
        and "stack" in w.rates
        and w.wants("attributes")
        and w.detail() < 70
    ):
        parameters.insert(
            0,
            (
                "%result",
                POINTER,
                f" sret({shape.text}) align {min(memory.size_of(shape), 16)}",
                " noalias" * (w.detail() < 128),
            ),
        )
        ending, shape = f"store {shape.text} {{}}, ptr %result, align 1\nret void", VOID
        w.parameters["%result"] = POINTER
        w.written.add("%result")
    for line, name in returned:
        w.lines[line] = ending.format(name) if ending else f"ret {shape.text} {name}"
    listed = []
    for name, kind, repeated, own in parameters:
        is_returned = kind is shape and not repeated and all(it == name for _, it in returned)
        listed.append(
            f"{kind.text}{repeated}{own}{' returned' * (is_returned and w.wants('attributes'))} {name}"
        )
    condition = _listed(w, [_condition_on(w, shape)]) if w.detail() < 100 else ""
    head = (
        f"define{linkage}{condition} {shape.text} {w.name}({', '.join(listed)}){_listed(w, _promises(w))} {{"
    )
    w.snippet.definitions.append("\n".join([head, "entry:", *w.prologue, *w.lines, "}"]))
    return Callee(w.name, shape, [(kind, repeated) for _, kind, repeated, _ in parameters], True)


def _declare(w: Writer) -> Callee:
    main, pointer = w.main, POINTER if "places" in w.rates else w.main
    result = w.pick((main, main, main, main, VOID, VOID, VOID, pointer))
    shapes = w.pick(
        ((), (main,), (main,), (pointer,), (pointer,), (pointer,), (pointer, main), (pointer, pointer))
    )
    name, listed, promises = f"@f.unknown{len(w.snippet.callees)}", list[str](), list[str]()
    for shape in shapes:
        attribute = w.pick_detail(_OF_UNKNOWN_POINTERS) if shape is POINTER else "noundef" * (w.detail() < 90)
        if shape is result and not listed and w.detail() < 50:
            attribute = "returned"
        listed.append(shape.text + _listed(w, [attribute * ("attributes" in w.rates and w.detail() < 150)]))
    condition = _condition_on(w, result) if w.detail() < 128 else ""
    if result is POINTER and w.wants("attributes") and w.detail() < 80 and "returned" not in "".join(listed):
        condition = "noalias"
    if "attributes" in w.rates and w.byte() < 200:
        promises = [w.pick(UNKNOWN_EFFECTS), *w.pick(_ENDINGS), "nofree" * (w.byte() < 60)]
        # LLVM merges two calls that only write, so such a function must do nothing else.
        if w.byte() < 56 and result is VOID:
            promises = [
                w.pick(("memory(write)", "memory(argmem: write)")),
                "nounwind",
                "willreturn",
                "nofree",
            ]
        if promises[:3] == ["memory(none)", "nounwind", "willreturn"] and w.byte() < 100:
            promises.append("speculatable")
            condition, listed = "", [shape.text for shape in shapes]
    signature = f"{_listed(w, [condition])} {result.text} {name}({', '.join(listed)})"
    w.snippet.definitions.append(f"declare{signature}{_listed(w, promises)}")
    return Callee(name, result, [(shape, "") for shape in shapes], False)


_ENDINGS = (*[("nounwind", "willreturn")] * 3, ("nounwind",), ("nounwind",), ("willreturn",), ())


def _call(w: Writer, callee: Callee, arguments: Sequence[str | Place]) -> None:
    listed, is_local = [], LOCAL in w.captured
    for (shape, repeated), argument in zip(callee.parameters, arguments, strict=True):
        if isinstance(argument, Place):
            w.captured |= argument.roots
            is_local |= LOCAL in argument.roots
        own = _condition_on(w, shape) if not repeated and w.detail() < 50 else ""
        name = argument.name if isinstance(argument, Place) else argument
        listed.append(f"{shape.text}{repeated}{_listed(w, [own])} {name}")
    w.is_opaque = True
    # A `byval` parameter is on the stack as well, and in a loop a slot may yet escape.
    is_local |= bool(w.loops) or w.may_not_end or POINTER in w.parameters.values() and bool(w.captured)
    tail = "tail " * (not is_local and w.wants("attributes") and w.detail() < 100)
    condition = _listed(w, [_condition_on(w, callee.result)]) if w.detail() < 70 else ""
    text = f"{tail}call{condition} {callee.result.text} {callee.name}({', '.join(listed)})"
    if callee.result is VOID:
        w.lines.append(text)
    elif callee.result is POINTER:
        place = memory.unknown(w, w.assign(text))
        if (roll := w.byte()) < 70:
            w.publish(BOOLEAN, memory.compare(w, place))
        elif roll < 130:
            w.scope.append((POINTER, place.name))
            w.publish(POINTER, place.name)
    else:
        name = w.compute(callee.result, text)
        if w.byte() < 205:
            w.publish(callee.result, name)
    w.scope += [(_call, (callee, arguments))] * 2
    # What the callee did to a slot shows only if the slot is read.
    for argument in arguments:
        if isinstance(argument, Place) and argument.room >= memory.size_of(w.main):
            if w.byte() < (128 if LOCAL in argument.roots else 20):
                memory.read(w, w.main, argument)


def _call_with_arguments(w: Writer, callee: Callee) -> None:
    arguments: list[str | Place] = []
    for shape, repeated in callee.parameters:
        if "sret" in repeated:
            arguments.append(memory.home(w, "%spare"))
        else:
            arguments.append(memory.pointer(w) if shape is POINTER else w.value(shape))
    _call(w, callee, arguments)
    if callee.parameters and "sret" in callee.parameters[0][1]:
        memory.read(w, w.main, memory.home(w, "%spare"))
    if w.byte() < 50:
        w.statements(w.byte() < 200)
        _call(w, callee, arguments)


# Statements


def call_unknown(w: Writer) -> None:
    callees = w.snippet.callees
    if w.byte() < 8 and w.snippet.options.allow_pointer_parameters and w.name == "@f":
        w.parameters["%callee"] = POINTER
        return _call_with_arguments(w, Callee("%callee", w.main, [(w.main, "")], False))
    declared = [it for it in callees if not it.is_defined]
    if not declared or w.byte() < 100:
        callees.append(_declare(w))
        declared = callees[-1:]
    _call_with_arguments(w, w.pick(declared))


def call_helper(w: Writer) -> None:
    snippet = w.snippet
    defined = [it for it in snippet.callees if it.is_defined]
    if not defined or w.byte() < 60:
        helper = Writer(snippet, f"{w.name}.{w.fresh('helper')}", w.byte)
        helper.statements(w.pick((1, 1, 2, 2, 3)))
        if not helper.unused and w.byte() < 170:
            value = helper.value(w.main)
            helper.scope.append((w.main, value))
            helper.publish(w.main, value)
        if w.byte() < 50:
            helper.parameter(w.main)
        w.require("%out" not in helper.parameters)
        snippet.callees.append(finish(helper, " internal" if w.byte() < 210 else " dso_local"))
        defined = snippet.callees[-1:]
    _call_with_arguments(w, w.pick(defined))
    if w.byte() < 60:
        _call_with_arguments(w, defined[-1])


def call_between(w: Writer) -> None:
    memory.sandwich(w, call_unknown if "unknown" in w.rates and w.byte() < 180 else call_helper)


def recurse(w: Writer) -> None:
    """A call to a helper that calls itself, a few levels deep."""
    shape, ty = w.main, w.main.text
    w.require(shape.kind == "integer" and shape.bits > 2)
    inner = Writer(w.snippet, f"{w.name}.{w.fresh('helper')}", w.byte)
    inner.parameters.update({"%x": shape, "%y": shape})
    inner.is_opaque = True
    inner.lines += [f"%done = icmp eq {ty} %x, 0", "br i1 %done, label %base, label %deeper", "base:"]
    inner.leave()
    inner.enter("deeper")
    inner.statements(w.byte() < 150)
    less = inner.assign(f"add {ty} %x, -1")
    passed = expressions.operand(inner, shape, w.byte() < 128)
    line, result = len(inner.lines), inner.compute(shape, "")
    call = f"{result} = call {ty} {inner.name}"
    if w.byte() < 140:
        operands = [result, inner.value(shape)]
        result = expressions.apply(
            inner, expressions.operator(inner, shape), shape, *operands[:: w.pick((1, -1))]
        )
    # The early return may yet ask for any of these.
    inner.parameters["%z"] = shape
    given = {"%x": less, "%y": passed}
    if "%p" in inner.parameters and "%slot" in inner.homes:
        given["%p"] = "%slot"
    w.require("%out" not in inner.parameters)
    listed = ", ".join(f"{kind.text} {given.get(name, name)}" for name, kind in inner.parameters.items())
    inner.lines[line] = f"{call}({listed})"
    callee = finish(inner, " internal", (shape, result))
    rest = [memory.known(w) if kind is POINTER else w.value(kind) for kind, _ in callee.parameters[1:]]
    _call(w, callee, [w.assign(f"and {ty} {w.parameter(shape)}, 3"), *rest])
