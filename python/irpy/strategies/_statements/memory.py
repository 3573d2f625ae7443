"""Stack and global memory: pointers that stay in bounds but may alias, and accesses through them.

Memory is initialised when it is made, and only integers of whole bytes are read as another type,
so no load sees `undef`, padding or a NaN's bits.
"""

from typing import Any

from irpy.strategies._drafts.body import MAX_ARGUMENTS, Body, constant
from irpy.strategies._drafts.sketch import Node
from irpy.strategies._shapes import BOOLEAN, BYTE, INDEX, INT, POINTER, VOID, Shape, array, struct
from irpy.strategies._statements.conditions import condition
from irpy.strategies._statements.integers import masked

ATOMIC_OPERATIONS = ("add", "xchg", "sub", "and", "or", "xor", "nand", "max", "min", "umax", "umin")
_GEP_FLAGS = (("inbounds",), ("inbounds",), (), ("inbounds", "nuw"), ("nusw",), ("nuw",))


def _pointing(node: Node, element: Shape, room: int) -> Node:
    node.element, node.room, node.used = element, room, True
    return node


def _has_no_padding(shape: Shape) -> bool:
    return shape.kind == "integer" and not shape.lanes and shape.bits in (8, 16, 32, 64)


def _is_plain(shape: Shape) -> bool:
    """Whether any bytes are a value of it, and its size is its alignment."""
    return _has_no_padding(shape) or shape.text in ("float", "double")


def _known_pointers(body: Body) -> list[Node]:
    visible = (*body.draft.globals, *body.sketch.arguments, *body.slots, *body.scope)
    return [node for node in visible if node.room]


def _new_object(body: Body, element: Shape, room: int = 1) -> Node:
    record = body.record
    room = max(room, record.pick((1, 1, 2, 4, 4, 8)))
    homes = [home for home in ("globals", "stack") if body.uses(home)]
    if body.sketch.is_internal and len(body.sketch.arguments) < MAX_ARGUMENTS:
        homes += ["caller"] * 2
    elif body.options.allow_pointer_parameters and _is_plain(element):
        homes += ["caller"] * 2 * (len(body.sketch.arguments) < MAX_ARGUMENTS)
    body.require(homes)
    home = record.pick(homes)
    if home == "caller":
        return _new_parameter(body, element, min(room, 4))
    if home == "stack" and not body.uses("aggregates") and room > 1:
        return _new_slots(body, element, room)
    contents = body.constant(array(element, room) if room > 1 else element)
    if home == "stack":
        body.require(body.has("alloca", "store"))
        slot = body.tagged(_pointing(Node(POINTER, "alloca", [contents.shape]), element, room))
        body.sketch.prologue += [slot, Node(VOID, "store", [contents, slot])]
        body.slots.append(slot)
        return slot
    return _new_variable(body, contents, element, room)


def _new_variable(body: Body, contents: Node, element: Shape, room: int) -> Node:
    linkage = body.record.pick(("external", "external", "internal"))
    variable = Node(POINTER, "global", options={"linkage": linkage}, value=contents)
    body.draft.globals.append(body.tagged(_pointing(variable, element, room)))
    return variable


def _new_parameter(body: Body, element: Shape, room: int) -> Node:
    parameter, size = body.add_argument(POINTER), element.bits // 8
    parameter.may_be_poison = False
    if not body.sketch.is_internal:
        parameter.options["attributes"] = [f"dereferenceable({room * size})", f"align {size}"]
    elif body.record.chance(0.35) and body.uses("attributes") and _is_plain(element):
        copied = array(element, room) if room > 1 else element
        parameter.options["passing"] = [f"byval({copied.text})", f"align {size}"]
    return _pointing(parameter, element, room)


def _new_slots(body: Body, element: Shape, room: int) -> Node:
    """A stack array filled element by element, for examples without aggregate values."""
    body.require(body.has("alloca", "store", "getelementptr"))
    slot = body.tagged(_pointing(Node(POINTER, "alloca", [array(element, room)]), element, room))
    body.sketch.prologue.append(slot)
    name = body.record.byte()
    for index in range(room):
        address = Node(POINTER, "getelementptr", [element, slot, [constant(INDEX, index)]])
        value = body.named_constant(element, name * (index + 1) & 255)
        body.sketch.prologue += [address, Node(VOID, "store", [value, address])]
    body.slots.append(slot)
    return slot


def base_pointer(body: Body, element: Shape, room: int = 1) -> Node:
    """A pointer to at least `room` elements: mostly one that is already in use."""
    known = [p for p in _known_pointers(body) if p.element is element and p.room >= room]
    name = body.record.byte()
    if known and not body.record.chance(0.15):
        return body.choose(known, name)
    pointer = _new_object(body, element, room)
    return pointer if pointer.room >= room else base_pointer(body, element, room)


