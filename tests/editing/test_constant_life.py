"""Reading, destroying, collecting and rebuilding constants of every kind."""

import pytest

import irpy
from oracle import assert_round_trip, raises_unchanged

KINDS = {
    irpy.ConstantInt: "i32 77",
    irpy.ConstantFP: "double 1.500000e+00",
    irpy.ConstantAggregateZero: "[2 x i32] zeroinitializer",
    irpy.ConstantArray: "[2 x ptr] [ptr @g, ptr null]",
    irpy.ConstantStruct: "{ i8, ptr } { i8 1, ptr @g }",
    irpy.ConstantVector: "<2 x ptr> <ptr @g, ptr null>",
    irpy.ConstantDataSequential: '[2 x i8] c"hi"',
    irpy.ConstantPointerNull: "ptr null",
    irpy.ConstantTokenNone: "token none",
    irpy.ConstantTargetNone: 'target("spirv.Event") zeroinitializer',
    irpy.ConstantPtrAuth: "ptr ptrauth (ptr @g, i32 1)",
    irpy.DSOLocalEquivalent: "ptr dso_local_equivalent @f",
    irpy.NoCFIValue: "ptr no_cfi @f",
    irpy.BlockAddress: "ptr blockaddress(@f, %exit)",
    irpy.ConstantExpr: "ptr getelementptr inbounds (i8, ptr @g, i64 1)",
    irpy.UndefValue: "i16 undef",
    irpy.PoisonValue: "i16 poison",
}


def used(text):
    """A module, a call in it, and the constant that the call passes."""
    m = irpy.parse(f"""
        @g = global i32 0
        @h = global i32 0
        declare void @use(...)
        define void @f() {{
          call void (...) @use({text})
          br label %exit
        exit:
          ret void
        }}
    """)
    call = m.function("f").instructions[0]
    return m, call, call.args[0]


def test_the_table_has_every_kind():
    classes = [getattr(irpy, name) for name in irpy.__all__]
    kinds = {each for each in classes if isinstance(each, type) and issubclass(each, irpy.Constant)}
    assert set(KINDS) == {each for each in kinds if not issubclass(each, irpy.GlobalValue)} - {irpy.Constant}


@pytest.mark.parametrize("kind", KINDS)
def test_destroy(kind):
    m, call, constant = used(KINDS[kind])
    ctx = m.context
    assert type(constant) is kind and str(constant) == KINDS[kind]
    with raises_unchanged(m, irpy.InUseError, match="@use"):
        constant.destroy()
    call.erase()
    count = ctx.stats()["constants"]
    with ctx.transaction() as tx:
        constant.destroy()
        assert constant.is_erased and ctx.stats()["constants"] == count - 1
        tx.revert()
    assert str(constant) == KINDS[kind]
    constant.destroy()
    with pytest.raises(irpy.StaleHandleError):
        constant.destroy()
    ctx._check_invariants()


def test_what_is_built_on_a_constant_goes_with_it_or_keeps_it(ctx, m):
    seven = ctx.i32.const(7)
    inner = ctx.struct_type([ctx.i32, ctx.i8]).const([seven, 1])
    outer = ctx.array_type(inner.type, 2).const([inner, inner])
    table = m.add_global("table", outer.type, initializer=outer)
    with pytest.raises(irpy.InUseError, match="@table"):
        seven.destroy()
    assert not inner.is_erased
    with pytest.raises(irpy.IRValueError, match="erase"):
        table.destroy()
    table.erase()
    seven.destroy()
    assert seven.is_erased and inner.is_erased and outer.is_erased
    assert ctx.i32.const(7) != seven and ctx.i32.const(7).signed == 7


def test_a_constant_in_metadata_is_in_use():
    m = irpy.parse("!named = !{!0}\n!0 = !{i32 1234}")
    text = str(m)
    with pytest.raises(irpy.InUseError, match="metadata"):
        m.context.i32.const(1234).destroy()
    m.context.collect_constants()
    assert str(m) == text


def test_collect_frees_exactly_the_unused():
    m, _, kept = used("{ i8, ptr } { i8 1, ptr @g }")
    ctx = m.context
    ctx.collect_constants()
    stats, text = ctx.stats(), str(m)
    loose = kept.type.const([2, m.global_variable("h")])
    assert ctx.collect_constants() == 2
    assert loose.is_erased and not kept.is_erased and (ctx.stats(), str(m)) == (stats, text)


