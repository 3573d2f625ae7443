"""Writing out a form of an identity, or a near miss of it.

Chance alone seldom relates three or four instructions in just the way that a rewrite needs. A form fixes that
relation; its types, flags and constants are drawn, and now and then an opcode or an operand is swapped.
"""

import math
import re
from typing import TypeAlias

from irpy.strategies._shapes import BOOLEAN, Shape
from irpy.strategies._snippets import constants, expressions, forms
from irpy.strategies._snippets.writer import Writer, weighted
from irpy.strategies._statements import floats, integers

_Form: TypeAlias = tuple["_Form", ...] | str
_KINDS = {
    "shift": "shl|lshr|ashr",
    "div": "udiv|sdiv",
    "rem": "urem|srem",
    "logic": "and|or|xor",
    "saturated": "uadd.sat|sadd.sat|usub.sat|ssub.sat",
    "rounded": "floor|ceil|trunc.|round|rint",
}
# An opcode with flags counts twice.
_BREADTH = {"op": 13, "cmp": 10, "both": 4, "extreme": 4, "ext": 2, "add": 2, "sub": 2, "mul": 2, "shl": 2}
_EXTREMES = {"integer": ("smin", "smax", "umin", "umax"), "float": ("minnum", "maxnum", "minimum", "maximum")}
_BINARY = frozenset((*integers.ARITHMETIC, *integers.SHIFTS, *integers.DIVISIONS, *floats.ARITHMETIC))
_COMMUTATIVE = frozenset(("add", "mul", "and", "or", "xor", "fadd", "fmul"))
_PREDICATES = frozenset((*integers.PREDICATES, "ord", "uno"))
_CONVERSIONS = {
    ("ext", "integer"): ("zext", "sext"),
    ("ext", "float"): ("fpext",),
    ("trunc", "integer"): ("trunc",),
    ("trunc", "float"): ("fptrunc",),
    ("bit", "integer"): ("zext", "sext"),
    ("real", "float"): ("sitofp", "uitofp"),
    ("whole", "integer"): ("fptosi", "fptoui"),
}


