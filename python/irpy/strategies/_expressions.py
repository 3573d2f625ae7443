"""Very many functions of one small expression each.

A rewrite fires on one shape among tens of thousands, and in a large program its result may be hidden. These
cost a fraction of a drawn statement, have free arguments, and return their value. They may divide by zero.
"""

from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

import irpy
from irpy.strategies import _floats, _integers
from irpy.strategies._body import Unavailable, named_value
from irpy.strategies._casts import opcodes_between
from irpy.strategies._options import Options
from irpy.strategies._shapes import BOOLEAN, Shape

_OPERATORS = {
    "integer": _integers.ARITHMETIC + _integers.SHIFTS + _integers.DIVISIONS,
    "float": _floats.ARITHMETIC,
    "boolean": ("and", "or", "xor"),
}
_IDENTITIES = {"integer": (0, 0, 1, -1), "float": (0.0, 0.0, -0.0, 1.0), "boolean": (0, 1)}
_FUNCTIONS = 200


def expression_module(options: Options, random: Random) -> irpy.Module:
    module = irpy.Module("expressions")
    shapes = options.integers + options.floats or (BOOLEAN,)
    for number in range(_FUNCTIONS):
        if number % 20 == 0:
            writer = _Writer(module, options, random, random.choice(shapes), random.choice(shapes))
        with suppress(Unavailable), module.context.transaction():
            writer.add_function(f"f{number}")
    return module


class _Writer:
    """Functions that compute mostly in `main`, and convert to and from `other`."""

    def __init__(
        self, module: irpy.Module, options: Options, random: Random, main: Shape, other: Shape
    ) -> None:
        self._module, self._options, self._random = module, options, random.random
        self._main, self._other = main, other
        self._types = {it: module.context.parse_type(it.text) for it in (main, other, BOOLEAN)}
        self._parameters = (main, main, main, other, other, BOOLEAN)

    def _pick(self, choices: Sequence[Any]) -> Any:
        return choices[int(len(choices) * self._random())]

    def add_function(self, name: str) -> None:
        result = self._pick((self._main,) * 6 + (BOOLEAN,) * 3 + (self._other,))
        ty = self._module.context.function_type(
            self._types[result], map(self._types.__getitem__, self._parameters)
        )
        function = self._module.add_function(name, ty)
        self._builder = irpy.Builder(function.add_block("entry"), fold=False)
        self._arguments = list(zip(self._parameters, function.args, strict=True))
        self._leaves: list[tuple[Shape, irpy.Value]] = []
        self._last_opcode = ""
        self._builder.ret(self._operation(result, 2 if self._random() < 0.85 else 3))

    def _operand(self, shape: Shape, depth: int, constant_share: float) -> irpy.Value:
        if depth and self._random() < 0.75 - constant_share:
            return self._operation(shape, depth)
        earlier = [value for known, value in self._leaves if known is shape]
        if earlier and self._random() < 0.35:
            return earlier[int(len(earlier) * self._random())]
        if self._random() >= constant_share:
            candidates = [it for known, it in self._arguments if known is shape]
            value: irpy.Value = next((it for it in candidates if it not in earlier), candidates[0])
        elif self._random() < 0.4:
            value = self._types[shape].const(self._pick(_IDENTITIES[shape.kind]))
        else:
            value = self._types[shape].const(named_value(shape, int(256 * self._random())))
        self._leaves.append((shape, value))
        return value

    def _opcode(self, candidates: tuple[str, ...]) -> Any:
        """Often the last one again, as in `(x + z) < (y + z)`."""
        if self._last_opcode not in candidates or self._random() < 0.65:
            self._last_opcode = self._pick(candidates)
        return self._require(self._last_opcode)

    def _require(self, opcode: str) -> str:
        if opcode not in self._options.opcodes:
            raise Unavailable
        return opcode

    def _operation(self, shape: Shape, depth: int) -> irpy.Value:
        b, roll, below = self._builder, self._random(), depth - 1
        source = self._other if shape is self._main else self._main
        casts = opcodes_between(source, shape)
        if shape is BOOLEAN and self._main is not BOOLEAN and roll < 0.75:
            return self._comparison(self._main, below)
        if casts and (roll < 0.1 or shape is self._other or self._last_opcode in casts and roll < 0.5):
            opcode = self._opcode(casts)
            value = b.cast(opcode, self._operand(source, below, 0), self._types[shape])
        elif roll > 0.9 and below:
            return self._choice(shape)
        elif shape.kind != "boolean" and 0.1 < roll < 0.2:
            value = self._negation(shape, self._operand(shape, below, 0))
        else:
            opcode = self._opcode(_OPERATORS[shape.kind])
            left, right = self._operand(shape, below, 0.08), self._operand(shape, below, 0.45)
            if opcode in _integers.SHIFTS and isinstance(right, irpy.ConstantInt):
                right = right.type.const(right.unsigned % shape.bits)
            value = b.binary(opcode, left, right)
        return self._flagged(value)

    def _flagged(self, inst: irpy.Value) -> irpy.Value:
        if isinstance(inst, irpy.Instruction) and self._random() < 0.35:
            if inst.opcode in _integers.FLAG_SETS and "flags" in self._options.features:
                inst.flags = self._pick(_integers.FLAG_SETS[inst.opcode])
            elif inst.opcode in _floats.ARITHMETIC and "fast_math" in self._options.features:
                inst.flags = self._pick(((), (), ("nnan",), ("ninf",), ("nsz",)))
        return inst

    def _negation(self, shape: Shape, value: irpy.Value) -> irpy.Value:
        if shape.kind == "float":
            self._require("fneg")
            return self._builder.fneg(value)
        if self._require(self._pick(("sub", "xor"))) == "sub":
            return self._builder.sub(0, value)
        return self._builder.xor(value, -1)

    def _comparison(self, shape: Shape, depth: int) -> irpy.Value:
        left = self._operand(shape, depth, 0)
        right = self._operand(shape, depth, self._pick((0, 0.7)))
        if self._require("fcmp" if shape.kind == "float" else "icmp") == "fcmp":
            return self._builder.fcmp(self._pick(_floats.PREDICATES), left, right)
        return self._builder.icmp(self._pick(_integers.PREDICATES), left, right)

    def _choice(self, shape: Shape) -> irpy.Value:
        """Mostly among what was compared, as in a minimum or an absolute value."""
        self._require("select")
        condition = self._comparison(self._main, 0)
        assert isinstance(condition, irpy.Instruction)
        arms = [self._operand(shape, 1, 0.3) for _ in range(2)] if shape is not self._main else []
        if not arms:
            x, y = condition.operands
            way = self._random()
            arms = [
                x,
                y if way < 0.3 else self._negation(shape, x) if way < 0.6 else self._operand(shape, 1, 0.3),
            ]
        return self._builder.select(condition, *(arms if self._random() < 0.5 else reversed(arms)))
