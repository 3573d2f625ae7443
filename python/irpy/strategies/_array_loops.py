"""Loops over arrays, of the kinds that vectorisers take.

`@kernel` has the loop. `@f` cuts its arrays out of one buffer, as its other arguments say, so that any
arguments are valid, and among them are arrays that overlap, are misaligned, or are short or empty.
"""

from collections.abc import Sequence

import irpy
from irpy.strategies._drafts.sketch import host_heading
from irpy.strategies._record import Record
from irpy.strategies._shapes import Shape, floating, integer
from irpy.strategies._statements.casts import opcodes_between

PLAN_SIZE, STATEMENT_SIZE, MOST_STATEMENTS = 16, 64, 3

_ELEMENTS = (
    *(integer(32), integer(32), floating("float"), floating("float"), floating("double"), floating("double")),
    *(integer(64), integer(8), integer(8), integer(16)),
)
_ARRAYS = "abc"
_LONGEST, _FARTHEST_START = 127, 127
# Room for the start, the elements, and a stencil's reach.
_REGION = 1280
_OPERATORS = {
    "integer": "add add sub mul and or xor shl lshr ashr smax umin smin umax sdiv urem uadd.sat abs".split(),
    "float": "fadd fadd fmul fmul fsub fdiv minimum maximum fabs fneg floor".split(),
}
_REDUCTIONS = {
    "integer": "add add add xor or and mul smax smin umax umin".split(),
    "float": ("fadd", "fadd reassoc nsz", "fadd reassoc nsz", "fmul reassoc nsz", "minimum", "maximum"),
}
_PREDICATES = {
    "integer": ("slt", "sgt", "eq", "ne", "ult", "uge"),
    "float": ("olt", "ogt", "oeq", "une", "uge"),
}
_CONSTANTS = {
    "integer": ("1", "3", "0", "-1", "7", "100"),
    "float": ("1.0", "0.5", "0.0", "-2.0", "3.0", "0.25"),
}
_INTRINSICS = ("smax", "smin", "umax", "umin", "uadd.sat", "minimum", "maximum", "abs", "fabs", "floor")


