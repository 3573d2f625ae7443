"""Expressions whose parts are related: they share operands, repeat an opcode, or undo one another."""

from collections.abc import Callable
from functools import cache

from irpy.strategies._shapes import BOOLEAN, Shape, vector
from irpy.strategies._snippets import constants
from irpy.strategies._snippets.constants import splat
from irpy.strategies._snippets.writer import Writer, weighted
from irpy.strategies._statements import casts, floats, idioms, integers, intrinsics

_FLAGS = {
    opcode: [" " + " ".join(flags) for flags in choices] for opcode, choices in integers.FLAG_SETS.items()
}
_FAST_MATH = (
    *(" nnan", " nnan", " ninf", " nsz", " nsz", " nnan ninf", " nnan nsz", " ninf nsz", " nnan ninf nsz"),
    *(" arcp", " contract", " reassoc", " reassoc nsz", " fast"),
)
_WITH_FAST_MATH = frozenset((*floats.ARITHMETIC, "fneg", "fcmp"))
_opcodes_between = cache(casts.opcodes_between)


def flags(w: Writer, opcode: str) -> str:
    if opcode in _FLAGS:
        is_wanted = w.wants("flags") and (opcode != "icmp" or w.detail() < 50)
        return w.pick_detail(_FLAGS[opcode]) if is_wanted else ""
    return w.pick_detail(_FAST_MATH) if opcode in _WITH_FAST_MATH and w.wants("fast_math") else ""


def operand(w: Writer, shape: Shape, depth: int, constant_share: int = 0) -> str:
    if w.byte() < constant_share:
        return w.constant(shape)
    return operation(w, shape, depth) if depth > 0 and w.byte() < 190 else w.variable(shape)


def operation(w: Writer, shape: Shape, depth: int) -> str:
    """An instruction, on operands that are less than `depth` deep."""
    return w.pick(_FORMS[shape.kind])(w, shape, depth - 1)


def apply(w: Writer, opcode: str, shape: Shape, left: str, right: str) -> str:
    if opcode in integers.SHIFTS and right[-1].isdigit() and right[0] != "%":
        w.snippet.last_number = int(right) % shape.bits
        right = str(w.snippet.last_number)
    elif right == "0" and opcode in integers.DIVISIONS:
        right = w.parameter(shape)
    name = w.compute(shape, f"{opcode}{flags(w, opcode)} {shape.text} {left}, {right}")
    w.made[name] = (opcode, shape, left, right)
    return name


def operator(w: Writer, shape: Shape) -> str:
    """Often the last one again, as in `(x + z) < (y + z)`, or one that undoes it."""
    allowed, roll, last = w.snippet.operators[shape.kind], w.byte(), w.last_opcode
    w.require(allowed)
    if roll < 110 and last in allowed:
        kin = last if roll < 55 else w.pick(idioms.KIN[last])
        w.last_opcode = kin if kin in allowed else last
    else:
        w.last_opcode = w.pick(allowed)
    return w.last_opcode


def partner(w: Writer, shape: Shape, first: str, depth: int, constant_share: int = 105) -> str:
    """A second operand: often what `first` was made from, or something made like it."""
    roll = w.byte()
    if roll >= 110 or first not in w.made:
        return operand(w, shape, depth, constant_share + 30 * (first in w.made))
    opcode, inner, left, right = w.made[first]
    if not right:
        return convert(w, opcode, inner, w.variable(inner), shape) if roll < 90 else w.constant(shape)
    if inner is not shape or opcode in ("icmp", "fcmp"):
        return compare_again(w, first) if roll < 100 else w.variable(shape)
    if roll < 50:
        return left if roll < 25 else right
    way = w.byte()
    if way >= 100:
        left, right = (left, w.value(shape, 100)) if way < 190 else (w.variable(shape), right)
    w.last_opcode = opcode
    return apply(w, opcode if way >= 100 and roll < 90 else operator(w, shape), shape, left, right)


def _binary(w: Writer, shape: Shape, depth: int) -> str:
    opcode = operator(w, shape)
    left = operand(w, shape, depth)
    right = partner(w, shape, left, depth)
    if w.byte() < 36:
        left, right = right, left
    return apply(w, opcode, shape, left, right)


def negate(w: Writer, shape: Shape, value: str, *, is_bitwise: bool) -> str:
    if shape.kind == "float":
        if w.byte() < 180:
            return w.compute(shape, f"fneg{flags(w, 'fneg')} {shape.text} {value}")
        return apply(w, "fsub", shape, splat(shape, w.pick(("0.0", "-0.0"))), value)
    if shape.kind == "integer" and not is_bitwise:
        return apply(w, "sub", shape, splat(shape, 0), value)
    return apply(w, "xor", shape, value, splat(shape, -1))


