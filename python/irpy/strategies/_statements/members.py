"""Taking vectors and aggregates apart and putting them together."""

from irpy.strategies._drafts.body import Body, constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._shapes import INT, Shape, vector
from irpy.strategies._statements.integers import masked


def any_vector(body: Body) -> Node:
    return body.value(lambda shape: shape.lanes > 0, body.palette.vectors)


def _lane(body: Body, shape: Shape) -> Node:
    if body.record.chance(0.25) and body.palette.integers:
        return masked(body, body.scalar_integer(), (1 << shape.lanes.bit_length() - 1) - 1)
    return constant(INT, body.record.below(shape.lanes))


def _path(body: Body, shape: Shape) -> tuple[list[int], Shape]:
    path: list[int] = []
    while shape.members and not (path and body.record.chance(0.3)):
        path.append(body.record.below(len(shape.members)))
        shape = shape.members[path[-1]]
    return path, shape


def _any_aggregate(body: Body) -> Node:
    return body.value(lambda shape: bool(shape.members), body.palette.aggregates)


def extract_element(body: Body) -> None:
    source = any_vector(body)
    lane = _lane(body, source.shape)
    body.publish(body.emit("extractelement", source.shape.scalar, source, lane))


def insert_element(body: Body) -> None:
    target = any_vector(body)
    value, lane = body.operand(target.shape.scalar), _lane(body, target.shape)
    body.publish(body.emit("insertelement", target.shape, target, value, lane))


def shuffle(body: Body) -> None:
    first = any_vector(body)
    second, lanes = body.partner(first), first.shape.lanes
    count = body.record.pick((lanes, lanes, lanes, body.palette.lanes, 2))
    start, stride = body.record.below(2 * lanes), body.record.pick((0, 1, -1, 2, 3, lanes + 1))
    mask = [(start + stride * lane) % (2 * lanes) for lane in range(count)]
    mask[body.record.below(count)] = body.record.below(2 * lanes)
    body.publish(body.emit("shufflevector", vector(first.shape.scalar, count), first, second, mask))


def extract_value(body: Body) -> None:
    source = _any_aggregate(body)
    path, member = _path(body, source.shape)
    body.publish(body.emit("extractvalue", member, source, path))


def insert_value(body: Body) -> None:
    if body.record.chance(0.7):
        target = _any_aggregate(body)
    else:
        target = body.constant(body.record.pick(body.palette.aggregates))
    path, member = _path(body, target.shape)
    body.publish(body.emit("insertvalue", target.shape, target, body.value_of(member), path))
