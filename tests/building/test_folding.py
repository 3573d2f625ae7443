"""What the builder folds equals what LLVM folds, or refines it."""

import math
import random
from itertools import product
from typing import get_args

import llvmlite.binding as llvm
import pytest
from random_modules import FLOAT_OPCODES, INTEGER_FLAGS

import irpy
from oracle import llvm_module

WIDTHS = (1, 3, 8, 32, 64, 65, 128, 200)
FLOATS = ("half", "bfloat", "float", "double", "x86_fp80", "fp128")


def edges(ty):
    if ty.is_vector:
        lanes = [*edges(ty.element_type), ty.element_type.poison]
        rng = random.Random(0)
        return [ty.const(rng.choices(lanes, k=ty.length)) for _ in range(6)] + [ty.zero, ty.const(lanes[1])]
    if ty.is_integer:
        sign = 1 << ty.width - 1
        numbers = (
            0,
            1,
            2,
            7,
            -1,
            -3,
            sign,
            sign - 1,
            ty.width - 1,
            ty.width,
            0x9E3779B97F4A7C15F39CC0605CEDC835,
        )
        return [ty.const(number) for number in sorted({number % (2 * sign) for number in numbers})]
    numbers = (0.0, -0.0, 1.0, -1.5, 0.1, 3.0, 255.5, -128.5, 65504.0, math.inf, -math.inf, math.nan)
    return [*map(ty.const, numbers), ty.from_bits(1)]


def with_unknowns(ty):
    return [*edges(ty), ty.poison, ty.undef]


def folded_by_llvm(m):
    llvm.initialize_native_target()
    module = llvm_module(m)
    machine = llvm.Target.from_default_triple().create_target_machine()
    passes = llvm.create_new_module_pass_manager()
    passes.add_instruction_combine_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return irpy.parse(str(module), context=m.context)


def refines(ours, theirs):
    if ours == theirs or isinstance(theirs, irpy.PoisonValue):
        return True
    if not isinstance(theirs, irpy.Constant):
        return False
    # LLVM keeps a cast between half and bfloat as an expression.
    if isinstance(theirs, irpy.ConstantExpr) and theirs.opcode == "bitcast":
        return ours.bits == theirs.operands[0].bits
    if ours.type.is_vector or ours.type.is_aggregate:
        return all(map(refines, ours.elements, theirs.elements))
    if isinstance(theirs, irpy.UndefValue):
        return not isinstance(ours, irpy.PoisonValue)
    # Which NaN an operation gives is not fixed.
    return all(isinstance(c, irpy.ConstantFP) and math.isnan(c.value) for c in (ours, theirs))


def check(ctx, calls, must_fold=lambda inst: True):
    """Each call is a builder method's name, its operands and its options."""
    scratch, reference = irpy.Module(context=ctx), irpy.Module(context=ctx)
    block = scratch.add_function("f", ctx.function_type(ctx.void, [])).add_block()
    folding, literal = irpy.Builder(block), irpy.Builder(block, fold=False)
    folded = []
    for name, operands, options in calls:
        ours, inst = (getattr(b, name)(*operands, **options) for b in (folding, literal))
        assert ours.type == inst.type
        if isinstance(ours, irpy.Constant):
            f = reference.add_function(f"f{len(folded)}", ctx.function_type(inst.type, []))
            inst.insert_at_end(f.add_block())
            irpy.Builder(f.entry).ret(inst)
            folded.append((ours, inst))
        else:
            has_unknown = any(word in str(inst) for word in ("undef", "poison"))
            assert has_unknown or not must_fold(inst), f"not folded: {inst}"
    assert folded
    answers = [f.entry.terminator.value for f in folded_by_llvm(reference).functions if not f.is_declaration]
    wrong = [
        f"{inst}: irpy {ours}, LLVM {theirs}"
        for (ours, inst), theirs in zip(folded, answers, strict=True)
        if not refines(ours, theirs)
    ]
    assert wrong == []


def is_defined(inst):
    if inst.opcode not in ("udiv", "sdiv", "urem", "srem"):
        return True
    lanes = zip(*(c.elements if c.type.is_vector else [c] for c in inst.operands), strict=True)
    lowest = -(1 << inst.type.scalar_size_in_bits - 1)
    signed = inst.opcode[0] == "s"
    return not any(y.is_zero or (signed and y.is_all_ones and x.signed == lowest) for x, y in lanes)


def integer_types(ctx):
    return [*map(ctx.int_type, WIDTHS), ctx.vector_type(ctx.i8, 3)]


def float_types(ctx):
    return [*(getattr(ctx, name) for name in FLOATS), ctx.vector_type(ctx.float, 2)]


def pairs(types):
    return [pair for ty in types for pair in product(with_unknowns(ty), repeat=2)]


