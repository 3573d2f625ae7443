"""A mistake raises at the faulty call and changes nothing. Each case is a line of a user's program."""

import math

import numpy as np
import pytest

import irpy
from oracle import assert_round_trip, raises_unchanged

PARAMETERS = {
    "x": "i32",
    "y": "i32",
    "byte": "i8",
    "wide": "i64",
    "c": "i1",
    "h": "half",
    "s": "float",
    "d": "double",
    "p": "ptr",
    "far": "ptr addrspace(1)",
    "v": "<4 x i32>",
    "v2": "<2 x i32>",
    "vc": "<2 x i1>",
    "vp": "<2 x ptr>",
    "sv": "<vscale x 4 x i32>",
    "pair": "{ i32, [2 x float] }",
}


class Scene:
    """A module with a function that is being built, and a value of every kind."""

    def __init__(self, ctx, m=None, name="f"):
        self.ctx, self.m = ctx, m or irpy.Module(context=ctx)
        self.f = self.m.add_function(
            name, ctx.function_type(ctx.i32, list(map(ctx.parse_type, PARAMETERS.values())))
        )
        for parameter, argument in zip(PARAMETERS, self.f.args, strict=True):
            argument.name = parameter
            setattr(self, parameter, argument)
        self.entry, self.here, self.exit = (self.f.add_block(name) for name in ("entry", "here", "exit"))
        self.g = self.m.add_global(f"{name}.g", ctx.i32, initializer=0)
        self.two = self.m.declare("two", ctx.function_type(ctx.i32, [ctx.i32, ctx.double]))
        self.many = self.m.declare("many", ctx.function_type(ctx.void, [ctx.ptr], vararg=True))
        self.opaque = ctx.named_struct(f"Opaque{len(self.m.functions)}.{ctx.stats()['types']}")
        b = self.b = irpy.Builder(self.entry)
        self.inst, self.nothing = b.add(self.x, 1), b.call(self.many, [self.p])
        self.switch = b.switch(self.byte, self.here, [(255, self.exit)])
        b.position_at_end(self.exit)
        b.ret(0)
        b.position_at_end(self.here)
        self.phi = b.phi(ctx.i32)
        self.phi.add_incoming(1, self.entry)
        self.variable = b.variable(ctx.i32, 0)
        b.add(self.phi, 1)


def cases(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split(" | ")]


