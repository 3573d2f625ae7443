"""Reads and runs a test that is a file of IR. docs/contributing.md describes the directives."""

import re
from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest
import run_line_names

import irpy
from irpy import testing
from oracle import llvm_module

ENGINES = {
    "interpreter": {"backend": "interpreter", "fuel": 10**8},
    "cranelift-O0": {"backend": "cranelift", "opt_level": 0},
    "cranelift-O2": {"backend": "cranelift", "opt_level": 2},
    "llvm": {"backend": "llvm", "opt_level": 2},
}

RUN_LINE = re.compile(
    r'@(?P<function>[\w.]+)\((?P<arguments>_*)\)(?: == (?P<result>.+?)| traps "(?P<trap>_+)")?'
    r"(?: leaves (?P<buffers>.+?))?(?P<loop> for .+)?"
)


class BadFile(Exception):
    """A mistake in the test, and not in irpy."""


class Directive(NamedTuple):
    line: int
    word: str
    text: str
    function: str | None  # the last one defined above it

    def __str__(self):
        return f"line {self.line}, `{self.word}: {self.text}`"


@dataclass
class Case:
    """A file, or one variant of a file that has an `each` line."""

    source: str
    passes: list[str] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    runs: list[Directive] = field(default_factory=list)
    checks: list[Directive] = field(default_factory=list)
    is_proved: bool = False

    def as_written(self):
        return irpy.parse(self.source)

    def transformed(self):
        module = self.as_written()
        irpy.optimize(module, passes=self.passes, verify_each=True)
        return irpy.lower(with_entries(module), self.stages) if self.stages else module


def with_entries(module):
    """A stage may change a function's type, so each gets an entry that has all but pointers in variables."""
    for function in [it for it in module.functions if not it.is_declaration]:
        add_entry(module, function)
    return module


def add_entry(module, function):
    def variable(part, ty):
        return module.add_global(f"{function.name}.{part}", ty, initializer=ty.zero)

    ctx, types = module.context, [it.type for it in function.args]
    entry_type = ctx.function_type(ctx.void, [ty for ty in types if ty.is_pointer])
    entry = module.add_function(f"{function.name}.entry", entry_type)
    b, pointers = irpy.Builder(entry.add_block("entry")), iter(entry.args)
    arguments = [
        next(pointers) if ty.is_pointer else b.load(ty, variable(n, ty)) for n, ty in enumerate(types)
    ]
    result = b.call(function, arguments)
    if not result.type.is_void:
        b.store(result, variable("result", result.type))
    b.ret()


def call(program, name, arguments):
    """Through the function's entry, if it has one."""
    if f"{name}.entry" not in program:
        return program[name](*arguments)
    variables, pointers = program.globals, []
    for n, argument in enumerate(arguments):
        try:
            variables[f"{name}.{n}"] = argument
        except KeyError:
            pointers.append(argument)
    program[f"{name}.entry"](*pointers)
    return variables.get(f"{name}.result")


def variants(source):
    """The text for each entry of the `each` line, by entry. Without one, the text itself."""
    line = re.search(r"(?m)^; each: (.+)$", source)
    if not line:
        return {"": source}
    texts = {}
    for entry in line[1].split(", "):
        text = source.replace(line[0], "", 1)
        for name, _, value in (binding.partition("=") for binding in entry.split()):
            text, count = re.subn(rf"\${name}\b", value, text)
            if not count:
                raise BadFile(f"`each` sets ${name}, which is not used")
        texts[entry] = text
    return texts


def directives(source):
    function = None
    for number, line in enumerate(source.splitlines(), 1):
        if defined := re.match(r"define [^@]*@([\w.]+)", line):
            function = defined[1]
        if found := re.fullmatch(r"\s*; ([\w-]+)(?:: (.+))?", line):
            yield Directive(number, found[1], found[2] or "", function)
        elif re.match(r"[^;]*;(?!;)", masked(line, brackets=False)):
            raise BadFile(f"line {number} is no directive; a remark starts with `;;`")


def read(source):
    case = Case(source)
    for directive in directives(source):
        match directive.word, bool(directive.text):
            case "passes", True:
                case.passes += directive.text.split(", ")
            case "stages", True:
                case.stages += directive.text.split(", ")
            case "targets", True:
                case.targets += directive.text.split(", ")
            case "proved", False:
                case.is_proved = True
            case "run", True:
                case.runs.append(directive)
            case ("check" | "check-not", True) | ("unchanged", False):
                case.checks.append(directive)
            case _:
                raise BadFile(f"{directive}: unknown directive")
    if not case.runs:
        raise BadFile("the file has no run line")
    if bool(case.passes) != bool(case.checks) and not (case.stages and case.checks):
        raise BadFile("a file has both passes and checks of what they leave, or neither")
    return case


