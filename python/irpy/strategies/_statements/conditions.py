"""Comparisons, logic on their results, `select` and `freeze`."""

from irpy.strategies._drafts.body import Body, constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._shapes import BOOLEAN
from irpy.strategies._statements import floats, integers


def comparison(body: Body, left: Node, right: Node | None = None) -> Node:
    right = right or body.partner(left)
    if left.shape.kind == "float":
        return floats.compare(body, body.record.pick(floats.PREDICATES), left, right)
    return integers.compare(body, body.record.pick(integers.PREDICATES), left, right)


def condition(body: Body) -> Node:
    """An `i1`: one in scope, or a new comparison."""
    waiting = any(node.shape is BOOLEAN and not node.used for node in body.scope)
    if not body.record.chance(0.3 if waiting else 0.8) or not body.has("icmp"):
        return body.value_of(BOOLEAN)
    left = body.value(lambda s: s.kind in ("integer", "float") and not s.lanes, body.palette.scalars)
    # Conditions that later code tests again are what jump threading and GVN look for.
    node = body.publish(comparison(body, left))
    node.used = True
    return node


def combine(body: Body, left: Node, right: Node) -> Node:
    """Logic on two booleans, also in the form of a `select`, which stops poison."""
    shape = left.shape
    opcode = body.opcode(("and", "or", "xor", "select", "select", "select"))
    if opcode != "select":
        return integers.binary(body, opcode, left, right)
    true, false = constant(shape, 1), constant(shape, 0)
    arms = [(true, right), (right, false)] * 2 + [(false, right), (right, true)]
    return body.select(left, *body.record.pick(arms))


# Statements


def compare(body: Body) -> None:
    body.publish(comparison(body, body.number()))


def logic(body: Body) -> None:
    left = body.value(lambda shape: shape.kind == "boolean", [BOOLEAN])
    if body.record.chance(0.15):
        body.publish(integers.plain(body, "xor", left, 1))
    elif body.record.chance(0.1):
        opcode = body.opcode(("add", "sub", "mul"))
        body.publish(integers.binary(body, opcode, left, body.other_than(left)))
    elif left.shape.lanes or not body.record.chance(0.5):
        body.publish(combine(body, left, body.other_than(left)))
    else:
        body.publish(combine(body, left, condition(body)))


def select(body: Body) -> None:
    body.require(body.has("select"))
    then = body.any_value()
    otherwise = body.partner(then)
    if body.record.chance(0.2):
        then = body.constant(then.shape)
    by_lane = then.shape.lanes and body.record.chance(0.6)
    chooser = body.value_of(then.shape.with_scalar(BOOLEAN)) if by_lane else condition(body)
    body.publish(body.select(chooser, then, otherwise))


def freeze(body: Body) -> None:
    value = body.any_value()
    frozen = body.publish(body.emit("freeze", value.shape, value))
    frozen.may_be_poison = False