WRONG_TYPES = """
b.select(c, x, y, fast_math=True) | b.call(two, [x, d], fast_math=True)
b.add(x, wide) | b.add(x, d) | b.add(d, d) | b.add(p, p) | b.add(v, x) | b.add(v, v2) | b.add(v, sv)
b.add(pair, pair) | b.add(x, 1.5) | b.add(x, 1.0) | b.add(x, "1") | b.add(x, None) | b.add(x, ctx.i32)
b.add(1, 2) | b.add(nothing, nothing) | b.add(exit, exit) | b.add(x, variable) | b.add(x, np.float32(1))
b.shl(x, byte) | b.and_(s, s) | b.udiv(d, 2.0) | b.binary("add", d, d) | b.add(ctx.i32.const(1), ctx.i8.const(1))
b.fadd(x, x) | b.fadd(s, d) | b.fmul(d, x) | b.fneg(x) | b.frem(v, v) | b.fadd(d, "1.0") | b.fadd(d, 1j) | b.fneg(1.0)
b.icmp("eq", x, wide) | b.icmp("eq", d, d) | b.icmp("eq", p, far) | b.icmp("eq", pair, pair) | b.icmp("eq", p, 0)
b.fcmp("oeq", x, x) | b.fcmp("oeq", s, d) | b.icmp("eq", 1, 1)
b.select(x, x, y) | b.select(c, x, wide) | b.select(vc, x, y) | b.select(vc, v, v) | b.select(True, x, y)
b.select(c, 1, 2) | b.select(c, nothing, nothing) | b.freeze(nothing) | b.freeze(1)
b.load(ctx.i32, x) | b.load(ctx.void, p) | b.load(opaque, p) | b.load(two.function_type, p) | b.load(ctx.i32, vp)
b.load(p, ctx.i32) | b.load(ctx.label, p) | b.load("i32", p)
b.store(p, x) | b.store(nothing, p) | b.store(exit, p) | b.store(1, p) | b.store(x, 0)
b.alloca(ctx.void) | b.alloca(opaque) | b.alloca(ctx.i32, count=d) | b.alloca(ctx.i32, count=v) | b.alloca(x)
b.gep(ctx.i32, x, [0]) | b.gep(ctx.i32, p, [d]) | b.gep(ctx.i32, p, [0.5]) | b.gep(opaque, p, [1]) | b.gep(ctx.i32, p, [p])
b.gep(ctx.i32, vp, [v]) | b.gep(ctx.i32, p, 0)
b.extractelement(x, 0) | b.extractelement(v, d) | b.insertelement(v, wide, 0) | b.extractelement(pair, 0)
b.shufflevector(v, v2, [0]) | b.shufflevector(x, x, [0]) | b.insertvalue(pair, d, 0) | b.insertvalue(pair, x, [1, 0])
b.cmpxchg(p, x, wide) | b.cmpxchg(x, x, x) | b.cmpxchg(p, d, d) | b.atomicrmw("add", p, d) | b.atomicrmw("fadd", p, x)
b.atomicrmw("add", x, x) | b.load(pair.type, p, ordering="acquire")
b.cond_br(x, exit, exit) | b.cond_br(vc, exit, exit) | b.cond_br(x == y, exit, exit) | b.cond_br(c, exit, x) | b.br(f)
b.switch(d, exit) | b.switch(v, exit) | b.switch(x, exit, [(ctx.i8.const(1), exit)]) | b.indirectbr(x, [exit])
phi.add_incoming(wide, exit) | phi.add_incoming(0.5, exit) | phi.add_incoming(exit, x) | switch.add_case(ctx.i32.zero, exit)
b.call(two, [x]) | b.call(two, [x, d, x]) | b.call(two, [d, x]) | b.call(two, [x, s]) | b.call(many, [])
b.call(many, [x]) | b.call(many, [p, nothing]) | b.call(p, [x]) | b.call(x, [], type=two.function_type) | b.call(two, x)
b.call(p, [x], type=two.function_type) | b.call(p, [x], type=ctx.i32)
b.intrinsic("sqrt", [x]) | b.intrinsic("sqrt", [d, d]) | b.intrinsic("smax", [x, wide]) | b.intrinsic("ctpop", [d])
b.intrinsic("sqrt", []) | b.intrinsic("vector.reduce.add", [x]) | b.intrinsic("memset", [p, x, wide, False])
b.ret() | b.ret(wide) | b.ret(d) | b.ret(0.5) | b.ret(nothing)
b.trunc(x, ctx.i64) | b.trunc(x, ctx.i32) | b.zext(x, ctx.i32) | b.sext(x, ctx.i8) | b.zext(d, ctx.i128) | b.zext(v, ctx.i64)
b.trunc(v, ctx.vector_type(ctx.i8, 2)) | b.trunc(sv, ctx.vector_type(ctx.i8, 4)) | b.fpext(d, ctx.float) | b.zext(1, ctx.i64)
b.fptrunc(s, ctx.double) | b.fpext(h, ctx.bfloat) | b.fptosi(x, ctx.i32) | b.sitofp(x, ctx.i32) | b.uitofp(d, ctx.double)
b.bitcast(x, ctx.i64) | b.bitcast(p, ctx.i64) | b.bitcast(p, far.type) | b.bitcast(pair, pair.type) | b.bitcast(sv, v.type)
b.ptrtoint(x, ctx.i64) | b.inttoptr(p, ctx.ptr) | b.addrspacecast(p, ctx.ptr) | b.ptrtoint(vp, ctx.i64) | b.ptrtoaddr(p, ctx.i8)
b.trunc(ctx.i8.const(1), ctx.i64) | b.cast("zext", x, ctx.i8)
b.variable(ctx.void) | b.variable(ctx.i32, d) | variable.set(wide) | variable.set(0.5)
enter(b.if_(x)) | enter(b.if_(x == y)) | enter(b.if_(vc)) | enter(b.while_(c)) | enter(b.while_(lambda: True))
enter(b.for_range(0, d)) | enter(b.for_range(x, wide)) | enter(b.for_range(0, x, step=0.5)) | enter(b.for_range(0, v))
m.add_function("new", ctx.i32) | m.add_global("new", ctx.void) | m.add_global("new", ctx.i32, initializer=ctx.i8.zero)
m.add_global("new", ctx.i32, initializer=x) | setattr(g, "initializer", 0.5) | irpy.Builder(f) | b.position_at_end(inst)
bool(c) | bool(ctx.i1.const(True))
"""

