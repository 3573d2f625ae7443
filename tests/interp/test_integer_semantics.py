"""Each integer operation and flag against `integer_model`: on all `i4` operands, and on edges elsewhere."""

import itertools

import integer_model as model
import pytest
from interpreting import function

import irpy

WIDTHS = [1, 4, 8, 32, 33, 64, 65, 128, 200]
widths = pytest.mark.parametrize("n", WIDTHS)


def outcome(f, arguments, n):
    try:
        result = f(*arguments)
    except irpy.UndefinedBehavior:
        return model.UNDEFINED
    return model.POISON if result is irpy.POISON else result % 2**n


def wrapped(value, n):
    return value if isinstance(value, str) else value % 2**n


def check(instruction, n, arity, expected, to=None):
    """`instruction` is on `%a`, `%b` and `%c` of type `T`, and yields `R`. Vectors take the general path."""
    to = to or n
    names = "abc"[:arity]
    signature = f"i{to} ({', '.join(f'i{n} %{name}' for name in names)})"
    scalar = instruction.replace("T", f"i{n}").replace("R", f"i{to}")
    vector = instruction.replace("T", f"<2 x i{n}>").replace("R", f"<2 x i{to}>").replace("%", "%v")
    splats = "".join(f"%v{x} = insertelement <2 x i{n}> splat (i{n} 1), i{n} %{x}, i8 1;" for x in names)
    functions = [function(signature, f"%r = {scalar}; ret i{to} %r")]
    if n > 1:
        lane = f"%r = extractelement <2 x i{to}> %vr, i8 1"
        functions.append(function(signature, f"{splats} %vr = {vector}; {lane}; ret i{to} %r"))
    for arguments in itertools.product(model.operands(n), repeat=arity):
        wanted = wrapped(expected(*arguments), to)
        assert [outcome(f, arguments, to) for f in functions] == [wanted] * len(functions), (
            scalar,
            arguments,
        )
    for f in functions:
        assert outcome(f, [irpy.POISON, *[1] * (arity - 1)], to) in (model.POISON, model.UNDEFINED)


@widths
def test_binary_operators(n):
    for op, choices in model.BINARY_FLAGS.items():
        for flags in choices:
            check(f"{op} {' '.join(flags)} T %a, %b", n, 2, lambda a, b: model.binary(op, flags, a, b, n))


@widths
def test_comparisons(n):
    for predicate, flags in itertools.product(model.PREDICATES, model.subsets("samesign")):
        text = f"icmp {' '.join(flags)} {predicate} T %a, %b"
        check(text, n, 2, lambda a, b: model.compare(predicate, flags, a, b, n), to=1)


@widths
def test_casts(n):
    for to in {2, 3, 5, *WIDTHS} - {n}:
        for op in ["trunc"] if to < n else ["zext", "sext"]:
            for flags in model.CAST_FLAGS[op]:
                check(
                    f"{op} {' '.join(flags)} T %a to R", n, 1, lambda a: model.cast(op, flags, a, n, to), to
                )


@pytest.mark.parametrize("n", WIDTHS[1:])
def test_intrinsics(n):
    for name, compute in model.BINARY_INTRINSICS.items():
        text = f"call T @llvm.{name}(T %a, T %b)"
        check(text, n, 2, lambda a, b: compute(a, b, model.signed(a, n), model.signed(b, n), n))
    for name, compute in model.UNARY_INTRINSICS.items():
        for edge in [None] if name in ("ctpop", "bitreverse") else [0, 1]:
            text = f"call T @llvm.{name}(T %a{'' if edge is None else f', i1 {edge}'})"
            check(text, n, 1, lambda a: compute(f"{a:0{n}b}", edge))


@pytest.mark.parametrize("n", [4, 33, 200])
def test_funnel_shifts(n):
    check("call T @llvm.fshl(T %a, T %b, T %c)", n, 3, lambda a, b, c: (a << n | b) << c % n >> n)
    check("call T @llvm.fshr(T %a, T %b, T %c)", n, 3, lambda a, b, c: (a << n | b) >> c % n)


@widths
def test_overflow_intrinsics(n):
    for sign, op in itertools.product("us", ["add", "sub", "mul"]):
        pair = f"{{i{n}, i1}}"
        call = f"%r = call {pair} @llvm.{sign}{op}.with.overflow(i{n} %a, i{n} %b); ret {pair} %r"
        f = function(f"{pair} (i{n} %a, i{n} %b)", call)
        for a, b in itertools.product(model.operands(n), repeat=2):
            value, overflow = f(a, b)
            assert value % 2**n == model.binary(op, (), a, b, n) % 2**n
            assert overflow == (model.binary(op, (f"n{sign}w",), a, b, n) == model.POISON)


@pytest.mark.parametrize("n", [8, 64, 128])
def test_atomic_updates(n):
    for name, compute in model.UPDATES.items():
        f = function(
            f"i{n} (i{n} %a, i{n} %b)",
            f"%p = alloca i{n}, align 16; store i{n} %a, ptr %p; atomicrmw {name} ptr %p, i{n} %b seq_cst;"
            f"%r = load i{n}, ptr %p; ret i{n} %r",
        )
        for a, b in itertools.product(model.operands(n), repeat=2):
            assert f(a, b) % 2**n == compute(a, b, model.signed(a, n), model.signed(b, n), n) % 2**n, name


def test_gep_flags_on_all_small_offsets():
    size = 8
    for flags in ["", "nusw", "nuw", "inbounds", "inbounds nuw"]:
        f = function(
            "i64 (i4 %a, i4 %b)",
            f"%p = alloca [{size} x i8]; %q = getelementptr i8, ptr %p, i4 %a;"
            f"%r = getelementptr {flags} i16, ptr %q, i4 %b;"
            "%x = ptrtoint ptr %r to i64; %y = ptrtoint ptr %p to i64; %d = sub i64 %x, %y; ret i64 %d",
        )
        for a, b in itertools.product(range(-8, 8), repeat=2):
            outside = b != 0 and not (0 <= a <= size and 0 <= a + 2 * b <= size)
            broken = ("nuw" in flags and b < 0) or ("inbounds" in flags and outside)
            assert f(a, b) == (irpy.POISON if broken else a + 2 * b), (flags, a, b)