def _negation(w: Writer, shape: Shape, depth: int) -> str:
    return negate(w, shape, operand(w, shape, depth), is_bitwise=w.byte() < 116)


def _freeze(w: Writer, shape: Shape, depth: int) -> str:
    return w.compute(shape, f"freeze {shape.text} {operand(w, shape, depth, 10)}")


def convert(w: Writer, opcode: str, source: Shape, value: str, target: Shape) -> str:
    name = w.compute(target, f"{opcode}{flags(w, opcode)} {source.text} {value} to {target.text}")
    w.made[name] = (opcode, source, value, "")
    return name


def _cast(w: Writer, shape: Shape, depth: int) -> str:
    first, second = w.snippet.others
    sources = (
        (first, first, first, second, BOOLEAN) if shape.scalar is w.main.scalar else (w.main, w.main, second)
    )
    source = shape.with_scalar(w.pick(sources).scalar)
    if not (opcodes := _opcodes_between(source, shape)):
        return _binary(w, shape, depth)
    opcode, roll = w.pick(opcodes), w.byte()
    if depth > 0 and roll < 130:
        # There and back, with or without an operation between.
        value = _cast(w, source, depth - 1)
        if roll < 60 and source.kind != "boolean":
            value = apply(w, operator(w, source), source, value, partner(w, source, value, 0))
    else:
        value = operand(w, source, depth)
    return convert(w, opcode, source, value, shape)


def compare(w: Writer, shape: Shape, left: str, right: str, predicate: str = "") -> str:
    opcode, predicates = ("fcmp", _FLOAT_PREDICATES) if shape.kind == "float" else ("icmp", _PREDICATES)
    text = f"{opcode}{flags(w, opcode)} {predicate or w.pick(predicates)} {shape.text} {left}, {right}"
    name = w.compute(shape.with_scalar(BOOLEAN), text)
    w.made[name] = (opcode, shape, left, right)
    return name


def compare_again(w: Writer, earlier: str) -> str:
    """A comparison that shares an operand, or both, with an earlier one."""
    _, shape, left, right = w.made[earlier]
    roll = w.byte()
    if roll < 120:
        right = w.value(shape, 40 if right[0] == "%" else 240)
    elif roll < 160:
        left = w.variable(shape)
    elif roll < 185:
        left, right = right, left
    return compare(w, shape, left, right)


def comparison(w: Writer, result: Shape, depth: int) -> str:
    shape = result.with_scalar((w.main if w.byte() < 230 else w.snippet.others[0]).scalar)
    left = operand(w, shape, depth if shape.kind != "boolean" else 0)
    if shape.kind != "boolean" and w.byte() < 40:
        right = splat(shape, "0.0" if shape.kind == "float" else 0)
    else:
        right = partner(w, shape, left, depth - 1, 100)
    return compare(w, shape, *((right, left) if w.byte() < 20 else (left, right)))


def _logic(w: Writer, shape: Shape, depth: int) -> str:
    left = comparison(w, shape, depth - 1) if w.byte() < 190 else w.variable(shape)
    right = compare_again(w, left) if _is_comparison(w, left) and w.byte() < 190 else operand(w, shape, 1)
    return join(w, shape, left, right)


def join(w: Writer, shape: Shape, left: str, right: str) -> str:
    """Logic on two conditions, also in the form of a `select`, which stops poison."""
    if w.byte() < 160:
        return apply(w, w.pick(("and", "or") * 3 + ("xor",)), shape, left, right)
    true, false = splat(shape, 1), splat(shape, 0)
    arms = w.pick([(true, right), (right, false)] * 2 + [(false, right), (right, true)])
    return select(w, shape, left, shape, *arms)


def _is_comparison(w: Writer, name: str) -> bool:
    return name in w.made and w.made[name][0] in ("icmp", "fcmp")


def select(w: Writer, chooser: Shape, test: str, shape: Shape, then: str, otherwise: str) -> str:
    fast = flags(w, "fcmp") if shape.kind == "float" else ""
    return w.compute(
        shape, f"select{fast} {chooser.text} {test}, {shape.text} {then}, {shape.text} {otherwise}"
    )


