"""Inlining one call, and the debug info of inlined, cloned and outlined code."""

import functools
import shutil
import subprocess

import pytest

import irpy
from oracle import llvm_module, raises_unchanged

C = """
static int square(int x) {
    int result = x * x;
    return result;
}
static int sum(int n) {
    int total = 0;
    for (int i = 0; i < n; i++)
        total += square(i);
    return total;
}
int f(int n) { return sum(n) + sum(2); }
"""
CXX = """
static int trail;
struct Guard { int mark; ~Guard() { trail = trail * 10 + mark; } };
static void raise(int n) { if (n == 1) throw 1; if (n == 2) throw 2.0; }
static int inner(int n) {
    Guard guard{3};
    try { raise(n); } catch (int) { return 4; }
    return 5;
}
static int plain(int n) { raise(n - 2); return inner(n); }
extern "C" int f(int n) {
    int result = 6;
    trail = 0;
    try { Guard guard{7}; result = plain(n); result += inner(0); } catch (double) { result = -result; } catch (int) { result = 8; }
    return trail * 100 + result;
}
"""


@functools.cache
def translate(source, *options):
    if not shutil.which("clang-22"):
        pytest.skip("needs clang-22")
    command = ["clang-22", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", *options, "-", "-o", "-"]
    return subprocess.run(command, input=source, text=True, stdout=subprocess.PIPE, check=True).stdout


def assert_debug_info_is_sound(module):
    module.verify(debug_info=True)
    done = subprocess.run(
        ["llvm-as-22", "-disable-output"], input=str(module), text=True, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def inline_all(f):
    while calls := [
        it for g in f.module.functions if not g.is_declaration for it in g.calls if it.function == f
    ]:
        calls[0].inline()


def frames(location):
    """The lines of a location and of the calls around it."""
    return [location.fields["line"], *frames(location.fields.get("inlinedAt"))] if location else []


def by_optimiser(f):
    for g in f.module.functions:
        g.attributes -= {"noinline"}
    irpy.optimize(f.module, passes=["inline"])


@pytest.mark.parametrize("inline", [inline_all, by_optimiser])
def test_inlined_code_keeps_its_lines_and_variables(inline):
    m = irpy.parse(translate(C, "-g", "-xc"))
    f = m.function("f")
    inline(f)
    assert_debug_info_is_sound(m)
    first, second = (inst.location for inst in f.instructions if inst.opcode == "mul")
    assert frames(first) == frames(second) == [3, 9, 12] and first != second
    records = [fields for inst in f.instructions for _, fields in inst.debug_records]
    results = [fields for fields in records if fields[1].fields["name"] == "result"]
    assert len(results) == 2 and all(fields[0].value.function == f for fields in results)
    assert irpy.compile(m)["f"](4) == 15


def test_cloned_and_outlined_code_keeps_its_lines():
    m = irpy.parse(translate(C, "-g", "-xc"))
    total = m.function("sum")
    irpy.LoopInfo(total).loops[0].clone(True)
    outlined = total.outline(irpy.LoopInfo(total).loops[0].blocks)
    assert_debug_info_is_sound(m)
    assert {frames(call.location)[0] for call in m.function("square").calls} == {9}
    assert {call.function for call in m.function("square").calls} == {total, outlined}
    assert_debug_info_is_sound(m.extract([outlined]))
    assert irpy.compile(m)["f"](4) == 15


def test_the_builder_keeps_lines_too(m, ctx):
    g, f = (m.add_function(name, ctx.function_type(ctx.i8, [ctx.i8])) for name in "gf")
    for function, line in (g, 3), (f, 20):
        b = irpy.Builder(function.add_block())
        b.location = irpy.source_location(function, "demo.dsl", line)
        result = b.add(function.args[0], 1) if function == g else b.inline(g, f.args)
        b.ret(result)
    m.verify(debug_info=True)
    assert frames(result.location) == [3, 20]


def test_a_long_chain_of_inlinings_has_short_locations(m, ctx):
    callee = None
    for number in range(1, 150):
        f = m.add_function(f"f{number}", ctx.function_type(ctx.i8, [ctx.i8]))
        b = irpy.Builder(f.add_block())
        b.location = irpy.source_location(f, "demo.dsl", number)
        b.ret(result := b.inline(callee, f.args) if callee else b.add(f.args[0], 1))
        callee = f
        assert len(frames(result.location)) <= 65 and frames(result.location)[-1] == number
    m.verify(debug_info=True)


@pytest.mark.parametrize("promoted", [False, True])
def test_exceptions_take_the_same_way(promoted):
    m = irpy.parse(translate(CXX, "-xc++"))
    if promoted:
        irpy.optimize(m, passes=["sroa"])
    inline_all(m.function("f"))
    llvm_module(m)
    f = irpy.compile(m, backend="llvm", libraries=["libstdc++.so.6"])["f"]
    assert [f(n) for n in range(5)] == [33710, 33709, 3694, 708, 694]


def test_a_function_is_inlined_into_itself():
    m = irpy.parse("""
        define i32 @factorial(i32 %n) {
        entry:
          %done = icmp eq i32 %n, 0
          br i1 %done, label %end, label %more
        more:
          %less = sub i32 %n, 1
          %rest = call i32 @factorial(i32 %less)
          %product = mul i32 %rest, %n
          br label %end
        end:
          %r = phi i32 [ 1, %entry ], [ %product, %more ]
          ret i32 %r
        }""")
    f = m.function("factorial")
    (call,) = f.calls
    result = call.inline()
    assert call.is_erased and [user.name for user in result.users] == ["product"]
    llvm_module(m)
    assert irpy.compile(m)["factorial"](5) == 120


def test_stack_space_is_given_back_where_the_copy_ends():
    m = irpy.parse("""
        define void @g(i32 %n) { %p = alloca i8, i32 %n  store i8 0, ptr %p  ret void }
        define void @f(i32 %n) { call void @g(i32 %n)  ret void }""")
    assert m.function("g").calls[0].inline() is None
    steps = [
        inst.callee.name if inst.opcode == "call" else inst.opcode for inst in m.function("f").instructions
    ]
    assert steps == ["llvm.stacksave.p0", "alloca", "store", "llvm.stackrestore.p0", "ret"]


@pytest.mark.parametrize(
    ("callee", "call", "message"),
    [
        ("declare void @g()", "call void @g()", "only declared"),
        ("define weak void @g() { ret void }", "call void @g()", "another definition may replace"),
        ("define void @g(...) { ret void }", "call void (...) @g()", "variadic"),
        ("define void @g() { ret void }", "musttail call void @g()", "must stay a call"),
        ("define void @g() { ret void }", "call fastcc void @g()", "another calling convention"),
        ("define void @g() { ret void }", "call void null()", "names a function"),
        (
            "define void @g() { call ptr @llvm.returnaddress(i32 0)  ret void }",
            "call void @g()",
            "returnaddress",
        ),
    ],
)
def test_what_must_stay_a_call_is_refused(callee, call, message):
    m = irpy.parse(f"{callee}\ndefine void @f() {{ {call}  ret void }}")
    with raises_unchanged(m, irpy.IRValueError, message):
        m.function("f").instructions[0].inline()