WRONG_VALUES = """
b.add(byte, 256) | b.add(byte, -129) | b.add(c, 2) | b.add(wide, 2**64) | b.add(x, 10**5000) | b.add(v, 2**32)
b.add(byte, np.int64(300)) | b.and_(x, -2**31 - 1) | b.select(c, byte, 999) | b.ret(2**32) | b.call(two, [2**32, d])
b.sdiv(byte, 200) | b.srem(200, byte) | b.ashr(200, byte) | b.icmp("slt", byte, 200) | b.icmp("sge", 2**31, x)
b.intrinsic("smax", [byte, 200]) | b.binary("sdiv", byte, 200)
enter(b.for_range(0, ctx.i8.const(1), step=200)) | enter(b.for_range(200, byte)) | enter(b.for_range(0, 2**63))
enter(b.for_range(0, x, step=0)) | enter(b.for_range(0, x, step=ctx.i32.zero))
b.fadd(s, 1e39) | b.fadd(h, 65520.0) | b.fadd(d, 10**400) | b.fcmp("olt", s, 0.1) | b.fcmp("olt", d, 2**53 + 1)
phi.add_incoming(2**32, exit) | variable.set(2**32) | b.insertelement(v, 2**32, 0) | b.insertvalue(pair, 2**32, 0)
b.switch(byte, exit, [(256, exit)]) | b.gep(ctx.i8, p, [2**64]) | m.add_global("new", ctx.i8, initializer=256)
b.gep(pair.type, p, [0, 2]) | b.gep(pair.type, p, [0, -1]) | b.gep(pair.type, p, [0, ctx.i32.const(7)])
b.extractvalue(pair, 2) | b.extractvalue(pair, [1, 2]) | b.extractvalue(pair, -1) | b.extractvalue(pair, [])
b.insertvalue(pair, x, 2) | b.extractvalue(pair, 2**40) | b.shufflevector(v, v, [8]) | b.shufflevector(v, v, [-2])
b.shufflevector(v, v, []) | b.shufflevector(sv, sv, [0, 1])
b.load(ctx.i32, p, align=3) | b.load(ctx.i32, p, align=0) | b.store(x, p, align=-4) | b.alloca(ctx.i32, align=2**33)
b.cmpxchg(p, x, x, align=6) | b.atomicrmw("add", p, x, align=2**70) | m.add_global("new", ctx.i32, align=12)
b.icmp("olt", x, y) | b.icmp("<", x, y) | b.icmp("", x, y) | b.fcmp("slt", d, d) | b.fcmp("lt", d, d) | b.icmp("EQ", x, y)
b.binary("plus", x, y) | b.binary("icmp", x, y) | b.cast("add", x, ctx.i64) | b.atomicrmw("mul", p, x) | b.intrinsic("sqroot", [d])
b.binary("add", x, y, flags={"exact"}) | b.binary("xor", x, y, flags={"nsw"}) | b.binary("add", x, y, flags={"nws"})
b.cast("sext", x, ctx.i64, flags={"nneg"}) | b.fadd(d, d, fast_math={"nsw"}) | b.fadd(d, d, fast_math={"quick"})
b.call(two, [x, d], tail="yes")
b.load(ctx.i32, p, ordering="release") | b.store(x, p, ordering="acquire") | b.fence("monotonic") | b.fence("relaxed")
b.atomicrmw("add", p, x, ordering="unordered") | b.cmpxchg(p, x, x, failure_ordering="release")
b.switch(x, exit, [(1, exit), (1, here)]) | b.switch(byte, exit, [(255, exit), (-1, here)]) | switch.add_case(-1, here)
m.add_function("f", two.function_type) | m.add_function("f.g", two.function_type) | m.add_global("two", ctx.i32)
m.add_function("two", two.function_type) | m.add_function("new", two.function_type, linkage="static")
m.add_function("new", two.function_type, calling_convention="quickcc")
b.call(many, [p], name="result") | b.break_() | b.continue_() | enter(b.else_())
b.add(x, sibling.x) | b.add(sibling.inst, 1) | b.ret(sibling.x) | b.store(x, sibling.p) | b.call(two, [sibling.x, d])
b.br(sibling.exit) | b.cond_br(c, exit, sibling.exit) | b.switch(x, sibling.exit) | b.switch(x, exit, [(1, sibling.exit)])
b.indirectbr(p, [sibling.exit]) | b.gep(ctx.i8, p, [sibling.x]) | b.intrinsic("sqrt", [sibling.d]) | b.printf("%d", [sibling.x])
phi.add_incoming(sibling.x, exit) | phi.add_incoming(x, sibling.exit) | switch.add_case(1, sibling.exit)
variable.set(sibling.x) | b.variable(ctx.i32, sibling.x) | enter(b.if_(sibling.c)) | enter(b.for_range(0, sibling.x))
b.add(x, cousin.x) | b.call(cousin.two, [x, d]) | b.load(ctx.i32, cousin.g) | b.br(cousin.exit) | b.gep(ctx.i8, cousin.g, [1])
b.store(ctx.array_type(ctx.ptr, 1).const([cousin.g]), p) | m.add_global("new", ctx.ptr, initializer=cousin.g)
"""