def _choice(w: Writer, shape: Shape, depth: int) -> str:
    """Mostly among what was compared, as in a minimum, an absolute value or a guarded division."""
    chooser, roll = shape.with_scalar(BOOLEAN), w.byte()
    test = comparison(w, chooser, depth * (roll < 60)) if roll < 180 else operand(w, chooser, depth)
    if _is_comparison(w, test) and w.made[test][1] is shape and w.byte() < 200:
        _, _, x, y = w.made[test]
        way = w.byte()
        if way < 70:
            arms = [x, y]
        elif way < 105:
            arms = [x, negate(w, shape, x, is_bitwise=w.byte() < 50)]
        else:
            operands = w.pick(((x, y), (y, x), (x, w.value(shape, 160)), (w.variable(shape), x)))
            arms = [w.pick((x, y, w.constant(shape))), apply(w, operator(w, shape), shape, *operands)]
    else:
        arms = [operand(w, shape, depth, 80)]
        arms.append(partner(w, shape, arms[0], depth))
    return select(w, chooser, test, shape, *(arms if w.byte() < 128 else reversed(arms)))


def _suffix(shape: Shape) -> str:
    names = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
    return f"{f'v{shape.lanes}' if shape.lanes else ''}{names.get(shape.scalar.text, shape.scalar.text)}"


def call_intrinsic(w: Writer, name: str, shape: Shape, operands: list[str]) -> str:
    w.require(intrinsics.fitted(shape, name, 0)[0] == name)
    arguments = [f"{shape.text} {it}" for it in operands]
    if name in intrinsics.WITH_POISON_SWITCH:
        arguments.append(w.pick_detail(("i1 false", "i1 true")))
    return w.compute(shape, f"call {shape.text} @llvm.{name}.{_suffix(shape)}({', '.join(arguments)})")


def _intrinsic(w: Writer, shape: Shape, depth: int) -> str:
    if "intrinsics" not in w.rates:
        return _binary(w, shape, depth)
    name, count = intrinsics.fitted(
        shape, *w.pick(intrinsics.FLOAT if shape.kind == "float" else intrinsics.INTEGER)
    )
    operands = [operand(w, shape, depth)]
    operands += [partner(w, shape, operands[0], depth - 1) for _ in range(count - 1)]
    return call_intrinsic(w, name, shape, operands)


def _overflow(w: Writer, result: Shape, depth: int) -> str:
    shape = w.main if result is BOOLEAN else result
    if "intrinsics" not in w.rates or shape.kind != "integer" or shape.lanes or result.lanes:
        return _binary(w, result, depth)
    ty, name = shape.text, w.pick(intrinsics.OVERFLOWING)
    operands = f"{ty} {operand(w, shape, depth - 1)}, {ty} {w.value(shape, 128)}"
    pair = w.assign(f"call {{ {ty}, i1 }} @llvm.{name}.with.overflow.{ty}({operands})")
    return w.compute(result, f"extractvalue {{ {ty}, i1 }} {pair}, {int(result is BOOLEAN)}")


def _lane(w: Writer, shape: Shape) -> str:
    if w.byte() < 50 and w.main.kind == "integer":
        return f"{w.main.scalar.text} {w.variable(w.main.scalar)}"
    return f"i32 {w.byte() * shape.lanes >> 8}"


def _lanes(w: Writer, shape: Shape, depth: int) -> str:
    """A lane taken out, put in, or moved."""
    if not w.main.lanes:
        return _binary(w, shape, depth)
    whole = vector(shape.scalar, w.main.lanes)
    first = _lanes(w, whole, depth - 1) if depth > 0 and w.byte() < 110 else operand(w, whole, depth)
    if not shape.lanes:
        return w.compute(shape, f"extractelement {whole.text} {first}, {_lane(w, whole)}")
    if w.byte() < 100:
        lane = f"{shape.scalar.text} {w.value(shape.scalar)}"
        return w.compute(shape, f"insertelement {whole.text} {first}, {lane}, {_lane(w, whole)}")
    second = "poison" if w.byte() < 100 else partner(w, whole, first, 0)
    reach = whole.lanes * (1 if second == "poison" else 2)
    start, stride = w.byte(), w.pick((0, 1, 1, -1, whole.lanes + 1))
    mask = [f"i32 {(start + stride * lane) % reach}" for lane in range(whole.lanes)]
    if (roll := w.byte()) < 128:
        mask[roll % whole.lanes] = "i32 poison" if roll < 50 else f"i32 {w.byte() % reach}"
    operands = f"{whole.text} {first}, {whole.text} {second}"
    return w.compute(shape, f"shufflevector {operands}, <{whole.lanes} x i32> <{', '.join(mask)}>")


