"""What each function may do through each of its pointers. The answers err toward "may"."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

import irpy

Action: TypeAlias = Literal["read", "write", "capture", "return"]
# A parameter's index, or `None` for all other memory.
Footprint: TypeAlias = set[tuple[Action, int | None]]
# A parameter, a stack slot or a global; `None` for a pointer of unknown origin.
Root: TypeAlias = irpy.Value | None

_ACCESSES: tuple[Action, ...] = ("read", "write")
_OPERAND_ACTIONS: dict[str, tuple[tuple[Action, ...], ...]] = {
    "load": (("read",),),
    "store": (("capture",), ("write",)),
    "atomicrmw": (_ACCESSES, ("capture",)),
    "cmpxchg": (_ACCESSES, (), ("capture",)),
    "va_arg": (_ACCESSES,),
    "ret": (("return",),),
    "icmp": (),
}
_DERIVING = frozenset({"getelementptr", "phi", "select", "freeze", "bitcast", "addrspacecast"})


def allowed_by(attributes: frozenset[str], parameter: frozenset[str] | None) -> set[Action]:
    """What a function's attributes let it do to a parameter with these, or else to other memory."""
    effects = next((it[7:-1] for it in attributes if it.startswith("memory(")), "readwrite")
    by_place = dict(part.rpartition(": ")[::2] for part in effects.split(", "))
    effect = by_place.get("" if parameter is None else "argmem", by_place.get("", "none"))
    allowed: set[Action] = {action for action in _ACCESSES if action in effect} | {"capture", "return"}
    for attribute in parameter or ():
        if attribute in ("readonly", "readnone"):
            allowed.discard("write")
        if attribute.startswith(("writeonly", "readnone", "initializes")):
            allowed.discard("read")
        if attribute.startswith("captures("):
            anywhere, _, by_result = attribute.partition("ret:")
            if "provenance" not in anywhere:
                allowed -= {"capture"} if "provenance" in by_result else {"capture", "return"}
    return allowed


class Footprints:
    """For one module. A function for which `is_inert` holds touches nothing."""

    def __init__(self, module: irpy.Module, is_inert: Callable[[irpy.Function], bool]) -> None:
        self._is_inert = is_inert
        self._roots: dict[irpy.Value, set[Root]] = defaultdict(set)
        self.of: dict[irpy.Function, Footprint] = {f: set() for f in module.functions if not f.is_declaration}
        for function in self.of:
            self._find_roots(function)
        pending = set(self.of)
        while pending:
            function = pending.pop()
            if (footprint := self._summary(function)) != self.of[function]:
                self.of[function] = footprint
                pending.update(
                    it.function for it in function.users if isinstance(it, irpy.CallBase) and it.function
                )

    def roots(self, pointer: irpy.Value) -> set[Root]:
        while isinstance(pointer, irpy.ConstantExpr):
            pointer = pointer.operands[0]
        if isinstance(pointer, irpy.Argument | irpy.Alloca | irpy.GlobalValue):
            return {pointer}
        if isinstance(pointer, irpy.Instruction):
            return self._roots[pointer] if pointer.opcode in _DERIVING else {None}
        return set() if isinstance(pointer, irpy.ConstantPointerNull | irpy.UndefValue) else {None}

    def _find_roots(self, function: irpy.Function) -> None:
        pending = [inst for inst in reversed(function.instructions) if _is_derived(inst)]
        while pending:
            inst = pending.pop()
            roots = set().union(*(self.roots(it) for it in inst.operands if it.type.is_ptr_or_ptr_vector))
            if roots != self._roots[inst]:
                self._roots[inst] = roots
                pending += (it for it in inst.users if isinstance(it, irpy.Instruction) and _is_derived(it))

    def of_call(self, call: irpy.CallBase) -> Footprint:
        callee = call.callee
        if isinstance(callee, irpy.Function) and (callee in self.of or self._is_inert(callee)):
            return self.of.get(callee, set())
        attributes = callee.attributes if isinstance(callee, irpy.Function) else frozenset[str]()
        declared = [it.attributes for it in callee.args] if isinstance(callee, irpy.Function) else []
        declared += [frozenset()] * (len(call.args) - len(declared))
        places: list[tuple[int | None, frozenset[str] | None]] = [*enumerate(declared), (None, None)]
        return {(action, place) for place, own in places for action in allowed_by(attributes, own)}

    def actions(self, function: irpy.Function) -> Iterator[tuple[Action, Root]]:
        for inst in function.instructions:
            if isinstance(inst, irpy.CallBase):
                yield from self._call_actions(inst)
            elif inst.opcode not in _DERIVING:
                table = _OPERAND_ACTIONS.get(inst.opcode, (("capture",),) * len(inst.operands))
                for operand, actions in zip(inst.operands, table, strict=False):
                    if operand.type.is_ptr_or_ptr_vector:
                        yield from ((action, root) for root in self.roots(operand) for action in actions)

    def _call_actions(self, call: irpy.CallBase) -> Iterator[tuple[Action, Root]]:
        for action, place in self.of_call(call):
            # What comes back has an unknown origin, as if it had gone through memory.
            done: Action = "capture" if action == "return" else action
            if place is None:
                yield done, None
            elif place < len(call.args) and call.args[place].type.is_ptr_or_ptr_vector:
                yield from ((done, root) for root in self.roots(call.args[place]))

    def _summary(self, function: irpy.Function) -> Footprint:
        actions = set(self.actions(function))
        captured = [root for action, root in actions if action == "capture"]
        actions |= {(action, root) for action, origin in actions if origin is None for root in captured}
        footprint: Footprint = set()
        for action, root in actions:
            if isinstance(root, irpy.Argument):
                footprint.add((action, root.index))
            elif not (
                isinstance(root, irpy.Alloca) or isinstance(root, irpy.GlobalVariable) and root.constant
            ):
                footprint.add((action, None))
        return footprint


def _is_derived(inst: irpy.Instruction) -> bool:
    return inst.opcode in _DERIVING and inst.type.is_ptr_or_ptr_vector
