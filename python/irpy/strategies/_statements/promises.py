"""Attributes and metadata that are true. They are worked out last, when every call is known."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

import irpy
from irpy.strategies._drafts.body import Draft
from irpy.strategies._drafts.sketch import FunctionSketch, Node
from irpy.strategies._shapes import POINTER, VOID, Shape

# What an unknown function may be declared to do.
UNKNOWN_EFFECTS = (
    *["memory(none)"] * 3,
    *["memory(read)"] * 3,
    *("memory(argmem: read)", "memory(argmem: readwrite)", "memory(argmem: readwrite)"),
    *("memory(inaccessiblemem: readwrite)", "memory(inaccessiblemem: readwrite, argmem: read)"),
    *("memory(read, argmem: readwrite)", "", ""),
)
_MODES = {(False, False): "none", (True, False): "read", (False, True): "write", (True, True): "readwrite"}
# What a pointer that was loaded is based on.
_ANYTHING = Node(POINTER, "anything")
_OBJECTS = ("alloca", "global")


def memory_attribute(variables: tuple[bool, bool], arguments: tuple[bool, bool]) -> str:
    """From whether each is read, and whether it is written."""
    return f"memory({_MODES[variables]}, argmem: {_MODES[arguments]}, inaccessiblemem: none)"


def access_attribute(is_read: bool, is_written: bool) -> str:
    return (
        "" if is_read and is_written else "readonly" if is_read else "writeonly" if is_written else "readnone"
    )


def _roots(pointer: Node) -> set[Node]:
    roots, seen, pending = set(), set(), [pointer]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            if node.method in ("getelementptr", "select"):
                pending += [it for it in node.operands if isinstance(it, Node) and it.shape is POINTER]
            else:
                roots.add(node if node.method in (*_OBJECTS, "argument") else _ANYTHING)
    return roots


def _nodes(sketch: FunctionSketch) -> Iterator[Node]:
    for block in sketch.blocks:
        yield from block.nodes


@dataclass
class _Effects:
    """Of a function and its callees, in terms of slots, variables and parameters."""

    read: set[Node] = field(default_factory=set)
    written: set[Node] = field(default_factory=set)
    captured: set[Node] = field(default_factory=set)
    synchronizes: bool = False
    calls_unknown: bool = False
    may_not_end: bool = False

    def add(self, node: Node, callees: dict[FunctionSketch, "_Effects"]) -> None:
        self.synchronizes |= "ordering" in node.options or "volatile" in node.options
        match node.method, node.operands:
            case "load", (_, pointer):
                self.read |= _roots(pointer)
            case "store", (value, pointer):
                self.written |= _roots(pointer)
                self.captured |= _roots(value) if value.shape is POINTER else set()
            case ("atomicrmw", (_, pointer, _)) | ("cmpxchg", (pointer, _, _)):
                self.read |= _roots(pointer)
                self.written |= _roots(pointer)
            case "intrinsic", ("memset" | "memcpy" | "memmove", (target, source, _, _)):
                self.written |= _roots(target)
                self.read |= _roots(source) if source.shape is POINTER else set()
            case "call", (callee, arguments):
                self._add_call(callee, arguments, callees.get(callee))

    def _add_call(self, callee: FunctionSketch, arguments: list[Node], theirs: "_Effects | None") -> None:
        given = {it: _roots(value) for it, value in zip(callee.arguments, arguments, strict=True) if it.room}
        if theirs is None:
            everything = {_ANYTHING, *given}
            theirs = _Effects(everything, everything, everything, True, True, True)
        for own, other in (
            (self.read, theirs.read),
            (self.written, theirs.written),
            (self.captured, theirs.captured),
        ):
            for root in other:
                own |= given.get(root, set() if root.method == "alloca" else {root})
        for parameter, roots in given.items():
            self.read |= roots if _is_copied(parameter) else set()
        self.synchronizes |= theirs.synchronizes
        self.calls_unknown |= theirs.calls_unknown
        self.may_not_end |= theirs.may_not_end


def _is_copied(parameter: Node) -> bool:
    return any(it.startswith("byval") for it in parameter.options.get("passing", ()))


class Promises:
    """Gives a share of the true ones to a module. `made` has what each part of the draft became."""

    def __init__(self, draft: Draft, made: dict[object, Any], share: float, random: Random) -> None:
        self._draft, self._made, self._share, self._random = draft, made, share, random
        self._effects: dict[FunctionSketch, _Effects] = {}
        self._calls: dict[FunctionSketch, list[tuple[FunctionSketch, list[Node]]]] = {}
        self._scopes: dict[Node, irpy.MDNode] = {}
        self._has_tags, self._has_scopes = random.random() < 0.6, random.random() < 0.25
        for sketch in draft.finished:
            effects = _Effects(may_not_end=sketch.may_not_end)
            for node in _nodes(sketch):
                effects.add(node, self._effects)
                if node.method == "call":
                    self._calls.setdefault(node.operands[0], []).append((sketch, node.operands[1]))
            if any(block.name == "loop" for block in sketch.blocks):
                # To keep what a loop stores in a register, a pass may load it first.
                effects.read |= effects.written
            self._effects[sketch] = effects

    def add(self) -> None:
        for sketch in self._draft.finished:
            if "attributes" in self._draft.palette.topics:
                self._add_attributes(sketch)
            if "metadata" in self._draft.palette.topics:
                for node in _nodes(sketch):
                    if node.method in ("load", "store", "cond_br"):
                        self._add_metadata(node)

    def _is_wanted(self) -> bool:
        return self._random.random() < self._share

    def _some(self, attributes: Iterable[str]) -> list[str]:
        return [it for it in attributes if it and self._is_wanted() and self._draft.options.permits(it)]

    def _of_values(self, shape: Shape, values: list[Node]) -> list[str]:
        """What holds for all of them."""
        if shape is VOID:
            return []
        attributes = [] if any(it.may_be_poison for it in values) else ["noundef"]
        limit = max((it.limit for it in values), default=shape.mask)
        if shape.kind == "integer" and limit < shape.signed_max:
            attributes.append(f"range({shape.scalar.text} 0, {limit + 1})")
        return attributes

    def _of_pointer(self, sketch: FunctionSketch, index: int) -> list[str]:
        parameter, effects = sketch.arguments[index], self._effects[sketch]
        if parameter.options.get("passing"):
            return ["noundef"]
        attributes = ["noundef", "nonnull"]
        if not parameter.options and not self._draft.options.allow_undefined_behavior:
            size = parameter.room * (parameter.element.bits * (parameter.element.lanes or 1) // 8)
            attributes.append(f"dereferenceable({size})" if size else "")
        if parameter not in effects.captured and not effects.synchronizes:
            attributes += [
                "captures(none)",
                access_attribute(parameter in effects.read, parameter in effects.written),
            ]

        def is_alone(caller: FunctionSketch, arguments: list[Node]) -> bool:
            roots = _roots(arguments[index])
            others = [_roots(it) for at, it in enumerate(arguments) if at != index and it.shape is POINTER]
            is_private = all(it.method == "alloca" for it in roots)
            return is_private and all(
                roots.isdisjoint(it) for it in (self._effects[caller].captured, *others)
            )

        # The interpreter does not count a `byval` copy as an access, so it would miss a broken `noalias`.
        if not sketch.is_internal and any(
            _is_copied(it) for callee in self._calls for it in callee.arguments
        ):
            return attributes
        return attributes + ["noalias"] * all(is_alone(*call) for call in self._calls.get(sketch, ()))

    def _of_function(self, sketch: FunctionSketch) -> list[str]:
        effects = self._effects[sketch]
        attributes = [self._random.choice(("noinline", "alwaysinline", "", "")) * sketch.is_internal]
        attributes += [] if effects.calls_unknown else ["nounwind", "nofree", "norecurse"]
        attributes += [] if effects.may_not_end else ["willreturn", "mustprogress"]
        if not effects.synchronizes:
            attributes.append("nosync")
            if _ANYTHING not in effects.read | effects.written:
                variables, arguments = (
                    (
                        any(it.method == kind for it in effects.read),
                        any(it.method == kind for it in effects.written),
                    )
                    for kind in ("global", "argument")
                )
                attributes.append(memory_attribute(variables, arguments))
        return attributes

    def _add_attributes(self, sketch: FunctionSketch) -> None:
        function, calls = self._made[sketch], self._calls.get(sketch, [])
        function.attributes = self._some(self._of_function(sketch))
        results = [node.operands[0] for node in _nodes(sketch) if node.method == "ret" and node.operands]
        function.return_attributes = self._some(self._of_values(sketch.result, results))
        for index, parameter in enumerate(sketch.arguments):
            if parameter.shape is POINTER:
                attributes = self._of_pointer(sketch, index)
            else:
                given = [arguments[index] for _, arguments in calls] + [parameter] * (not sketch.is_internal)
                attributes = self._of_values(parameter.shape, given)
                attributes.append("returned" * (bool(results) and all(it is parameter for it in results)))
            self._made[parameter].attributes |= set(self._some(attributes))
        escapes = any(it.method != "global" for it in self._effects[sketch].captured)
        for node in _nodes(sketch):
            if node.method == "call":
                call, arguments = self._made[node], node.operands[1]
                call.arg_attributes = [
                    own.union(self._some(self._of_values(it.shape, [it])))
                    for own, it in zip(call.arg_attributes, arguments, strict=True)
                ]
                if not escapes and all(it.shape is not POINTER for it in arguments) and self._is_wanted():
                    call.tail = "tail"

    def _add_metadata(self, node: Node) -> None:
        inst = self._made[node]
        ctx = inst.context
        if node.method == "cond_br":
            if self._is_wanted() and self._is_wanted():
                weights = self._random.choice(((1, 2000), (2000, 1), (3, 5)))
                inst.set_metadata("prof", ctx.md_tuple(["branch_weights", *map(ctx.i32.const, weights)]))
            return
        if node.method == "load":
            facts = {"noundef": []} if not node.may_be_poison else dict[str, Any]()
            if node.shape is POINTER:
                facts["nonnull"] = []
            elif node.shape.kind == "integer" and not node.shape.lanes and node.limit < node.shape.mask:
                facts["range"] = [inst.type.const(0), inst.type.const(node.limit + 1)]
            for name, operands in facts.items():
                if self._is_wanted():
                    inst.set_metadata(name, ctx.md_tuple(operands))
        pointer = node.operands[1]
        roots = _roots(pointer)
        are_known = all(it.method in _OBJECTS for it in roots)
        if self._has_tags and (self._is_wanted() or self._is_wanted()):
            zero = ctx.i64.const(0)
            ty = ctx.md_tuple(["omnipotent char", ctx.md_tuple(["types"]), zero])
            # Whoever calls with pointers may have them point at anything.
            if (
                are_known
                and (shape := node.shape if node.method == "load" else node.operands[0].shape)
                is pointer.element
            ):
                ty = ctx.md_tuple([shape.text, ty, zero])
            inst.set_metadata("tbaa", ctx.md_tuple([ty, ty, zero]))
        if self._has_scopes and are_known and len(roots) == 1:
            (root,) = roots
            name = f"object {len(self._scopes)}"
            own = self._scopes.setdefault(root, ctx.md_tuple([name, ctx.md_tuple(["objects"])]))
            inst.set_metadata("alias.scope", ctx.md_tuple([own]))
            if others := [scope for other, scope in self._scopes.items() if other is not root]:
                inst.set_metadata("noalias", ctx.md_tuple(others))
