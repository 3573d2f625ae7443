"""Helper functions, drawn in place at their first call, and further calls to them."""

from irpy.strategies._body import Body
from irpy.strategies._memory import base_pointer
from irpy.strategies._results import finish
from irpy.strategies._shapes import POINTER, VOID
from irpy.strategies._sketch import FunctionSketch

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
    _call(helper.draft.open_bodies[-1], helper.sketch)


def call_again(body: Body) -> None:
    affordable = [f for f in body.draft.finished if f.work * body.repeats <= _MAX_WORK]
    body.require(affordable)
    _call(body, body.record.pick(affordable))


def _call(body: Body, callee: FunctionSketch) -> None:
    arguments = []
    for parameter in callee.arguments:
        if parameter.shape is POINTER:
            arguments.append(base_pointer(body, parameter.element, parameter.room))
        elif callee.is_internal:
            arguments.append(body.operand(parameter.shape))
        else:
            arguments.append(body.defined(body.operand(parameter.shape)))
    result = body.emit("call", callee.result, callee, arguments)
    body.sketch.work += callee.work * body.repeats
    if callee.result is not VOID:
        body.publish(result).may_be_poison = body.options.allow_poison