OF_ANOTHER_CONTEXT = """
b.add(x, alien.x) | b.add(alien.x, alien.y) | b.add(x, alien.ctx.i32.const(1)) | b.ret(alien.x) | b.br(alien.exit)
b.load(alien.ctx.i32, p) | b.zext(x, alien.ctx.i64) | b.alloca(alien.ctx.i32) | b.gep(alien.ctx.i8, p, [1])
b.gep(ctx.i8, p, [alien.x]) | b.call(alien.two, [x, d]) | b.call(two, [alien.x, d]) | b.call(p, [x, d], type=alien.two.function_type)
b.switch(x, exit, [(alien.ctx.i32.zero, exit)]) | b.switch(x, exit, [(1, alien.exit)]) | b.intrinsic("sqrt", [alien.d])
phi.add_incoming(alien.x, exit) | phi.add_incoming(x, alien.exit) | b.position_at_end(alien.exit) | b.position_before(alien.inst)
b.variable(alien.ctx.i32) | variable.set(alien.x) | enter(b.if_(alien.c)) | enter(b.while_(lambda: alien.c))
m.add_function("new", alien.two.function_type) | m.declare("new", alien.two.function_type) | m.add_global("new", alien.ctx.i32)
m.add_global("new", ctx.i32, initializer=alien.ctx.i32.zero) | m.data_layout.size_of(alien.ctx.i32)
ctx.array_type(alien.ctx.i8, 2) | ctx.vector_type(alien.ctx.i8, 2) | ctx.struct_type([ctx.i8, alien.ctx.i8])
ctx.function_type(ctx.void, [alien.ctx.i8]) | opaque.set_body([alien.ctx.i8]) | v2.type.const([alien.ctx.i32.zero, 1])
"""

