"""Pointers that may alias, overlap or escape, and accesses through them."""

from collections.abc import Callable

from irpy.strategies._shapes import BOOLEAN, BYTE, INDEX, INT, POINTER, Shape
from irpy.strategies._snippets import constants, expressions
from irpy.strategies._snippets.writer import ANYTHING, GLOBAL, LOCAL, UNKNOWN_ROOM, Place, Statement, Writer
from irpy.strategies._statements.memory import ATOMIC_OPERATIONS

# Any two of these may alias, so they are true wherever the pointers point.
_CHAR = '!{!"omnipotent char", !{!"types"}, i64 0}'
_TAGS = [f", !tbaa !{{{ty}, {ty}, i64 0}}" for ty in (_CHAR, f'!{{!"number", {_CHAR}, i64 0}}')]
_GEP_FLAGS = (" inbounds", " inbounds", " inbounds nuw", " nusw", " nuw")
_VARIABLES = (
    *["global"] * 4,
    *["internal global"] * 5,
    *("constant", "internal constant", "private constant", "weak constant", "weak global"),
    "external global",
)
_FROM_ANYWHERE, _ON_STACK, _IN_VARIABLE = (frozenset([root]) for root in (ANYTHING, LOCAL, GLOBAL))


def size_of(shape: Shape) -> int:
    """The bytes from one element of an array to the next, or more."""
    return 8 if shape is POINTER else 1 << ((shape.bits * (shape.lanes or 1) + 7) // 8 - 1).bit_length()


def _object_type(w: Writer) -> tuple[str, int]:
    ty, count = w.main.text, w.pick((1, 1, 1, 2, 4, 4))
    if count == 2 and "aggregates" in w.rates:
        return f"{{ {ty}, {ty} }}", 2
    return (f"[{count} x {ty}]" if count > 1 else ty), count


def _slot(w: Writer, name: str) -> Place:
    (ty, count), size = _object_type(w), size_of(w.main)
    align = min(size, 16)
    if name == "%heap":
        if w.byte() < 60:
            w.prologue.append(f"{name} = call ptr @calloc(i64 {count}, i64 {size})")
        else:
            w.prologue.append(f"{name} = call ptr @malloc(i64 {count * size})")
        w.is_opaque = True
    else:
        w.prologue.append(f"{name} = alloca {ty}, align {align}")
    for index in range(count if w.byte() < 200 else 0):
        at = f"{name}.{index}" if index else name
        if index:
            w.prologue.append(f"{at} = getelementptr {w.main.text}, ptr {name}, i64 {index}")
        value = w.parameter(w.main) if w.byte() < 128 else w.constant(w.main)
        w.prologue.append(f"store {w.main.text} {value}, ptr {at}, align {align}")
    return Place(name, _ON_STACK, count * size, align)


def _variable(w: Writer, name: str) -> Place:
    if name not in w.snippet.variables:
        (ty, count), kind, size = _object_type(w), w.pick(_VARIABLES), size_of(w.main)
        items = ", ".join(f"{w.main.text} {constants.plain(w, w.main)}" for _ in range(count))
        contents = {"{": f"{ty} {{ {items} }}", "[": f"{ty} [{items}]"}.get(ty[0], items)
        if kind.startswith("external") or w.byte() < 40:
            contents = ty if kind.startswith("external") else f"{ty} zeroinitializer"
        w.snippet.definitions.append(f"{name} = {kind} {contents}, align {min(size, 16)}")
        roots = frozenset(["constant"]) if "constant" in kind else _IN_VARIABLE
        w.snippet.variables[name] = Place(name, roots, count * size, min(size, 16))
    return w.snippet.variables[name]


def home(w: Writer, name: str) -> Place:
    if name not in w.homes:
        if name[0] == "@":
            w.homes[name] = _variable(w, name)
        elif name in ("%slot", "%spare", "%heap"):
            w.homes[name] = _slot(w, name)
        else:
            w.require(w.snippet.options.allow_pointer_parameters or w.name != "@f")
            w.parameters[name] = POINTER
            w.homes[name] = Place(name, frozenset([name]))
    return w.homes[name]


def offer(w: Writer, place: Place) -> Place:
    w.scope.append((Place, place))
    return place


def unknown(w: Writer, name: str) -> Place:
    return offer(w, Place(name, _FROM_ANYWHERE))


def known(w: Writer) -> Place:
    """A pointer that is there already."""
    roll = w.byte()
    if roll < 130 and (derived := [place for kind, place in w.scope if kind is Place]):
        place: Place = derived[-1] if roll < 60 else w.pick(derived)
        return place
    return home(w, w.pick(w.snippet.homes))


def pointer(w: Writer) -> Place:
    base, roll = known(w), w.byte()
    if roll < 175:
        return base
    if roll < 225:
        return displaced(w, base)
    if roll < 243:
        return indexed(w, base)
    other, test = home(w, w.pick(w.snippet.homes[::-1])), expressions.condition(w)
    return merged(w, w.assign(f"select i1 {test}, ptr {base.name}, ptr {other.name}"), [base, other])


def merged(w: Writer, name: str, places: list[Place]) -> Place:
    roots = frozenset().union(*(place.roots for place in places))
    return offer(w, Place(name, roots, min(it.room for it in places), min(it.align for it in places)))


def _gep(w: Writer, operands: str, is_forward: bool = True) -> str:
    flags = w.pick_detail(_GEP_FLAGS if is_forward else _GEP_FLAGS[:2]) if w.wants("flags") else ""
    return w.assign(f"getelementptr{flags} {operands}")


def displaced(w: Writer, base: Place) -> Place:
    """By a constant, counted in bytes, elements or fields."""
    size, ty = size_of(w.main), w.main.text
    offset = w.pick((size, size, size, size, 2 * size, 3 * size, 1, 1, 2, size - 1, size // 2, 0, -size, -1))
    if offset >= base.room or (offset < 0 and base.room < UNKNOWN_ROOM // 2):
        offset = base.room // 2
    count, form = offset // size, w.byte()
    if offset % size or form < 90:
        operands = f"i8, ptr {base.name}, i64 {offset}"
    elif form < 200 or count < 0:
        operands = f"{ty}, ptr {base.name}, i64 {count}"
    elif form < 228:
        operands = f"[4 x {ty}], ptr {base.name}, i64 0, i64 {count}"
    else:
        operands = f"{{ {ty}, {ty}, {ty}, {ty} }}, ptr {base.name}, i32 0, i32 {count}"
    align = min(base.align, offset & -offset or 16)
    return offer(w, Place(_gep(w, operands, offset >= 0), base.roots, base.room - offset, align))


def indexed(w: Writer, base: Place) -> Place:
    """By a variable, which in a loop is mostly the counter."""
    size = size_of(w.main)
    if w.loops and w.byte() < 220:
        shape, index = w.loops[-1].shape, w.loops[-1].counter
    elif w.main.kind == "integer" and w.main.bits > 3:
        shape, index = w.main, w.variable(w.main)
    else:
        return displaced(w, base)
    is_bounded = base.room < UNKNOWN_ROOM // 2
    if is_bounded or (not w.loops and w.byte() < 128):
        index = w.assign(f"and {shape.text} {index}, {min(3, max(base.room // size - 1, 0))}")
    elif w.byte() < 60:
        index = expressions.apply(w, w.pick(("add", "add", "mul", "sub")), shape, index, w.pick("112"))
    if shape.bits < 64 and w.byte() < 128 and INDEX in w.snippet.options.integers:
        shape, index = INDEX, w.assign(f"{w.pick(('sext', 'zext'))} {shape.text} {index} to i64")
    name = _gep(w, f"{w.main.text}, ptr {base.name}, {shape.text} {index}")
    return offer(
        w, Place(name, base.roots, min(size, base.room) if is_bounded else base.room, min(base.align, size))
    )


def _shape_at(w: Writer, place: Place) -> Shape:
    """Mostly the main type, if that fits."""
    other = w.snippet.others[0]
    for shape in (other, w.main) if w.byte() < w.rates.get("mixed", 0) else (w.main, other):
        if size_of(shape) <= place.room:
            return shape
    w.require(BYTE in w.snippet.options.integers)
    return BYTE


def _can_be_atomic(shape: Shape, place: Place) -> bool:
    return shape.kind == "integer" and shape.bits in (8, 16, 32, 64) and place.align >= shape.bits // 8


def _manner(w: Writer, shape: Shape, place: Place, own_ordering: str) -> tuple[str, str]:
    """The words before an access's type, and those after its pointer."""
    before, align = " volatile" if w.wants("volatile") else "", min(size_of(shape), place.align)
    if w.wants("atomics") and _can_be_atomic(shape, place):
        w.is_opaque = True
        ordering = w.pick_detail(("unordered", "monotonic", own_ordering, "seq_cst"))
        return f" atomic{before}", f" {ordering}, align {align}"
    w.is_opaque |= bool(before)
    tag = w.pick_detail(_TAGS) if w.wants("metadata") and w.detail() < 100 else ""
    return before, f", align {1 if w.wants('unaligned') else align}{tag}"


def _facts(w: Writer, shape: Shape) -> str:
    """Metadata on a loaded value, which holds only where that load runs."""
    facts = ""
    if w.wants("metadata"):
        if shape is POINTER:
            facts = w.pick_detail((", !nonnull !{}", ", !nonnull !{}", ", !align !{i64 8}"))
        elif shape.kind == "integer" and shape.bits > 2:
            low, high = constants.bounds(w, shape)
            facts = f", !range !{{{shape.text} {low}, {shape.text} {high}}}"
    return facts + ", !noundef !{}" * (w.wants("metadata") and w.detail() < 160)


def read(w: Writer, shape: Shape, place: Place) -> str:
    before, after = _manner(w, shape, place, "acquire")
    w.read |= place.roots
    text = f"load{before} {shape.text}, ptr {place.name}{after}{_facts(w, shape)}"
    if shape is POINTER:
        return w.assign(text)
    w.publish(shape, name := w.compute(shape, text))
    w.scope.append((read, (shape, place)))
    return name


def write(w: Writer, shape: Shape, place: Place, value: str = "") -> None:
    if "constant" in place.roots:
        read(w, shape, place)
        return
    value = value or w.value(shape)
    before, after = _manner(w, shape, place, "release")
    w.written |= place.roots
    w.lines.append(f"store{before} {shape.text} {value}, ptr {place.name}{after}")
    if shape is not POINTER:
        w.scope += [(write, (shape, place, value * (w.byte() < 80))), (read, (shape, place))]


_Access = Callable[[Writer, Shape, Place], object]
_PAIRS: list[tuple[_Access, _Access]] = [
    (write, read),
    (write, read),
    (read, read),
    (write, write),
    (write, write),
]


def _cell(w: Writer) -> Place:
    """Where a pointer is kept."""
    names = [name for name, feature in (("@f.cell", "globals"), ("%cell", "stack")) if feature in w.rates]
    names += ["%out"] * w.snippet.options.allow_pointer_parameters
    w.require(names)
    name = names[w.rates["cell"] % len(names)]
    if name == "%cell" and name not in w.homes:
        first = home(w, w.snippet.homes[0])
        w.captured |= first.roots
        w.prologue += ["%cell = alloca ptr", f"store ptr {first.name}, ptr %cell"]
        w.homes[name] = Place(name, _ON_STACK, 8, 8)
    elif name == "@f.cell" and name not in w.snippet.variables:
        first_name = home(w, "@f.g").name if w.byte() < 150 else "null"
        w.snippet.definitions.append(f"{name} = {w.pick(('global', 'internal global'))} ptr {first_name}")
        w.snippet.variables[name] = Place(name, _IN_VARIABLE, 8, 8)
    return home(w, name)


# Statements


def load(w: Writer) -> None:
    place = pointer(w)
    read(w, _shape_at(w, place), place)


def store(w: Writer) -> None:
    place = pointer(w)
    write(w, _shape_at(w, place), place)


def update(w: Writer) -> None:
    place = pointer(w)
    shape = _shape_at(w, place)
    old = read(w, shape, place)
    w.unused.pop(old, None)
    w.statements(w.byte() < 70)
    if w.byte() < 170:
        old = expressions.apply(w, expressions.operator(w, shape), shape, old, w.value(shape, 128))
    target = place if w.byte() < 170 else pointer(w)
    write(w, shape, target if target.room >= size_of(shape) else place, old)


def sandwich(w: Writer, filling: Statement | None = None) -> None:
    """Two accesses to one address, or to neighbours, and between them statements that often use it too."""
    place = pointer(w)
    shape = _shape_at(w, place)
    first, last = w.pick(_PAIRS)
    if place.name not in w.parameters and w.byte() < 70:
        _let_escape(w, place)
    if w.byte() < 128:
        offer(w, place)
    first(w, shape, place)
    if filling:
        filling(w)
    w.statements(w.pick((0, 0, 0, 1) if filling else (0, 1, 1, 1, 1, 1, 2)))
    if (roll := w.byte()) < 70:
        place = displaced(w, place) if roll < 45 else place
        shape = _shape_at(w, place)
    last(w, shape, place)


def _let_escape(w: Writer, place: Place) -> None:
    w.captured |= place.roots
    write(w, POINTER, _cell(w), place.name)


def element(w: Writer) -> None:
    """`p[i] = ...`, `... = p[i]` or `p[i] = q[i]`."""
    homes, roll = w.snippet.homes, w.byte()
    place = indexed(w, home(w, w.pick(homes)))
    shape = _shape_at(w, place)
    if roll < 120:
        return write(w, shape, place, w.value(shape, 130))
    value = read(w, shape, place)
    if roll < 190 and (target := indexed(w, home(w, w.pick(homes[::-1])))).room >= size_of(shape):
        w.unused.pop(value, None)
        write(w, shape, target, value)


def escape(w: Writer) -> None:
    _let_escape(w, pointer(w))
    if w.byte() < 110:
        fetch(w)


def fetch(w: Writer) -> None:
    """A pointer is loaded, and used."""
    place = unknown(w, read(w, POINTER, _cell(w)))
    if (roll := w.byte()) < 200:
        (write if roll < 130 else read)(w, w.main, place)
    else:
        w.publish(*((POINTER, place.name) if roll < 225 else (BOOLEAN, compare(w, place))))


def compare(w: Writer, place: Place) -> str:
    other = pointer(w) if w.byte() < 130 else Place("null", frozenset())
    w.captured |= place.roots | other.roots
    predicate = w.pick(("eq", "ne", "eq", "ne", "ult", "uge") if other.roots else ("eq", "ne"))
    return w.compute(BOOLEAN, f"icmp {predicate} ptr {place.name}, {other.name}")


def test(w: Writer) -> None:
    w.publish(BOOLEAN, compare(w, pointer(w)))


def give(w: Writer) -> None:
    """A pointer as the result."""
    place = pointer(w)
    if LOCAL not in place.roots or place.name == "%heap":
        w.captured |= place.roots
        name = place.name
        if w.byte() < 60:
            name = w.assign(f"select i1 {expressions.condition(w)}, ptr {name}, ptr null")
        w.scope.append((POINTER, name))
        w.publish(POINTER, name)


def bulk(w: Writer) -> None:
    target, size = pointer(w), size_of(w.main)
    name = w.pick(("memset", "memcpy", "memcpy", "memmove"))
    source = target if name == "memset" else pointer(w)
    if name == "memcpy" and source is target:
        source = home(w, w.snippet.homes[-1])
    if "constant" in target.roots:
        return load(w)
    most = min(target.room, source.room)
    length = str(
        min(most, w.pick((size, size, size, 2 * size, 2 * size, 4 * size, size - 1, size + 1, 1, 0)))
    )
    if w.byte() < 36 and INDEX in w.snippet.options.integers:
        length = w.assign(f"and i64 {w.parameter(INDEX)}, {min(most, 7)}")
    is_volatile = w.wants("volatile")
    w.is_opaque |= is_volatile
    w.written |= target.roots
    if name == "memset":
        byte = w.value(BYTE, 200) if BYTE in w.snippet.options.integers else "1"
        call = f"@llvm.memset.p0.i64(ptr {target.name}, i8 {byte}"
    else:
        w.read |= source.roots
        call = f"@llvm.{name}.p0.p0.i64(ptr {target.name}, ptr {source.name}"
    w.lines.append(f"call void {call}, i64 {length}, i1 {str(is_volatile).lower()})")
    if (roll := w.byte()) < 140:
        w.statements(roll < 70)
        if roll % 4 == 0 and (onward := pointer(w)).room >= most and "constant" not in onward.roots:
            w.read |= target.roots
            w.written |= onward.roots
            copy = f"ptr {onward.name}, ptr {target.name}, i64 {length}, i1 false"
            w.lines.append(f"call void @llvm.memcpy.p0.p0.i64({copy})")
        else:
            place = displaced(w, target) if roll % 4 == 1 else target
            read(w, _shape_at(w, place), place)


def atomic(w: Writer) -> None:
    place, shape, roll = pointer(w), w.main, w.byte()
    ordering = w.pick_detail(("monotonic", "acquire", "release", "acq_rel", "seq_cst"))
    w.is_opaque = True
    if (
        roll < 70
        or not _can_be_atomic(shape, place)
        or place.room < size_of(shape)
        or "constant" in place.roots
    ):
        w.lines.append(f"fence {ordering.replace('monotonic', 'seq_cst')}")
        return
    w.read |= place.roots
    w.written |= place.roots
    ty, volatile = shape.text, " volatile" * w.wants("volatile")
    operands = f"ptr {place.name}, {ty} {w.value(shape, 128)}"
    if roll < 200:
        name = w.compute(shape, f"atomicrmw{volatile} {w.pick(ATOMIC_OPERATIONS)} {operands} {ordering}")
    else:
        pair = w.assign(f"cmpxchg{volatile} {operands}, {ty} {w.value(shape)} {ordering} monotonic")
        shape = w.pick((shape, BOOLEAN))
        name = w.compute(shape, f"extractvalue {{ {ty}, i1 }} {pair}, {int(shape is BOOLEAN)}")
    if w.byte() < 170:
        w.publish(shape, name)


def library(w: Writer) -> None:
    """A function of C's that reads or frees memory."""
    place, roll = known(w), w.byte()
    w.is_opaque = True
    if roll < 80 and (place.name == "%heap" or place.name in w.parameters) and not w.loops:
        w.captured |= place.roots
        w.lines.append(f"call void @free(ptr {place.name})")
        return
    w.require({INT, INDEX} <= set(w.snippet.options.integers))
    if "globals" in w.rates and w.byte() < 128:
        place = Place(f"@f.text{len(w.snippet.definitions)}", _IN_VARIABLE, 5, 1)
        text = w.pick((r"abcd\00", r"ab\00d\00", r"\00bcd\00", r"a\FFc\00\00"))
        kind = w.pick(("private constant", "private constant", "global", "internal global"))
        w.snippet.definitions.append(f'{place.name} = {kind} [5 x i8] c"{text}"')
        place = displaced(w, place) if w.byte() < 80 else place
    other = known(w)
    w.captured |= place.roots | other.roots
    if roll < 170:
        w.publish(INDEX, w.compute(INDEX, f"call i64 @strlen(ptr {place.name})"))
        return
    operands, length = (
        f"ptr {place.name}, ptr {other.name}",
        min(w.pick((0, 1, 2, 4)), place.room, other.room),
    )
    order = w.assign(
        f"call i32 @memcmp({operands}, i64 {length})" if roll < 220 else f"call i32 @strcmp({operands})"
    )
    w.publish(BOOLEAN, w.compute(BOOLEAN, f"icmp {w.pick(('eq', 'slt', 'sgt'))} i32 {order}, 0"))