def test_replacing_a_global_rebuilds_and_merges_constants():
    m, call, old = used("[2 x ptr] [ptr @g, ptr @h]")
    g, h = m.globals
    twin = old.type.const([h, h])
    g.replace_all_uses_with(h)
    assert old.is_erased and call.args == (twin,) and g.uses == ()
    g.erase()
    assert_round_trip(m)


def test_replacing_some_uses_reaches_into_constants():
    m, call, _ = used("[2 x ptr] [ptr @g, ptr @g], ptr @g")
    g, h = m.globals
    g.replace_uses_if(h, lambda use: isinstance(use.user, irpy.Constant) and use.index == 1)
    assert (call.args[0].elements, call.args[1]) == ((g, h), g)


@pytest.mark.parametrize(
    ("text", "zero", "one", "all_ones"),
    [
        ("i1 true", False, True, True),
        ("i200 -1", False, False, True),
        ("i8 0", True, False, False),
        ("double 0.0", True, False, False),
        ("double -0.0", False, False, False),
        ("double 1.0", False, True, False),
        ("half 0xHFFFF", False, False, True),
        ("ptr null", True, False, False),
        ("{ i8 } zeroinitializer", True, False, False),
        ("<2 x i8> <i8 1, i8 1>", False, True, False),
        ("<2 x i8> <i8 -1, i8 1>", False, False, False),
        ("<vscale x 2 x i8> splat (i8 -1)", False, False, True),
        ("[2 x i8] [i8 1, i8 1]", False, False, False),
        ("i8 undef", False, False, False),
        ("ptr @g", False, False, False),
    ],
)
def test_zero_one_and_all_ones(text, zero, one, all_ones):
    constant = used(text)[2]
    assert (constant.is_zero, constant.is_one, constant.is_all_ones) == (zero, one, all_ones)


def test_elements_and_splats(ctx):
    pair, lanes = ctx.struct_type([ctx.i8, ctx.ptr]), ctx.vector_type(ctx.i16, 3)
    for name in ("zero", "undef", "poison"):
        assert getattr(pair, name).elements == (getattr(ctx.i8, name), getattr(ctx.ptr, name))
    assert [lane.signed for lane in lanes.const([1, -2, 3]).elements] == [1, -2, 3]
    assert (lanes.const(5).splat_value, lanes.zero.splat_value) == (ctx.i16.const(5), ctx.i16.zero)
    assert lanes.const([1, 2, 3]).splat_value is None and ctx.i8.const(1).elements is None
    huge = ctx.array_type(ctx.i8, 2**40).zero
    assert huge.element(2**39) == ctx.i8.zero
    with pytest.raises(irpy.IRValueError, match="element"):
        _ = huge.elements
    with pytest.raises(irpy.IRValueError):
        pair.zero.element(2)


def test_numbers_and_data(ctx):
    assert (ctx.i8.const(255).signed, ctx.i8.const(-1).unsigned) == (-1, 255)
    assert ctx.int_type(300).const(-(2**299)).signed == -(2**299)
    assert (ctx.half.const(1.5).value, ctx.half.const(1.5).bits) == (1.5, 0x3E00)
    assert ctx.float.from_bits(0x7FA00001).bits == 0x7FA00001
    with pytest.raises(irpy.IRValueError):
        ctx.half.from_bits(1 << 16)
    text = ctx.array_type(ctx.i8, 3).const(b"hi\0")
    assert (text.data, text.string) == (b"hi\0", "hi")
    words = ctx.array_type(ctx.i16, 2).const([1, 0x0203])
    assert (words.data, words.string) == (b"\1\0\3\2", None)


def test_block_address():
    m, _, address = used(KINDS[irpy.BlockAddress])
    f = m.function("f")
    assert (address.function, address.block, f.blocks[1].address) == (f, f.blocks[1], address)


@pytest.mark.parametrize(
    ("text", "instruction"),
    [
        (KINDS[irpy.ConstantExpr], "getelementptr inbounds i8, ptr @g, i64 1"),
        ("i64 ptrtoint (ptr @g to i64)", "ptrtoint ptr @g to i64"),
        ("i64 add nuw (i64 ptrtoint (ptr @g to i64), i64 1)", "add nuw i64 ptrtoint (ptr @g to i64), 1"),
    ],
)
def test_expression_as_instruction(text, instruction):
    m, call, expression = used(text)
    inst = expression.as_instruction()
    assert (inst.block, inst.opcode, inst.flags) == (None, expression.opcode, expression.flags)
    inst.insert_before(call)
    call.set_arg(0, inst)
    assert str(inst).endswith(instruction)
    assert_round_trip(m)
