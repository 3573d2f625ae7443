"""The record of arbitrary choices: present where results can vary, and absent where they can't."""

import pytest
from interpreting import function

TWO_SLOTS = "%p = alloca i32; %q = alloca i32"
NAN = "%n = fdiv float 0.0, 0.0"

VARYING = [
    ("%r = freeze i32 poison", "freeze"),
    ("%r = freeze i32 undef", "freeze"),
    ("%r = and i32 undef, 5", "undef"),
    ("%p = alloca i32; store i8 1, ptr %p; %r = load i32, ptr %p", "undef"),
    ("%c = freeze i1 poison; br i1 %c, label %a, label %b; a:; ret i32 1; b:; %r = add i32 1, 1", "freeze"),
    ("%x = freeze i32 poison; %p = alloca i32; store i32 %x, ptr %p; %r = load i32, ptr %p", "freeze"),
    (f"{NAN}; %r = bitcast float %n to i32", "nan"),
    (f"{NAN}; %p = alloca float; store float %n, ptr %p; %r = load i32, ptr %p", "nan"),
    (f"{NAN}; %s = call float @llvm.copysign(float 1.0, float %n); %r = fptosi float %s to i32", "nan"),
    (
        f"{NAN}; %p = alloca i64; %q = getelementptr i8, ptr %p, i64 4; store float %n, ptr %p; store float %n, ptr %q; %at = getelementptr i8, ptr %p, i64 3; %across = load float, ptr %at, align 1; %sum = fadd float %across, 0.0; %r = bitcast float %sum to i32",
        "nan",
    ),
    (
        f"{NAN}; %p = alloca i64; %q = getelementptr i8, ptr %p, i64 4; store float %n, ptr %p; store float %n, ptr %q; %both = load double, ptr %p; %c = fcmp olt double %both, 0.0; %r = zext i1 %c to i32",
        "nan",
    ),
    ("%z = fadd nsz float 0.0, 0.0; %r = bitcast float %z to i32", "fast_math"),
    ("%z = fdiv nsz float 1.0, 0.0; %r = bitcast float %z to i32", "fast_math"),
    (
        "%x = call double @llvm.fmuladd(double 0.1, double 10.0, double -1.0); %c = fcmp oeq double %x, 0.0; %r = zext i1 %c to i32",
        "fast_math",
    ),
    ("%p = alloca i32; %r = ptrtoint ptr %p to i32", "address"),
    (f"{TWO_SLOTS}; %c = icmp ult ptr %p, %q; %r = zext i1 %c to i32", "address"),
]


@pytest.mark.parametrize(("body", "kind"), VARYING)
def test_a_choice_that_matters_is_recorded_and_can_be_varied(body, kind):
    f = function("i32 ()", f"{body}; ret i32 %r")
    runs = [f.run(choices=seed) for seed in range(16)]
    assert {run.arbitrary for run in runs} == {frozenset({kind})}
    assert len({run.result for run in runs}) > 1
    if kind != "address":
        assert [f.run(choices=seed).result for seed in range(16)] == [run.result for run in runs]
        assert f() == runs[0].result


FIXED = [
    ("%r = freeze i32 3", 3),
    ("%x = freeze i32 poison; %r = select i1 false, i32 %x, i32 4", 4),
    ("%v = insertelement <2 x i32> undef, i32 5, i8 1; %r = extractelement <2 x i32> %v, i8 1", 5),
    (
        "%p = alloca i64; store i32 6, ptr %p; %w = load i64, ptr %p; store i64 %w, ptr %p; %r = load i32, ptr %p",
        6,
    ),
    (
        f"{NAN}; %p = alloca float; store float %n, ptr %p; %m = load float, ptr %p; %c = fcmp uno float %m, 0.0; %r = zext i1 %c to i32",
        1,
    ),
    ("%x = fneg float 0x7FF8000020000000; %r = bitcast float %x to i32", 0xFFC00001 - 2**32),
    ("%x = call double @llvm.fmuladd(double 2.0, double 3.0, double 1.0); %r = fptosi double %x to i32", 7),
    (f"{TWO_SLOTS}; %c = icmp eq ptr %p, %q; %r = zext i1 %c to i32", 0),
    (
        "%p = alloca i64; %q = getelementptr i8, ptr %p, i8 8; %a = ptrtoint ptr %p to i64; %b = ptrtoint ptr %q to i64; %d = sub i64 %b, %a; %r = trunc i64 %d to i32",
        8,
    ),
    (
        "%p = alloca i32; %h = alloca ptr; store i32 9, ptr %p; store ptr %p, ptr %h; %w = load i64, ptr %h; store i64 %w, ptr %h; %q = load ptr, ptr %h; %r = load i32, ptr %q",
        9,
    ),
]


@pytest.mark.parametrize(("body", "result"), FIXED)
def test_a_choice_that_does_not_matter_is_not_recorded(body, result):
    f = function("i32 ()", f"{body}; ret i32 %r")
    assert {(run.result, run.arbitrary) for run in (f.run(choices=seed) for seed in range(8))} == {
        (result, frozenset())
    }


def test_reassociation_is_recorded():
    assert function("float (float %x)", "%r = fadd reassoc float %x, 1.0; ret float %r").run(
        1.0
    ).arbitrary == {"fast_math"}


def test_a_frozen_value_is_the_same_at_each_use():
    f = function("i200 ()", "%x = freeze i200 poison; %r = sub i200 %x, %x; ret i200 %r")
    assert {f.run(choices=seed).result for seed in range(8)} == {0}


def test_what_is_left_in_a_buffer_counts():
    f = function("void (ptr %p)", "%x = freeze i8 poison; store i8 %x, ptr %p; ret void")
    buffer = bytearray(1)
    assert (f.run(buffer, choices=1).arbitrary, buffer) == ({"freeze"}, b"\xff")