@pytest.mark.parametrize("opcode", INTEGER_FLAGS)
def test_integer_arithmetic(ctx, opcode):
    flag_sets = [(), *((flag,) for flag in INTEGER_FLAGS[opcode])]
    cases = product(pairs(integer_types(ctx)), flag_sets)
    check(ctx, [("binary", (opcode, *pair), {"flags": flags}) for pair, flags in cases], is_defined)


@pytest.mark.parametrize("opcode", FLOAT_OPCODES)
def test_float_arithmetic(ctx, opcode):
    check(ctx, [(opcode, pair, {}) for pair in pairs(float_types(ctx))])


def test_negation(ctx):
    check(ctx, [("fneg", (x,), {}) for ty in float_types(ctx) for x in with_unknowns(ty)])


def test_comparisons(ctx):
    integers = pairs([ctx.i1, ctx.i8, ctx.int_type(65), ctx.vector_type(ctx.i8, 3)])
    calls = [("icmp", (p, *pair), {}) for p in get_args(irpy.IntPredicate) for pair in integers]
    calls += [("fcmp", (p, *pair), {}) for p in get_args(irpy.FloatPredicate) for pair in pairs([ctx.half])]
    check(ctx, calls)


def test_casts(ctx):
    calls = []
    for source, target in product(integer_types(ctx)[:-1] + float_types(ctx)[:-1], repeat=2):
        growth = target.primitive_size_in_bits - source.primitive_size_in_bits
        if source.is_integer != target.is_integer:
            opcodes = ["sitofp", "uitofp"] if source.is_integer else ["fptosi", "fptoui"]
        elif source.is_integer:
            opcodes = ["zext", "sext"] * (growth > 0) + ["trunc"] * (growth < 0)
        else:
            opcodes = ["fpext"] * (growth > 0) + ["fptrunc"] * (growth < 0)
        opcodes += ["bitcast"] * (growth == 0)
        calls += [(opcode, (x, target), {}) for opcode in opcodes for x in with_unknowns(source)]
    check(ctx, calls)


def test_bitcasts_that_regroup_lanes(ctx):
    types = [ctx.parse_type(text) for text in ("i64", "<2 x i32>", "<8 x i8>", "<2 x float>", "<64 x i1>")]
    values = [x for ty in types for x in edges(ty) if "poison" not in str(x)]
    check(ctx, [("bitcast", (x, ty), {}) for x in values for ty in types])


def test_selects_lanes_and_fields(ctx):
    vector, record = ctx.vector_type(ctx.i8, 3), ctx.parse_type("{ i8, [2 x float] }")
    vectors, records = with_unknowns(vector), [record.const([1, [2.0, 3.0]]), record.zero, record.poison]
    conditions = with_unknowns(ctx.i1) + with_unknowns(ctx.vector_type(ctx.i1, 3))
    calls = [
        ("select", (c, x, y), {}) for c in conditions for x, y in zip(vectors, vectors[1:], strict=False)
    ]
    for x, index in product(vectors, (0, 2, 3, ctx.i32.poison)):
        calls += [("extractelement", (x, index), {}), ("insertelement", (x, 9, index), {})]
    for x, mask in product(vectors, ([0], [5, -1, 1, 1], [-1, -1], [3, 4, 5])):
        calls.append(("shufflevector", (x, vectors[0], mask), {}))
    for x, (path, member) in product(records, (([0], 5), ([1, 1], 0.5))):
        calls += [("extractvalue", (x, path), {}), ("insertvalue", (x, member, path), {})]
    check(ctx, calls)


@pytest.mark.parametrize("opcode", ["udiv", "sdiv", "urem", "srem"])
@pytest.mark.parametrize("text", ["i8", "i128", "<2 x i32>"])
def test_undefined_behaviour_is_never_folded(m, ctx, opcode, text):
    ty = ctx.parse_type(text)
    b = irpy.Builder(m.add_function("f", ctx.function_type(ctx.void, [])).add_block())
    cases = [(ty.const(1), divisor) for divisor in (ty.zero, ty.poison, ty.undef)] + [(ty.poison, ty.zero)]
    if ty.is_vector:
        cases.append((ty.const(1), ty.const([1, 0])))
    if opcode[0] == "s":
        cases.append((ty.const(1 << ty.scalar_size_in_bits - 1), ty.const(-1)))
    assert all(isinstance(b.binary(opcode, *case), irpy.BinaryOp) for case in cases)


def test_folding_adds_no_instruction_and_can_be_turned_off(m, ctx):
    block = m.add_function("f", ctx.function_type(ctx.void, [])).add_block()
    assert irpy.Builder(block).add(ctx.i32.const(2), 3, name="sum") == ctx.i32.const(5)
    assert block.instructions == ()
    assert (
        str(irpy.Builder(block, fold=False).add(ctx.i32.const(2), 3, name="sum")).strip()
        == "%sum = add i32 2, 3"
    )