# Either class is right for these.
OTHER_MISTAKES = """
b.gep(pair.type, p, [0, x]) | b.gep(pair.type, p, [0, ctx.i64.const(1)]) | b.gep(ctx.i32, p, [0, 0]) | b.extractvalue(x, 0)
b.extractvalue(pair, [0, 0]) | b.extractvalue(v, 0) | b.switch(x, exit, [(y, exit)]) | b.intrinsic("abs", [x, c])
b.intrinsic("bswap", [byte]) | b.load(ctx.int_type(24), p, ordering="acquire") | b.atomicrmw("add", p, c)
m.declare("two", many.function_type) | m.declare("f.g", many.function_type) | b.phi(ctx.void) | b.phi(ctx.i32)
b.br(entry) | b.add(x, y, name=5) | b.fadd(d, d, fast_math="nnan")
"""

AFTER_A_TERMINATOR = """
b.add(x, y) | b.ret(0) | b.br(exit) | b.unreachable() | b.store(x, p) | b.call(two, [x, d]) | b.phi(ctx.i32)
b.intrinsic("sqrt", [d]) | b.printf("%d", [x]) | b.alloca(ctx.i32) | b.switch(x, exit)
enter(b.if_(c)) | enter(b.for_range(0, x)) | enter(b.while_(lambda: c))
"""


@pytest.fixture
def scene(ctx):
    scene = Scene(ctx)
    scene.sibling, scene.cousin, scene.alien = (
        Scene(ctx, scene.m, "sibling"),
        Scene(ctx),
        Scene(irpy.Context()),
    )
    scene.sibling.b.ret(0)
    return scene


def run(scene, line):
    helpers = {"np": np, "irpy": irpy, "math": math, "enter": lambda form: form.__enter__()}
    return eval(line, vars(scene) | helpers)


def check(scene, line, error):
    count = scene.ctx.stats()["instructions"]
    with raises_unchanged(scene.m, error):
        run(scene, line)
    assert scene.ctx.stats()["instructions"] == count
    assert scene.b.block == scene.here
    scene.ctx._check_invariants()
    if scene.here.terminator is None:
        scene.b.ret(scene.variable.get())
    scene.m.verify()


@pytest.mark.parametrize("line", cases(WRONG_TYPES))
def test_a_wrong_type(scene, line):
    check(scene, line, irpy.IRTypeError)


@pytest.mark.parametrize("line", cases(WRONG_VALUES))
def test_a_wrong_value(scene, line):
    check(scene, line, irpy.IRValueError)


@pytest.mark.parametrize("line", cases(OF_ANOTHER_CONTEXT))
def test_a_handle_of_another_context(scene, line):
    check(scene, line, irpy.ContextMismatchError)


@pytest.mark.parametrize("line", cases(OTHER_MISTAKES))
def test_other_mistakes(scene, line):
    check(scene, line, (irpy.IRTypeError, irpy.IRValueError))


@pytest.mark.parametrize("line", cases(AFTER_A_TERMINATOR))
def test_building_after_a_terminator(scene, line):
    scene.b.br(scene.exit)
    check(scene, line, irpy.IRValueError)


@pytest.mark.parametrize("line", ["b.ret(0)", "b.br(exit)", "b.unreachable()"])
def test_a_terminator_in_the_middle_of_a_block(scene, line):
    scene.b.position_before(scene.here.instructions[-1])
    with raises_unchanged(scene.m, irpy.IRValueError):
        run(scene, line)


