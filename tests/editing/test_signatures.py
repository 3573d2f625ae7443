"""Changing a function's parameters and its result, with its calls."""

import pytest

import irpy
from oracle import llvm_module, raises_unchanged

TEXT = """
declare i32 @personality(...)
define internal noundef i8 @g(i8 signext returned %a, i16 %unused, i8 noundef %b) allocsize(0) {
  %r = sub i8 %a, %b
  ret i8 %r
}
define i8 @f(i8 %x) {
  %r = call i8 @g(i8 signext %x, i16 7, i8 noundef 3) [ "tag"(i8 %x) ], !range !{i8 0, i8 9}
  ret i8 %r
}
define i8 @catching(i1 %c) personality ptr @personality {
entry:
  br i1 %c, label %try, label %join
try:
  %r = invoke i8 @g(i8 1, i16 2, i8 3) to label %join unwind label %pad
join:
  %p = phi i8 [ %r, %try ], [ 0, %entry ]
  ret i8 %p
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}"""


@pytest.fixture
def g(ctx):
    g = irpy.parse(TEXT, context=ctx).function("g")
    before, args = str(g.module), g.args
    with ctx.transaction() as transaction:
        yield g
        llvm_module(g.module)
        ctx._check_invariants()
        transaction.revert()
    assert str(g.module) == before and g.args == args and [arg.index for arg in args] == [0, 1, 2]


def test_parameters_move_with_their_attributes_and_arguments(g, ctx):
    a, unused, b = g.args
    call = g.calls[0]
    g.remove_parameters([unused])
    g.reorder_parameters([b, a])
    added = g.add_parameter(ctx.double, 2.5, index=1, name="scale")
    assert g.args == (b, added, a) and unused.is_erased and a.index == 2
    assert "@g(i8 noundef %b, double %scale, i8 returned signext %a) {" in str(g)
    assert '@g(i8 noundef 3, double 2.500000e+00, i8 signext %x) [ "tag"(i8 %x) ]' in str(call)


@pytest.mark.parametrize(("signed", "cast"), [(False, "zext"), (True, "sext")])
def test_retyping_casts_on_both_sides(g, ctx, signed, cast):
    wide = g.retype_parameter(g.args[0], ctx.i32, signed=signed)
    g.retype_result(ctx.i64, signed=signed)
    assert wide.name == "a" and str(g.function_type) == "i64 (i32, i16, i8)"
    assert [inst.opcode for inst in g.instructions] == ["trunc", "sub", cast, "ret"]
    assert [inst.opcode for inst in g.module.function("f").instructions] == [cast, "call", "trunc", "ret"]
    assert "returned" not in str(g) and "!range" not in str(g.module)


def test_a_result_goes_and_comes(g, ctx):
    with raises_unchanged(g.module, irpy.InUseError, "still used by:\n  ret i8 %r"):
        g.retype_result(ctx.void)
    for call in g.calls:
        call.replace_all_uses_with(0)
    g.retype_result(ctx.void)
    llvm_module(g.module)
    g.retype_result(ctx.ptr)
    assert str(g.entry.terminator).strip() == "ret ptr poison"
    assert [call.type for call in g.calls] == [ctx.ptr] * 2


def test_wrong_requests_change_nothing(g, ctx):
    a, _, b = g.args
    x = g.module.function("f").args[0]
    for error, message, edit in [
        (irpy.InUseError, "%a is still used", lambda: g.remove_parameters([a])),
        (irpy.IRValueError, "belongs to @f", lambda: g.remove_parameters([x])),
        (irpy.IRValueError, "each of the 3", lambda: g.reorder_parameters([a, b, a])),
        (irpy.IRValueError, "index up to 3", lambda: g.add_parameter(ctx.i8, 0, index=4)),
        (irpy.IRTypeError, "expected a constant", lambda: g.add_parameter(ctx.i8, x)),
        (irpy.IRTypeError, "no cast turns i8 into ptr", lambda: g.retype_parameter(a, ctx.ptr)),
        (irpy.IRTypeError, "cannot be of type label", lambda: g.retype_result(ctx.label)),
    ]:
        with raises_unchanged(g.module, error, message):
            edit()


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("@table = global [1 x ptr] [ptr @g]", "no plain call of it: @table"),
        ("@other = alias void (i8), ptr @g", "no plain call of it: @other"),
        ("define void @f() { call void @g(i16 0)  ret void }", "no plain call"),
        ("define void @f(i8 %x) { musttail call void @g(i8 %x)  ret void }", "both sides"),
    ],
)
def test_a_signature_that_others_depend_on_stays(rest, message):
    m = irpy.parse(f"define void @g(i8 %x) {{ ret void }}\n{rest}")
    g = m.function("g")
    assert g.is_address_taken == ("musttail" not in rest)
    with raises_unchanged(m, (irpy.InUseError, irpy.IRValueError), message):
        g.remove_parameters(g.args)


def test_variadic_arguments_and_recursion_come_along():
    m = irpy.parse("define void @g(i8 %x, i16 %y, ...) { call void (i8, i16, ...) @g(i8 %x, i16 1, i32 noundef 2)  ret void }")  # fmt: skip
    g = m.function("g")
    g.remove_parameters(g.args[:1])
    assert "call void (i16, ...) @g(i16 1, i32 noundef 2)" in str(llvm_module(m))


def test_the_builder_inlines_the_new_order(m, ctx):
    g = m.add_function("g", ctx.function_type(ctx.i8, [ctx.i8, ctx.i8]))
    b = irpy.Builder(g.add_block())
    b.ret(b.sub(*g.args))
    b = irpy.Builder(m.add_function("f", ctx.function_type(ctx.i8, [])).add_block())
    first = b.inline(g, [5, 3])
    g.reorder_parameters(g.args[::-1])
    assert b.inline(g, [5, 3]).operands == first.operands[::-1]