def masked(text, brackets=True):
    """The text with `_` for each character inside quotes or brackets."""
    text = re.sub(r'"([^"]*)"', lambda found: f'"{"_" * len(found[1])}"', text)
    kept, depth = [], 0
    for character in text:
        depth -= brackets and character in ")]"
        kept.append("_" if depth else character)
        depth += brackets and character in "(["
    return "".join(kept)


def check_output(case):
    """LLVM accepts the module before and after the passes and stages, and they leave what the checks say."""
    before, after = case.as_written(), case.transformed()
    llvm_module(before)
    llvm_module(after)
    for function in dict.fromkeys(check.function for check in case.checks):
        checks = [check for check in case.checks if check.function == function]
        old, new = text_of(before, function), text_of(after, function)
        for check in checks:
            if check.word == "check-not" and not pattern(check).search(old):
                raise BadFile(f"{check}: the input does not have that either")
        if checks[0].word != "unchanged" and not first_unmet(checks, old, old):
            raise BadFile(f"{checks[0]}: these checks hold for the input too; use `unchanged`")
        unmet = first_unmet(checks, old, new)
        assert not unmet, f"{unmet} does not hold for\n{new}"


def check_proofs(case):
    """A solver proves each function that the passes changed, for every input."""
    before, after = case.as_written(), case.transformed()
    changed = [it for it in before.functions if text_of(before, it.name) != text_of(after, it.name)]
    if not changed:
        raise BadFile("the passes change nothing that could be proved")
    verdicts = {
        it.name: testing.check_refinement(it, after.function(it.name), timeout=120, tries=0)
        for it in changed
        if not it.is_declaration
    }
    assert {name: str(it) for name, it in verdicts.items() if it.outcome != "proved"} == {}


def text_of(module, function):
    """One function or the whole module, without comments. An erased function has no text."""
    parts = [module] if function is None else [it for it in module.functions if it.name == function]
    return re.sub(r"(?m) *; (preds =|Function Attrs:).*", "", "".join(map(str, parts)))


def pattern(check):
    """`...` stands for any part of a line, and a word matches only a whole word."""
    start = r"(?<![\w%@.])" if re.match(r"\w", check.text) else ""
    end = r"(?!\w)" if re.search(r"\w$", check.text) else ""
    return re.compile(start + ".*?".join(map(re.escape, check.text.split("..."))) + end)


def first_unmet(checks, old, new):
    position = 0
    for check in checks:
        if check.word == "check":
            found = pattern(check).search(new, position)
            if not found:
                return check
            position = found.end()
        elif pattern(check).search(new) if check.word == "check-not" else new != old:
            return check
    return None


def check_runs(case, module, engine):
    """Every run line holds, in order, for one program."""
    program, original = irpy.compile(module, **ENGINES[engine]), case.as_written()
    for run in case.runs:
        found = RUN_LINE.fullmatch(masked(run.text))
        if not found:
            raise BadFile(f"{run}: expected a call, then `==` or `traps`, `leaves` and `for`")
        parts = {name: run.text[slice(*found.span(name))] for name in found.groupdict()}
        name, result_type = parts["function"], original.function(parts["function"]).return_type
        for arguments, result, left in calls(run, parts):
            where = f"{run}, called with {arguments}"
            buffers = [it for it in arguments if isinstance(it, array)]
            wanted_buffers = repr(left or buffers)
            if parts["trap"]:
                with pytest.raises(irpy.Trap, match=re.escape(parts["trap"])):
                    pytest.fail(f"{where}, returned {call(program, name, arguments)}")
            else:
                # Only the text of a float tells -0.0 from 0.0, and finds nan equal to nan.
                assert repr(call(program, name, arguments)) == repr(as_result(result, result_type)), where
            assert repr(buffers) == wanted_buffers, where


def calls(run, parts):
    """The arguments, the result and the buffers afterwards, for each call that a run line makes."""
    expression = (
        f"[([{parts['arguments']}], ({parts['result'] or None}), [{parts['buffers']}]){parts['loop']}]"
    )
    with np.errstate(all="ignore"):
        found = eval(expression, dict(vars(run_line_names)))
    if not found:
        raise BadFile(f"{run}: the loop is empty")
    return found


def as_result(value, ty):
    """A model's value in the form that a call returns. Integers wrap, and floats are never rounded."""
    if value is None or ty.is_void:
        return value
    if ty.is_integer:
        return bool(value & 1) if ty.width == 1 else run_line_names.signed(value, ty.width)
    if ty.is_floating_point:
        return float(value)
    types = ty.elements if ty.is_struct else [ty.element_type] * ty.length
    return tuple(as_result(*member) for member in zip(value, types, strict=True))