def _member(w: Writer, shape: Shape, depth: int) -> str:
    if "aggregates" not in w.rates:
        return _binary(w, shape, depth)
    ty = f"{{ {shape.text}, [2 x {shape.text}] }}"
    whole, paths = w.pick(("poison", "undef", "zeroinitializer")), ("0", "1, 0", "1, 1")
    for _ in range(w.pick((1, 2, 2, 3))):
        whole = w.assign(f"insertvalue {ty} {whole}, {shape.text} {w.value(shape)}, {w.pick(paths)}")
    return w.compute(shape, f"extractvalue {ty} {whole}, {w.pick(paths)}")


_PREDICATES = (*integers.PREDICATES, "eq", "eq", "ne", "ult")
_FLOAT_PREDICATES = (*floats.PREDICATES, "oeq", "oeq", "une")
_Form = Callable[[Writer, Shape, int], str]
_NUMBERS: list[tuple[_Form, int]] = [
    (_binary, 66), (_negation, 9), (_cast, 14), (_choice, 13), (_intrinsic, 11), (_freeze, 3), (_lanes, 9),
    (_overflow, 1), (_member, 1),
]  # fmt: skip
_BOOLEANS: list[tuple[_Form, int]] = [
    (comparison, 80), (_logic, 28), (_negation, 8), (_binary, 3), (_choice, 2), (_cast, 2), (_freeze, 3),
    (_overflow, 2),
]  # fmt: skip
_FORMS = {"integer": weighted(_NUMBERS), "float": weighted(_NUMBERS), "boolean": weighted(_BOOLEANS)}


def condition(w: Writer) -> str:
    """An `i1` to branch on: often one that was tested before, or one that follows from such."""
    roll = w.byte()
    earlier = [name for kind, name in w.scope if kind is BOOLEAN]
    if earlier and roll < 130:
        name: str = earlier[-1] if roll & 1 else w.pick(earlier)
        if roll >= 50 and _is_comparison(w, name) and name not in w.unused:
            return compare_again(w, name)
        w.unused.pop(name, None)
        return name
    if roll % 4 == 0:
        return w.parameter(BOOLEAN) if roll % 64 else constants.draw(w, BOOLEAN)
    return operation(w, BOOLEAN, 1) if roll % 8 == 1 else comparison(w, BOOLEAN, int(roll % 8 == 2))


# Statements


def tree(w: Writer) -> None:
    main, other = w.main, w.snippet.others[0]
    shape = w.pick((*[main] * 11, *[main.with_scalar(BOOLEAN)] * 6, other, other, main.scalar))
    depth = 2 if w.byte() < 215 else 3
    if shape is other or shape is not main and shape is main.scalar:
        w.publish(shape, (_cast if shape is other else _lanes)(w, shape, depth - 1))
    else:
        w.publish(shape, operation(w, shape, depth))


def arithmetic(w: Writer) -> None:
    name = operation(w, w.main, 1)
    w.publish(w.main, name)
    if name in w.made and w.made[name][1] is w.main and w.made[name][3]:
        w.scope.append((_apply_again, w.made[name]))


def _apply_again(w: Writer, opcode: str, shape: Shape, left: str, right: str) -> None:
    w.publish(shape, apply(w, opcode, shape, *((right, left) if w.byte() < 60 else (left, right))))


def division(w: Writer) -> None:
    """What may not be moved above the test that guards it."""
    shape = w.main
    if shape.kind != "integer":
        return arithmetic(w)
    left, right = (w.parameter(shape) if w.byte() < 170 else w.value(shape, 170) for _ in range(2))
    w.publish(shape, apply(w, w.pick(integers.DIVISIONS), shape, left, right))


def test(w: Writer) -> None:
    name = condition(w)
    if name[0] == "%":
        w.publish(BOOLEAN, name)


def choose(w: Writer) -> None:
    w.publish(w.main, select(w, BOOLEAN, condition(w), w.main, w.value(w.main), w.value(w.main)))


def assume(w: Writer) -> None:
    w.lines.append(f"call void @llvm.assume(i1 {condition(w)})")
    w.is_opaque = True


def again(w: Writer) -> None:
    """An earlier operation, access or call once more, with flags and attributes of its own."""
    earlier = [entry for entry in w.scope if callable(entry[0]) and not isinstance(entry[0], type)]
    if not earlier:
        return arithmetic(w)
    repeat, arguments = w.pick(earlier)
    repeat(w, *arguments)