class _Kernel:
    def __init__(self, plan: Record) -> None:
        self.record = plan
        self.main = plan.pick(_ELEMENTS)
        are_mixed = plan.chance(0.3)
        others = [plan.pick(_ELEMENTS) for _ in _ARRAYS[1:]]
        self.elements = dict(
            zip(_ARRAYS, [self.main, *(others if are_mixed else [self.main] * 2)], strict=True)
        )
        self.counter = plan.pick((integer(64), integer(64), integer(32)))
        self.is_aligned, self.are_apart = not plan.chance(0.4), plan.chance(0.2)
        self.tests_first, self.goes_down = plan.chance(0.5), plan.chance(0.1)
        self.start = plan.pick((0, 0, 0, 1))
        self.lines: list[str] = []
        self.block = "body"
        self.totals: list[tuple[Shape, str, str]] = []  # each with its first value, and its next

    def _assign(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def _access(self, array: str, reach: int) -> str:
        """The pointer to an element, with its alignment."""
        element, index = self.elements[array], "%index"
        if reach:
            index = self._assign(f"add nsw i64 %index, {reach}")
        address = self._assign(f"getelementptr inbounds {element.text}, ptr %{array}, i64 {index}")
        return f"ptr {address}, align {element.bits // 8 if self.is_aligned else 1}"

    def _converted(self, value: str, source: Shape, target: Shape) -> str:
        if source is target:
            return value
        opcode = self.record.pick([it for it in opcodes_between(source, target) if it != "bitcast"])
        if opcode in ("fptosi", "fptoui"):
            # What does not fit would be poison.
            fits = self._assign(f"fcmp olt {source.text} {self._apply('fabs', source, value)}, 100.0")
            value, opcode = (
                self._assign(f"select i1 {fits}, {source.text} {value}, {source.text} 0.0"),
                "fptosi",
            )
        return self._assign(f"{opcode} {source.text} {value} to {target.text}")

    def _apply(self, operator: str, shape: Shape, *operands: str) -> str:
        if operator in _INTRINSICS:
            arguments = [f"{shape.text} {it}" for it in operands] + ["i1 false"] * (operator == "abs")
            return self._assign(f"call {shape.text} @llvm.{operator}({', '.join(arguments)})")
        return self._assign(f"{operator} {shape.text} {', '.join(operands)}")

    def _load(self, shape: Shape) -> str:
        array, reach = self.record.pick("bbbccca"), self.record.pick((0, 0, 0, 0, 0, 1, -1, 2))
        element = self.elements[array]
        return self._converted(
            self._assign(f"load {element.text}, {self._access(array, reach)}"), element, shape
        )

    def _leaf(self, shape: Shape) -> str:
        match self.record.pick(("element",) * 6 + ("constant", "constant", "invariant", "counter")):
            case "constant":
                return self.record.pick(_CONSTANTS[shape.kind])
            case "invariant":
                return self._converted("%x", self.main, shape)
            case "counter":
                return self._converted("%i", self.counter, shape)
        return self._load(shape)

    def _condition(self) -> str:
        shape = self.record.pick(list(self.elements.values()))
        opcode = f"{shape.kind[0]}cmp {self.record.pick(_PREDICATES[shape.kind])}"
        return self._apply(opcode, shape, self._load(shape), self._leaf(shape))

    def _value(self, shape: Shape, depth: int) -> str:
        record = self.record
        form = (
            record.pick(("load", *["operation"] * 6, "select", "branch", "other width")) if depth else "load"
        )
        if form == "load":
            return self._load(shape)
        if form == "other width":
            other = record.pick(_ELEMENTS)
            return self._converted(self._value(other, depth - 1), other, shape)
        if form == "select":
            test, then, otherwise = self._condition(), self._value(shape, depth - 1), self._leaf(shape)
            return self._assign(f"select i1 {test}, {shape.text} {then}, {shape.text} {otherwise}")
        first = self._value(shape, depth - 1)
        if form == "branch":
            head, join = self._open_branch()
            changed = self._apply(
                _OPERATORS[shape.kind][0], shape, first, record.pick(_CONSTANTS[shape.kind])
            )
            arm = self._close_branch(join)
            return self._assign(f"phi {shape.text} [ {first}, %{head} ], [ {changed}, %{arm} ]")
        operator = record.pick(_OPERATORS[shape.kind])
        if operator in ("abs", "fabs", "fneg", "floor"):
            return self._apply(operator, shape, first)
        if operator in ("shl", "lshr", "ashr", "sdiv", "urem"):
            return self._apply(operator, shape, first, record.pick("12347"))
        second = self._value(shape, depth - 1) if record.chance(0.3) else self._leaf(shape)
        return self._apply(operator, shape, first, second)

    def _open_branch(self) -> tuple[str, str]:
        test, head = self._condition(), self.block
        self.block, join = f"then{len(self.lines)}", f"join{len(self.lines)}"
        self.lines += [f"br i1 {test}, label %{self.block}, label %{join}", f"{self.block}:"]
        return head, join

    def _close_branch(self, join: str) -> str:
        arm, self.block = self.block, join
        self.lines += [f"br label %{join}", f"{join}:"]
        return arm

    def add_statement(self, record: Record) -> None:
        self.record = record
        form = record.pick((*["store"] * 9, *["stencil"] * 3, *["reduction"] * 6, "store if"))
        if form == "reduction":
            shape = record.pick((self.main, self.main, record.pick(_ELEMENTS)))
            total, first = f"%total{len(self.totals)}", record.pick(_CONSTANTS[shape.kind])
            operator = record.pick(_REDUCTIONS[shape.kind])
            self.totals.append((shape, first, self._apply(operator, shape, total, self._value(shape, 2))))
            return
        array = record.pick("aaaaab")
        shape = self.elements[array]
        if form == "stencil":
            source = record.pick("bbbbca")
            element = self.elements[source]
            loads = [
                self._assign(f"load {element.text}, {self._access(source, reach)}") for reach in (-1, 0, 1)
            ]
            value, *others = (self._converted(it, element, shape) for it in loads)
            for other in others:
                value = self._apply(record.pick(_OPERATORS[shape.kind][:4]), shape, value, other)
        else:
            value = self._value(shape, record.pick((1, 2, 2, 3)))
        join = self._open_branch()[1] if form == "store if" else ""
        self.lines.append(f"store {shape.text} {value}, {self._access(array, record.pick((0,) * 7 + (1,)))}")
        if join:
            self._close_branch(join)

    def text(self) -> str:
        ty = self.counter.text
        result = f"{{ {', '.join(shape.text for shape, _, _ in self.totals)} }}" if self.totals else "void"
        first, step, test = (
            ("%last", -1, f"sge {ty} {{}}, {self.start}")
            if self.goes_down
            else (self.start, 1, f"slt {ty} {{}}, %n")
        )
        pointer = "ptr noalias" if self.are_apart else "ptr"
        head = "loop" if self.tests_first else "body"
        phis = [f"%i = phi {ty} [ {first}, %entry ], [ %next, %{self.block} ]"]
        results, packed = list[str](), "zeroinitializer"
        for n, (shape, initial, following) in enumerate(self.totals):
            incoming = f"{shape.text} [ {initial}, %entry ], [ {following}, %{self.block} ]"
            phis.append(f"%total{n} = phi {incoming}")
            results.insert(
                n,
                f"%final{n} = phi "
                + (f"{shape.text} [ %total{n}, %loop ]" if self.tests_first else incoming),
            )
            results.append(f"%result{n} = insertvalue {result} {packed}, {shape.text} %final{n}, {n}")
            packed = f"%result{n}"
        branch = f"%more{{0}} = icmp {test.format('{1}')}\nbr i1 %more{{0}}, label %body, label %exit".format
        lines = [
            f"define internal {result} @kernel({self._parameters(pointer)}) noinline {{",
            "entry:",
            *[f"%last = add nsw {ty} %n, -1"] * self.goes_down,
            "br label %loop" if self.tests_first else branch(".first", first),
            f"{head}:",
            *phis,
            *[branch("", "%i"), "body:"] * self.tests_first,
            *[f"%index = sext {ty} %i to i64"] * (ty != "i64"),
            *(self.lines if ty != "i64" else (line.replace("%index", "%i") for line in self.lines)),
            f"%next = add nsw {ty} %i, {step}",
            "br label %loop" if self.tests_first else branch("", "%next"),
            "exit:",
            *results,
            f"ret {result} {packed}" if self.totals else "ret void",
            "}",
        ]
        return "\n".join([*lines, *self._caller(result)])

    def _parameters(self, pointer: str) -> str:
        return ", ".join(
            [*(f"{pointer} %{it}" for it in _ARRAYS), f"{self.counter.text} %n", f"{self.main.text} %x"]
        )

    def _caller(self, result: str) -> list[str]:
        parameters = [
            f"ptr align 8 dereferenceable({len(_ARRAYS) * _REGION}) %memory",
            "i8 %length",
            f"{self.main.text} %x",
        ]
        lines = [f"%count = and i8 %length, {_LONGEST}", f"%n = zext i8 %count to {self.counter.text}"]
        for number, (array, element) in enumerate(self.elements.items()):
            parameters.append(f"i8 %{array}.start")
            # The first 8 bytes are for a stencil's left side.
            region = str(8 + number * _REGION)
            if number and not self.are_apart:
                parameters.append(f"i1 %{array}.overlaps")
                lines.append(f"%{array}.region = select i1 %{array}.overlaps, i64 8, i64 {region}")
                region = f"%{array}.region"
            mask = _FARTHEST_START & -(element.bits // 8 if self.is_aligned else 1)
            lines += [
                f"%{array}.byte = and i8 %{array}.start, {mask}",
                f"%{array}.wide = zext i8 %{array}.byte to i64",
                f"%{array}.offset = add i64 %{array}.wide, {region}",
                f"%{array} = getelementptr inbounds i8, ptr %memory, i64 %{array}.offset",
            ]
        call = f"call {result} @kernel({self._parameters('ptr')})"
        lines += [f"%result = {call}", f"ret {result} %result"] if self.totals else [call, "ret void"]
        return [f"define {result} @f({', '.join(parameters)}) {{", "entry:", *lines, "}"]


def array_loop(plan: bytes, statements: Sequence[bytes], context: irpy.Context | None) -> irpy.Module:
    kernel = _Kernel(Record(plan))
    for record in statements:
        kernel.add_statement(Record(record))
    return irpy.parse(f"{host_heading()}\n{kernel.text()}", context=context)
