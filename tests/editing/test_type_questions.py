"""Every question on every kind of type. type_answers.txt holds LLVM 22's answers, from tools/corpus/ask_llvm.cpp."""

from pathlib import Path

import pytest

import irpy

ROWS = [line.split("|") for line in Path(__file__).with_name("type_answers.txt").read_text().splitlines()]
QUESTIONS = {name for name in vars(irpy.Type) if name.startswith("is_")} - {"is_erased"}
SEMANTICS = {
    "half": "IEEEhalf",
    "bfloat": "BFloat",
    "float": "IEEEsingle",
    "double": "IEEEdouble",
    "x86_fp80": "x87DoubleExtended",
    "fp128": "IEEEquad",
    "ppc_fp128": "PPCDoubleDouble",
}


@pytest.fixture(scope="module")
def types():
    ctx = irpy.Context()
    named = {"%Opaque": ctx.named_struct("Opaque"), "%Pair": ctx.named_struct("Pair"), "void": ctx.void}
    named["%Pair"].set_body([ctx.i32, ctx.ptr])
    return [named.get(text.strip()) or ctx.parse_type(text) for text, *_ in ROWS]


@pytest.mark.parametrize("index", range(len(ROWS)), ids=[row[0].strip() for row in ROWS])
def test_answers_are_llvms(types, index):
    ty, (text, truths, numbers, casts) = types[index], ROWS[index]
    text = text.strip()
    expected = {f"is_{word}" for word in truths.split()}
    if text in SEMANTICS and text != "ppc_fp128":
        expected.add("is_ieee")
    assert {question for question in QUESTIONS if getattr(ty, question)} == expected
    sizes = [ty.primitive_size_in_bits, ty.scalar_size_in_bits, ty.fp_mantissa_width, ty.address_space]
    assert sizes == [None if word == "-1" else int(word) for word in numbers.split()]
    assert [other for other in types if ty.can_losslessly_bitcast_to(other)] == [
        types[int(row)] for row in casts.split()
    ]
    assert ty.float_semantics == SEMANTICS.get(text)
    assert str(ty.scalar_type) == text[:-1].split(" x ")[-1] if ty.is_vector else ty.scalar_type == ty


def test_every_question_holds_of_some_type(types):
    assert len(QUESTIONS) == 35
    assert all(any(getattr(ty, question) for ty in types) for question in QUESTIONS)


def test_parts_of_types(ctx):
    assert ctx.int_type(7).width == 7
    for ty in (ctx.array_type(ctx.i8, 3), ctx.vector_type(ctx.i8, 3, scalable=True)):
        assert (ty.element_type, ty.length) == (ctx.i8, 3)
    literal = ctx.struct_type([ctx.i8, ctx.ptr], packed=True)
    assert (literal.name, literal.elements) == (None, (ctx.i8, ctx.ptr))
    assert literal.is_packed and literal.is_literal and not literal.is_opaque
    function = ctx.function_type(ctx.void, [ctx.ptr], vararg=True)
    assert (function.return_type, function.params, function.is_vararg) == (ctx.void, (ctx.ptr,), True)
    target = ctx.target_ext_type("spirv.Image", types=[ctx.float], ints=[1])
    assert (target.name, target.types, target.ints) == ("spirv.Image", (ctx.float,), (1,))


def test_answers_follow_a_body_that_is_set_and_reverted(ctx):
    later = ctx.named_struct("Later")
    outer = ctx.array_type(later, 2)
    assert later.is_opaque and outer.is_empty and not outer.is_sized
    with ctx.transaction() as tx:
        later.set_body([ctx.i32])
        assert outer.is_sized and not outer.is_empty
        with pytest.raises(irpy.IRValueError, match="opaque"):
            later.set_body([ctx.i8])
        tx.revert()
    assert outer.is_empty and not outer.is_sized


def test_a_type_that_doubles_at_each_level_is_answered_at_once(ctx):
    ty = ctx.struct_type([])
    for level in range(100):
        inner, ty = ty, ctx.named_struct(f"level{level}")
        ty.set_body([inner, inner])
    assert ty.is_empty and ty.is_sized and not ty.is_scalable


def test_data_layout(ctx, m):
    m.data_layout = "E-p:32:32-i64:32"
    layout, mixed = m.data_layout, ctx.struct_type([ctx.i8, ctx.i64, ctx.ptr])
    assert str(layout) == "E-p:32:32-i64:32" and layout.is_big_endian and layout == m.data_layout
    assert (layout.size_of(mixed), layout.align_of(mixed), layout.offset_of(mixed, 2)) == (16, 4, 12)
    assert (layout.store_size_of(ctx.int_type(24)), layout.size_of(ctx.int_type(24))) == (3, 4)
    assert layout.size_of(ctx.vector_type(ctx.i8, 2, scalable=True)) == 2
    for unsized in (ctx.void, ctx.named_struct("Opaque")):
        with pytest.raises(irpy.IRTypeError):
            layout.size_of(unsized)
    with pytest.raises(irpy.IRValueError):
        layout.offset_of(mixed, 3)
    with pytest.raises(irpy.IRValueError):
        m.data_layout = "nonsense"