def test_a_value_for_a_void_function(m, ctx):
    b = irpy.Builder(m.add_function("f", ctx.function_type(ctx.void, [])).add_block())
    for value in (0, ctx.i32.zero):
        with raises_unchanged(m, irpy.IRTypeError, "void"):
            b.ret(value)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("b.add(x, wide)", ["add", "i32", "i64"]),
        ("b.fadd(x, y)", ["fadd", "float", "i32"]),
        ("b.add(byte, 300)", ["add", "i8", "300"]),
        ("b.call(two, [x])", ["call", "2", "1"]),
        ("b.call(two, [x, s])", ["call", "double", "float"]),
        ("b.ret(d)", ["ret", "i32", "double"]),
        ("b.zext(x, ctx.i8)", ["zext", "i32", "i8"]),
        ("b.icmp('lt', x, y)", ["icmp", "lt", "slt", "ult", "eq"]),
        ("b.load(ctx.i32, p, align=12)", ["load", "power of two", "12"]),
        ("b.fcmp('olt', s, 0.1)", ["fcmp", "0.1", "const"]),
        ("b.add(x, sibling.y)", ["add", "%y", "sibling"]),
        ("m.add_function('new', two.function_type, linkage='static')", ["static", "internal", "weak_odr"]),
        ("bool(c)", ["if_"]),
    ],
)
def test_a_message_says_where_what_was_expected_and_what_was_given(scene, line, words):
    with pytest.raises(irpy.Error) as caught:
        run(scene, line)
    assert [word for word in words if word not in str(caught.value)] == [], caught.value


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("b.add(byte, 255)", "add i8 %byte, -1"),
        ("b.add(-128, byte)", "add i8 -128, %byte"),
        ("b.udiv(byte, 200)", "udiv i8 %byte, -56"),
        ("b.icmp('ult', byte, 200)", "icmp ult i8 %byte, -56"),
        ("b.xor(c, True)", "xor i1 %c, true"),
        ("b.add(wide, np.uint64(2**64 - 1))", "add i64 %wide, -1"),
        ("b.add(x, type('Index', (), {'__index__': lambda self: 7})())", "add i32 %x, 7"),
        ("b.add(v, 1)", "add <4 x i32> %v, splat (i32 1)"),
        ("b.fadd(d, 2)", "fadd double %d, 2.000000e+00"),
        ("b.fadd(s, 0.1)", "fadd float %s, 0x3FB99999A0000000"),
        ("b.fadd(d, np.float32(0.5))", "fadd double %d, 5.000000e-01"),
        ("b.fadd(h, 65519.0)", "fadd half %h, 0xH7BFF"),
        ("b.fcmp('olt', s, math.inf)", "fcmp olt float %s, 0x7FF0000000000000"),
        ("b.fcmp('uno', s, math.nan)", "fcmp uno float %s, 0x7FF8000000000000"),
        ("b.select(c, 0, x)", "select i1 %c, i32 0, i32 %x"),
        ("b.gep(pair.type, p, (i for i in (1, 1, 0)))", "ptr %p, i64 1, i32 1, i64 0"),
        ("b.call(two, (1, 2))", "call i32 @two(i32 1, double 2.000000e+00)"),
        ("b.intrinsic('pow', [d, 2])", "@llvm.pow.f64(double %d, double 2.000000e+00)"),
        ("b.intrinsic('smax', [0, v])", "@llvm.smax.v4i32(<4 x i32> zeroinitializer, <4 x i32> %v)"),
        ("b.intrinsic('abs', [x, False])", "@llvm.abs.i32(i32 %x, i1 false)"),
        (
            "b.intrinsic('memset', [p, 0, wide, False])",
            "@llvm.memset.p0.i64(ptr %p, i8 0, i64 %wide, i1 false)",
        ),
    ],
)
def test_what_is_just_inside_the_rules(scene, line, text):
    assert text in str(run(scene, line))
    scene.b.ret(0)
    scene.m.verify()
    if "llvm." not in text:
        assert_round_trip(scene.m)


def test_an_operand_whose_conversion_raises_or_builds(scene):
    class Meddler:
        def __index__(self):
            return len(str(scene.m)) and scene.ctx.i32.const(5).signed

    def failing():
        yield scene.x
        raise ZeroDivisionError

    assert scene.b.add(scene.x, Meddler()).rhs.signed == 5
    with raises_unchanged(scene.m, ZeroDivisionError):
        scene.b.call(scene.two, failing())