def _offset(body: Body, base: Node, index: Node, reach: int) -> Node:
    flags = body.record.pick(_GEP_FLAGS) if body.uses("flags") else ()
    options = dict.fromkeys(flags, True)
    element = base.element
    form = body.record.below(4)
    if form == 2:
        operands = [array(element, base.room), base, [constant(INDEX, 0), index]]
    elif form == 3 and index.is_constant:
        operands = [struct([element] * base.room), base, [constant(INT, 0), constant(INT, reach)]]
    else:
        operands = [element, base, [index]]
    node = body.emit("getelementptr", POINTER, *operands, **options)
    return _pointing(body.publish(node), element, base.room - reach)


def _derived(body: Body, base: Node) -> Node:
    """`base`, or a pointer that may or may not equal it."""
    way = body.record.pick(("same", "same", "same", "constant", "index", "index", "select"))
    if way == "select" and body.has("select"):
        other = base_pointer(body, base.element)
        if other is base:
            other = _new_object(body, base.element)
        chosen = body.select(body.defined(condition(body)), base, other)
        return _pointing(body.publish(chosen), base.element, min(base.room, other.room))
    if way == "same" or base.room == 1 or not body.has("getelementptr"):
        return base
    # An index is sign-extended, so it needs a bit to spare.
    wide = [shape for shape in body.palette.integers if shape.bits > 3]
    if way == "constant" or not wide:
        position = 1 + body.record.below(base.room - 1)
        return _offset(body, base, constant(INDEX, position), position)
    in_bounds = [n for n in body.scope if n.shape in wide and n.limit < base.room]
    if in_bounds and body.record.chance(0.7):
        index = in_bounds[-1]
    else:
        index = body.value(lambda shape: shape in wide, wide)
    mask = (1 << base.room.bit_length() - 1) - 1
    index = body.defined(index)
    if body.takes_risk():
        return _offset(body, base, masked(body, index, 7), mask)
    if index.limit >= base.room:
        index = masked(body, index, mask)
    return _offset(body, base, index, index.limit)


def _element(body: Body) -> Shape:
    known = [pointer.element for pointer in _known_pointers(body)]
    return body.record.pick(known * 3 + body.palette.values if known else body.palette.values)


def address(body: Body, element: Shape, *, writing: bool = False) -> Node:
    base = base_pointer(body, element)
    if writing and base not in body.written and base not in body.scope:
        body.written.append(base)
    return _derived(body, base)


def _access_options(body: Body) -> dict[str, Any]:
    return {"volatile": True} if body.record.chance(0.3) and body.uses("volatile") else {}


def read(body: Body, shape: Shape, pointer: Node, **options: Any) -> Node:
    node = body.emit("load", shape, shape, pointer, **options)
    node.may_be_poison = body.options.allow_poison
    return node


def _write(body: Body, value: Node, pointer: Node, **options: Any) -> None:
    body.emit("store", VOID, value, pointer, **options)


# Statements


def load(body: Body) -> None:
    element = _element(body)
    body.publish(read(body, element, address(body, element), **_access_options(body)))


def store(body: Body) -> None:
    body.require(body.has("store"))
    value = body.number() if body.record.chance(0.4) else body.operand(_element(body))
    _write(body, value, address(body, value.shape, writing=True), **_access_options(body))


def interfere(body: Body) -> None:
    """Two accesses to one address, and between them one to an address that may be the same."""
    element = _element(body)
    first, between, last = tuple(body.record.pick(("ssl", "ssl", "lsl", "sls", "sss", "lss")))
    pointer = address(body, element, writing=True)
    other = _derived(body, pointer)
    if other is pointer:
        other = address(body, element, writing=True)
    if body.record.chance(0.3):
        pointer, other = other, pointer
    value = body.value_of(element)
    for access, target in ((first, pointer), (between, other), (last, pointer)):
        options = _access_options(body)
        if access == "l":
            body.publish(read(body, element, target, **options))
        else:
            _write(body, value, target, **options)
            value = body.partner(value)


