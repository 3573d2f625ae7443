"""Measure the share of irpy's own rewrites that fire on what the strategies draw.

Each function in the rule files of `instsimplify` and `instcombine` stands for one rewrite. It fires on a
drawn function if some instructions there have its form, with any types, flags and constants, and the pass
turns a copy of them into the form that it makes of the rule. Rules with blocks or memory are left out.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from hypothesis import HealthCheck, Phase, given, settings

import irpy
from irpy import strategies, testing

RULES = Path(__file__).resolve().parents[2] / "tests" / "ir" / "passes"
Binding = dict[irpy.Value, irpy.Value]


class Rule(NamedTuple):
    name: str
    pass_: Any
    root: irpy.Instruction
    outcome: object


def form(value: irpy.Value) -> object:
    if isinstance(value, irpy.Instruction):
        operands = [form(it) for it in value.operands]
        return value.opcode, *(sorted(operands, key=str) if value.is_commutative else operands)
    if isinstance(value, irpy.Argument):
        return value.index
    if isinstance(value, irpy.Function):
        # Without an intrinsic's types.
        return ".".join(value.name.split(".")[:2])
    word = str(value).split()[-1]
    return word if word in ("undef", "poison") else "constant"


def outcome(function: irpy.Function, pass_: Any) -> object:
    irpy.optimize(function, passes=[pass_])
    return form(function.entry.instructions[-1].operands[0])


def read_rules() -> tuple[list[Rule], int]:
    """Those that can be measured, and how many there are in all."""
    rules, total = [], 0
    for path in sorted([*RULES.glob("inst*_rules.ll"), *RULES.glob("inst*_products.ll")]):
        text, pass_ = path.read_text(), path.stem.partition("_")[0]
        widths = dict(re.findall(r"(\w+)=(\S+)", re.findall(r"; each: ([^,\n]*)", text)[0]))
        module = irpy.parse(Template(text).safe_substitute(widths))
        copy = module.clone()
        for function in (it for it in module.functions if not it.is_declaration):
            total += 1
            *body, last = function.instructions
            if len(function.blocks) == 1 and not any(it.opcode in ("alloca", "load", "store") for it in body):
                if last.operands and isinstance(root := last.operands[0], irpy.Instruction):
                    rules.append(
                        Rule(function.name, pass_, root, outcome(copy.function(function.name), pass_))
                    )
    return rules, total


def bindings(pattern: irpy.Value, value: irpy.Value, bound: Binding) -> Iterator[Binding]:
    if isinstance(pattern, irpy.Constant):
        if isinstance(value, irpy.Constant) and form(value) == form(pattern):
            yield bound
    elif pattern in bound:
        if bound[pattern] == value:
            yield bound
    elif isinstance(value, irpy.Constant) or value in bound.values():
        return
    elif isinstance(pattern, irpy.Argument):
        yield bound | {pattern: value}
    elif isinstance(pattern, irpy.Instruction) and isinstance(value, irpy.Instruction):
        if pattern.opcode == value.opcode and len(pattern.operands) == len(value.operands):
            for operands in (value.operands, value.operands[::-1])[: 1 + value.is_commutative]:
                found = [bound]
                for part, operand in zip(pattern.operands, operands, strict=True):
                    found = [more for so_far in found for more in bindings(part, operand, so_far)]
                yield from (it | {pattern: value} for it in found)


def fires(rule: Rule, bound: Binding, module: irpy.Module) -> bool:
    assert rule.root.function is not None
    ctx, parameters = module.context, rule.root.function.args
    types = [bound[it].type if it in bound else ctx.i1 for it in parameters]
    function = module.add_function("", ctx.function_type(bound[rule.root].type, types))
    block = function.add_block()
    copies: Binding = {bound[it]: function.args[it.index] for it in parameters if it in bound}
    for pattern, inst in bound.items():
        if isinstance(pattern, irpy.Instruction) and isinstance(inst, irpy.Instruction):
            copy = copies[inst] = inst.clone()
            for index, operand in enumerate(inst.operands):
                if operand in copies:
                    copy.set_operand(index, copies[operand])
            copy.insert_at_end(block)
    irpy.Builder(block).ret(copies[bound[rule.root]])
    result = outcome(function, rule.pass_)
    function.erase()
    return result == rule.outcome


class Meter:
    def __init__(self, rules: list[Rule]) -> None:
        self.count = len(rules)
        self.waiting: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            self.waiting[rule.root.opcode].append(rule)

    def __call__(self, function: irpy.Function) -> None:
        assert function.module is not None
        for inst in function.instructions:
            for rule in self.waiting[inst.opcode][:]:
                if any(fires(rule, it, function.module) for it in bindings(rule.root, inst, {})):
                    self.waiting[inst.opcode].remove(rule)

    def report(self, what: str) -> None:
        missed = sorted(rule.name for rules in self.waiting.values() for rule in rules)
        fired = self.count - len(missed)
        print(f"{what}: {fired} of {self.count} fire, {fired / self.count:.0%}; not {', '.join(missed)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=1000, help="how many to draw from functions()")
    options = parser.parse_args()
    settings.register_profile("same", database=None, derandomize=True)
    settings.load_profile("same")
    rules, total = read_rules()
    print(f"{total} rules, of which {total - len(rules)} are left out")
    meter = Meter(rules)

    @settings(
        max_examples=options.programs,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategies.functions())
    def draw(f: irpy.Function) -> None:
        assert f.module is not None
        for function in f.module.functions:
            meter(function)

    draw()
    meter.report(f"{options.programs} of functions()")
    meter = Meter(rules)
    # It complains that the meter changes nothing.
    try:
        testing.check_pass(meter)
    except testing.PassFailure as failure:
        if failure.kind != "unchanged":
            raise
    meter.report("check_pass with its defaults")


if __name__ == "__main__":
    main()
