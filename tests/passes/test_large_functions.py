"""Functions past the budgets in docs/limits.md mean the same as in the interpreter."""

import runpy
from array import array
from pathlib import Path

import pytest

import irpy

SHAPES_FILE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/workloads/shapes.py"))
SHAPES, each, listed, function = (SHAPES_FILE[name] for name in ("SHAPES", "each", "listed", "function"))

# Sizes that exhaust a budget. Other shapes only get more blocks than Cranelift takes as they are.
SIZES = {
    "live_across_branches": 400,
    "shared_failure": 700,
    "lookup_switch": 2100,
    "dispatch_loop": 2100,
    "many_loops": 1100,
    "deep_loops": 400,
    "locals_set_in_a_nest": 500,
    "branches": 3100,
    "deep_calls": 600,
}


def make(name):
    made = SHAPES[name](SIZES.get(name, 210))
    return irpy.parse(made) if isinstance(made, str) else made


def outcomes(module, **options):
    f = irpy.compile(module, **options)["f"]
    memories = {x: bytearray(array("q", range(2200))) for x in (0, 1, 2, 5, 38, 701)}
    return [(f(x, memory), memory) for x, memory in memories.items()]


def check_machine_code(module):
    expected = outcomes(module, backend="interpreter")
    for level in (0, 2):
        assert outcomes(module, opt_level=level) == expected


def count(module, opcode):
    return sum(inst.opcode == opcode for f in module.functions for inst in f.instructions)


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_gives_what_the_interpreter_does(name):
    check_machine_code(make(name))


# For each type: how to make `%NAME` of the `i64` `%FROM`, and the reverse.
CONVERSIONS = {
    "i1": ("trunc i64 %FROM to i1", "zext i1 %FROM to i64"),
    "i16": ("trunc i64 %FROM to i16", "sext i16 %FROM to i64"),
    "i128": ("sext i64 %FROM to i128", "trunc i128 %FROM to i64"),
    "float": ("sitofp i64 %FROM to float", "fptosi float %FROM to i64"),
    "double": ("sitofp i64 %FROM to double", "fptosi double %FROM to i64"),
    "<2 x i64>": (
        "insertelement <2 x i64> zeroinitializer, i64 %FROM, i32 1",
        "extractelement <2 x i64> %FROM, i32 1",
    ),
}


@pytest.mark.parametrize("ty", CONVERSIONS)
def test_values_of_each_type_outlive_many_blocks(ty):
    n, (there, back) = 400, CONVERSIONS[ty]
    define = "%a{i} = add i64 %x, {i}; %b{i} = " + there.replace("FROM", "a{i}")
    define += f"; store {ty} %b{{i}}, ptr %p, align 8; %v{{i}} = load volatile {ty}, ptr %p, align 8"
    branch = "%c{i} = icmp eq i64 %x, {i}; br i1 %c{i}, label %t{i}, label %j{i}"
    branch += "; t{i}:; store i64 {i}, ptr %p; br label %j{i}; j{i}:"
    parts = [each(range(n), it) for it in (define, branch, "%r{i} = " + back.replace("FROM", "v{i}"))]
    check_machine_code(irpy.parse(function(*parts, SHAPES_FILE["total"](n, "r"))))


@pytest.mark.parametrize("ty", CONVERSIONS)
def test_wide_phis_of_each_type_swap_their_values(ty):
    """Each case goes back to the loop or out of it, so a slot is also set on an edge that is not taken."""
    cases, (there, back) = range(2100), CONVERSIONS[ty]
    text = function(
        "%y = add i64 %x, 1; %x0 = " + there.replace("FROM", "x") + "; %y0 = " + there.replace("FROM", "y"),
        "br label %loop; loop:; %k = phi i64 [0, %entry], " + listed(cases, "[{j}, %c{i}]"),
        f"%a = phi {ty} [%x0, %entry], " + listed(cases, "[%b, %c{i}]"),
        f"%b = phi {ty} [%y0, %entry], " + listed(cases, "[%a, %c{i}]"),
        "%more = icmp slt i64 %k, %x",
        "switch i64 %k, label %done [" + listed(cases, "i64 {i}, label %c{i}", " ") + "]",
        each(cases, "c{i}:; store i64 {i}, ptr %p; br i1 %more, label %loop, label %done"),
        "done:; %r = " + back.replace("FROM", "a") + "; ret i64 %r",
    )
    check_machine_code(irpy.parse(text))


def test_slots_that_need_too_many_phis_stay_in_memory():
    module = make("locals_set_in_a_nest")
    slots = count(module, "alloca")
    irpy.optimize(module, passes=["sroa"], verify_each=True)
    assert 0 < count(module, "alloca") < slots


def test_short_lived_slots_are_promoted_however_wide_their_frontier():
    module = irpy.parse(SHAPES["locals_with_one_exit"](2000))
    irpy.optimize(module, passes=["sroa"], verify_each=True)
    assert count(module, "alloca") == count(module, "phi") == 0


def test_inlining_a_long_chain_of_calls_stays_within_its_budget():
    module = irpy.parse(SHAPES["deep_calls"](2000))
    before = module.context.stats()["instructions"]
    irpy.optimize(module, passes=["inline"])
    assert before < module.context.stats()["instructions"] <= 11 * before + 50_000


@pytest.mark.parametrize(("argument", "calls_left"), [("%x", 10), ("7", 0)])
def test_a_large_caller_takes_no_more_large_bodies_unless_an_argument_is_known(argument, calls_left):
    body = "".join(f"%v{it + 1} = mul i32 %v{it}, %v0\n" for it in range(99))
    text = "".join(f"define internal i32 @g{it}(i32 %v0) {{ {body} ret i32 %v99 }}\n" for it in range(20))
    calls = "".join(f"call i32 @g{it}(i32 {argument})\n" for it in range(20))
    module = irpy.parse(f"{text} define void @f(i32 %x) {{ {calls} ret void }}")
    irpy.optimize(module, passes=["inline"])
    assert count(module, "call") == calls_left