def partial_access(body: Body) -> None:
    """A load or store of another width, at any byte of an integer object, among accesses to its start."""
    widths = [shape for shape in body.options.integers if _has_no_padding(shape)]
    elements = [shape for shape in body.palette.integers if _has_no_padding(shape)]
    body.require(elements)
    base = base_pointer(body, body.record.pick(elements))
    size = base.element.bits // 8 * base.room
    shape = body.record.pick([width for width in widths if width.bits <= 8 * size])
    offset = body.record.below(min(size - shape.bits // 8, 8) + 1)
    pointer = base
    if offset:
        pointer = body.emit("getelementptr", POINTER, BYTE, base, [constant(INDEX, offset)])
    for access in body.record.pick(("l", "sL", "Sl", "SsL", "LsL", "sSl", "SlS")):
        accessed, target = (shape, pointer) if access.islower() else (base.element, base)
        options = {"align": 1} if access.islower() else {}
        if access in "lL":
            body.publish(read(body, accessed, target, **options))
        else:
            _write(body, body.operand(accessed), target, **options)


def through_memory(body: Body) -> None:
    """A pointer that escapes into a stack slot and is read back."""
    body.require(body.uses("stack") and body.has("alloca", "store", "load"))
    pointer = address(body, _element(body))
    slot = Node(POINTER, "alloca", [POINTER])
    body.sketch.prologue.append(slot)
    _write(body, pointer, slot)
    if body.record.chance(0.9):
        copy = body.publish(body.emit("load", POINTER, POINTER, slot))
        _write(body, body.operand(pointer.element), _pointing(copy, pointer.element, pointer.room))
        body.publish(read(body, pointer.element, pointer))


def through_variable(body: Body) -> None:
    """A variable whose address has escaped into another, and an access by way of that."""
    body.require(body.has("store", "load"))
    draft, record = body.draft, body.record
    if not draft.holders or record.chance(0.2):
        variables = [it for it in draft.globals if it.room]
        element = _element(body)
        first = (
            record.pick(variables) if variables else _new_variable(body, body.constant(element), element, 1)
        )
        linkage = "external" if body.uses("unknown") and record.chance(0.5) else "internal"
        draft.holders.append(Node(POINTER, "global", options={"linkage": linkage}, value=first))
        draft.globals.append(draft.holders[-1])
    holder = record.pick(draft.holders)
    element = holder.value.element
    variable = record.pick([it for it in draft.globals if it.room and it.element is element])
    if variable is not holder.value or record.chance(0.3):
        _write(body, variable, holder)
    copy = _pointing(body.publish(body.emit("load", POINTER, POINTER, holder)), element, 1)
    if record.chance(0.7):
        _write(body, body.operand(element), copy)
        body.publish(read(body, element, variable))


def look_up(body: Body) -> None:
    """An entry of a constant table."""
    body.require(body.has("getelementptr", "load"))
    wide = [shape for shape in body.palette.integers if shape.bits > 3]
    body.require(wide)
    element = body.record.pick(wide)
    index = masked(body, body.defined(body.value(lambda shape: shape in wide, wide)), 3)
    entries = [body.record.below(min(element.signed_max, 20)) for _ in range(4)]
    options = {"linkage": body.record.pick(("internal", "external")), "constant": True}
    table = Node(POINTER, "global", options=options, value=constant(array(element, 4), entries))
    body.draft.globals.append(table)
    entry = body.emit("load", element, element, body.emit("getelementptr", POINTER, element, table, [index]))
    body.publish(entry).limit = max(entries)


def bulk(body: Body) -> None:
    """`memset` or `memmove`."""
    elements = [shape for shape in body.palette.integers if _has_no_padding(shape)]
    body.require(elements)
    element = body.record.pick(elements)
    target = address(body, element, writing=True)
    if body.record.chance(0.5):
        name, source, room = "memset", body.constant(BYTE), target.room
    else:
        source = address(body, element)
        objects = ("alloca", "global")
        apart = source is not target and source.method in objects and target.method in objects
        name, room = "memcpy" if apart else "memmove", min(target.room, source.room)
    size = room * element.bits // 8
    length = constant(INDEX, size - body.record.below(size + 1) * body.record.chance(0.4))
    body.emit("intrinsic", VOID, name, [target, source, length, constant(BOOLEAN, 0)])
    body.publish(read(body, element, target))


def atomic(body: Body) -> None:
    elements = [shape for shape in body.palette.integers if _has_no_padding(shape)]
    opcode = body.opcode(("atomicrmw", "atomicrmw", "cmpxchg", "load", "store", "fence"))
    if opcode == "fence":
        body.emit("fence", VOID, ordering=body.record.pick(("seq_cst", "acquire", "release")))
        return
    body.require(elements)
    element = body.record.pick(elements)
    own = {"load": ("unordered", "acquire"), "store": ("unordered", "release")}.get(opcode, ("acq_rel",))
    ordering = body.record.pick(("seq_cst", "monotonic", *own))
    pointer = address(body, element, writing=opcode != "load")
    if opcode == "load":
        body.publish(read(body, element, pointer, ordering=ordering))
    elif opcode == "store":
        _write(body, body.operand(element), pointer, ordering=ordering)
    elif opcode == "atomicrmw":
        operation, value = body.record.pick(ATOMIC_OPERATIONS), body.operand(element)
        old = body.emit(opcode, element, operation, pointer, value, ordering=ordering)
        body.publish(old).may_be_poison = body.options.allow_poison
    else:
        # With poison about, memory may hold it, and comparing that is not defined.
        body.require(body.has("extractvalue") and not body.options.allow_poison)
        expected = read(body, element, pointer) if body.record.chance(0.4) else body.operand(element)
        outcome = struct([element, BOOLEAN])
        pair = body.emit(opcode, outcome, pointer, expected, body.operand(element), ordering=ordering)
        index = body.record.below(2)
        body.publish(body.emit("extractvalue", outcome.members[index], pair, [index]))
