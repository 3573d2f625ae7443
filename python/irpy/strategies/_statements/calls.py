"""Helper functions, drawn in place at their first call, further calls to them, and unknown functions."""

from irpy.strategies._drafts.body import Body
from irpy.strategies._drafts.sketch import FunctionSketch, Node
from irpy.strategies._shapes import POINTER, VOID
from irpy.strategies._statements.memory import address, base_pointer, read
from irpy.strategies._statements.promises import UNKNOWN_EFFECTS
from irpy.strategies._statements.results import finish

_MAX_NESTING = 3
_MAX_WORK = 10_000


def open_helper(body: Body) -> None:
    draft = body.draft
    body.require(len(draft.open_bodies) < _MAX_NESTING and body.has("call"))
    sketch = FunctionSketch(f"helper{draft.helper_count}", is_internal=True)
    draft.helper_count += 1
    draft.open_bodies.append(Body(draft, sketch, body.repeats))


def close_helper(helper: Body) -> None:
    finish(helper)
    if helper.record.chance(0.3) and helper.uses("attributes") and helper.uses("stack"):
        _return_through_memory(helper)
    _call(helper.draft.open_bodies[-1], helper.sketch)


def _return_through_memory(helper: Body) -> None:
    """The result goes to an `sret` parameter."""
    sketch = helper.sketch
    if sketch.result is VOID or not helper.has("alloca", "store", "load"):
        return
    place = Node(POINTER, "argument", options={"passing": [f"sret({sketch.result.text})"]})
    place.element, place.room, sketch.result = sketch.result, 1, VOID
    sketch.arguments.insert(0, place)
    for block in sketch.blocks:
        if block.nodes[-1].method == "ret":
            block.nodes[-1:] = [Node(VOID, "store", [*block.nodes[-1].operands, place]), Node(VOID, "ret")]


def call_unknown(body: Body) -> None:
    record, library = body.record, body.draft.library
    body.require(body.has("call"))
    known = [sketch for sketch in library.values() if sketch.name.startswith("unknown")]
    if not known or record.chance(0.3):
        known = [_declare(body, f"unknown{len(known)}")]
        library[known[0].name] = known[0]
    callee = record.pick(known)
    arguments = [
        address(body, it.element, writing=True) if it.room else body.operand(it.shape)
        for it in callee.arguments
    ]
    result = body.emit("call", callee.result, callee, arguments)
    if callee.result is not VOID:
        body.publish(result).may_be_poison = body.options.allow_poison


def _declare(body: Body, name: str) -> FunctionSketch:
    record, scalars = body.record, body.palette.scalars
    sketch = FunctionSketch(name, is_internal=False, result=record.pick((*scalars, *scalars, VOID)))
    for _ in range(record.pick((1, 1, 2, 0))):
        parameter = Node(record.pick(scalars), "argument")
        if record.chance(0.5) and body.uses("memory"):
            promised = record.pick(
                ((), (), ("readonly",), ("captures(none)",), ("readonly", "captures(none)"))
            )
            parameter = Node(POINTER, "argument", element=parameter.shape, room=1)
            parameter.options["attributes"] = [it for it in promised if _permits(body, it)]
        sketch.arguments.append(parameter)
    promised = (record.pick(UNKNOWN_EFFECTS), *record.pick(((), ("nounwind",), ("nounwind", "willreturn"))))
    sketch.attributes = [it for it in promised if it and _permits(body, it)]
    return sketch


def _permits(body: Body, attribute: str) -> bool:
    return body.uses("attributes") and body.options.permits(attribute)


def call_again(body: Body) -> None:
    affordable = [f for f in body.draft.finished if f.work * body.repeats <= _MAX_WORK]
    body.require(affordable)
    _call(body, body.record.pick(affordable))


def _call(body: Body, callee: FunctionSketch) -> None:
    arguments, result_slot = [], None
    for parameter in callee.arguments:
        if any(it.startswith("sret") for it in parameter.options.get("passing", ())):
            result_slot = Node(POINTER, "alloca", [parameter.element], element=parameter.element)
            body.sketch.prologue.append(result_slot)
            arguments.append(result_slot)
        elif parameter.shape is POINTER:
            arguments.append(base_pointer(body, parameter.element, parameter.room))
        elif callee.is_internal:
            arguments.append(body.operand(parameter.shape))
        else:
            arguments.append(body.defined(body.operand(parameter.shape)))
    result = body.emit("call", callee.result, callee, arguments)
    body.sketch.work += callee.work * body.repeats
    if result_slot:
        body.publish(read(body, result_slot.element, result_slot))
    if callee.result is not VOID:
        body.publish(result).may_be_poison = body.options.allow_poison