def _parsed(text: str) -> list[_Form]:
    stack: list[list[_Form]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        else:
            item = tuple(stack.pop()) if token == ")" else token
            stack[-1].append(item)
    return stack[0]


def _variants(form: _Form) -> int:
    """Roughly, how many rewrites the form stands for."""
    if isinstance(form, str):
        return _BREADTH.get(form) or _KINDS.get(form, form).count("|") + 1
    return math.prod(map(_variants, form))


def _table(values: str, tests: str) -> list[tuple[_Form, bool]]:
    parsed = [(form, text is tests) for text in (values, tests) for form in _parsed(text)]
    return weighted((it, min(round(_variants(it[0]) ** 0.5), 8)) for it in parsed)


_FORMS = {
    "integer": _table(forms.INTEGER_VALUES, forms.INTEGER_TESTS),
    "float": _table(forms.FLOAT_VALUES, forms.FLOAT_TESTS),
}


class _Instance:
    """One form being written. A word or a part that it has twice mostly means the same both times."""

    def __init__(self, w: Writer) -> None:
        self._w = w
        self._words: dict[str, str] = {}
        self._values: dict[tuple[_Form, Shape], str] = {}
        self._amount = w.digit()

    def _word(self, choices: str) -> str:
        w = self._w
        if choices not in self._words or w.byte() < 70:
            word = w.pick(choices.split("|"))
            self._words[choices] = w.pick(_KINDS[word].split("|")) if word in _KINDS else word
            if word == "op":
                self._words[choices] = w.pick(w.snippet.operators[w.main.kind] or ("op",))
            elif word == "ext":
                self._words[choices] = w.pick(("ext 0", "ext -1"))
        return self._words[choices]

    def value(self, form: _Form, shape: Shape) -> str:
        is_same = (form, shape) in self._values
        # Two comparisons, or two bitwise operations, differ unless they are written with other operands.
        if (
            not is_same
            or form[0] in ("cmp", "logic", "extreme")
            or (form[0] == "freeze" and self._w.byte() < 128)
        ):
            if isinstance(form, str):
                self._values[form, shape] = self._leaf(form, shape)
            else:
                assert isinstance(form[0], str)
                if is_same:
                    self._words.pop(form[0], None)
                self._values[form, shape] = self._operation(self._word(form[0]), form[1:], shape)
        return self._values[form, shape]

    def _leaf(self, word: str, shape: Shape) -> str:
        w = self._w
        if "|" in word:
            return self.value(w.pick(word.split("|")), shape)
        if w.byte() < 8:
            return w.value(shape, 128)
        if word in "xyzcd":
            return w.named_parameter(shape, "xyzcd".index(word) % 3)
        if word in "CD":
            return w.constant(shape)
        if shape.kind == "float":
            return constants.splat(shape, word if "." in word else f"{word}.0")
        bits = shape.bits
        amount = 1 + self._amount * (bits - 1 if self._amount & 1 else min(bits - 1, 4)) // 256
        numbers = {
            **{"S": amount, "T": w.digit() % bits, "R": bits - amount, "B": bits - 1, "W": bits},
            **{"P": 1 << amount, "M": (1 << amount) - 1, "H": -1 << amount},
            **{"MIN": shape.signed_max + 1, "MAX": shape.signed_max},
        }
        return constants.splat(shape, constants.signed(numbers[word] if word in numbers else int(word), bits))

    def _operation(self, word: str, parts: tuple[_Form, ...], shape: Shape) -> str:
        w, truth = self._w, shape.with_scalar(BOOLEAN)
        if word == "cmp" or word in _PREDICATES:
            left, right = (self.value(part, w.main) for part in parts)
            return expressions.compare(w, w.main, left, right, "" if word == "cmp" or w.byte() < 40 else word)
        if (word.split()[0], shape.kind) in _CONVERSIONS:
            return self._conversion(word, parts[0], shape)
        if word == "select":
            test, then, otherwise = (
                self.value(parts[0], truth),
                *(self.value(part, shape) for part in parts[1:]),
            )
            return expressions.select(w, truth, test, shape, then, otherwise)
        operands = [self.value(part, shape) for part in parts]
        if word == "both":
            return expressions.join(w, shape, *operands)
        if word in ("neg", "not"):
            return expressions.negate(w, shape, operands[0], is_bitwise=word == "not")
        if word == "freeze":
            return w.compute(shape, f"freeze {shape.text} {operands[0]}")
        if word not in _BINARY:
            w.require(word != "op" and "intrinsics" in w.rates)
            name = w.pick(_EXTREMES[shape.kind]) if word == "extreme" else word.rstrip(".")
            return expressions.call_intrinsic(w, name, shape, operands)
        if (roll := w.byte()) < 12:
            word = expressions.operator(w, shape)
        elif roll < 50 and word in _COMMUTATIVE and operands[1][0] == "%":
            operands.reverse()
        return expressions.apply(w, word, shape, *operands)

    def _conversion(self, word: str, part: _Form, shape: Shape) -> str:
        w, (name, _, position) = self._w, word.partition(" ")
        options, opcodes = w.snippet.options, _CONVERSIONS[name, shape.kind]
        shapes = (w.main.scalar, *(it.scalar for it in w.snippet.others), *options.integers, *options.floats)
        if name == "bit":
            sources = [BOOLEAN]
        elif name in ("real", "whole"):
            sources = [it for it in shapes if it.kind == ("integer" if name == "real" else "float")]
        else:
            sources = [it for it in shapes if it.kind == shape.kind and it.bits != shape.bits]
            sources = [it for it in sources if (it.bits < shape.bits) == (name == "ext")]
        w.require(sources)
        source = shape.with_scalar(sources[0] if w.byte() < 235 else w.pick(sources))
        opcode = opcodes[int(position)] if position else w.pick(opcodes)
        return expressions.convert(w, opcode, source, self.value(part, source), shape)


def identity(w: Writer) -> None:
    w.require(w.main.kind in _FORMS)
    table = _FORMS[w.main.kind]
    form, is_test = table[(w.byte() << 8 | w.byte()) * len(table) >> 16]
    shape = w.main.with_scalar(BOOLEAN) if is_test else w.main
    w.publish(shape, _Instance(w).value(form, shape))
