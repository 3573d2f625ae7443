"""What stops a run, what is only poison, and what the message says."""

import pytest
from interpreting import function, load

import irpy

DECLARATIONS = """
@constant = constant i32 7
@variable = global [2 x i32] zeroinitializer
declare ptr @malloc(i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)
declare i64 @strlen(ptr)
declare i32 @printf(ptr, ...)
@format = constant [3 x i8] c"%d\\00"
define ptr @dangling() {
  %slot = alloca i32
  ret ptr %slot
}
define i32 @same(i32 %x) {
  ret i32 %x
}
define i32 @strict(i32 noundef %x) {
  ret i32 0
}
define range(i32 0, 4) i32 @small(i32 %x) {
  ret i32 %x
}
define void @never() noreturn {
  ret void
}
"""

UNDEFINED = [
    ("%r = udiv i32 1, %zero", "division by zero"),
    ("%r = srem i32 -2147483648, -1", "overflows"),
    ("%r = udiv i32 1, undef", "divisor is undef"),
    ("%r = sdiv <2 x i8> splat (i8 1), <i8 1, i8 poison>", "division by poison"),
    ("br i1 poison, label %a, label %a; a:", "branch is poison"),
    (
        "%p = alloca i8; %x = load i8, ptr %p; %c = icmp eq i8 %x, 0; br i1 %c, label %a, label %a; a:",
        "is undef",
    ),
    ("switch i200 poison, label %a []; a:", "switch is poison"),
    ("indirectbr ptr @same, [label %a]; a:", "none of the blocks"),
    ("unreachable; a:", "unreachable"),
    ("call void @llvm.assume(i1 false)", "assumption is false"),
    ('call void @llvm.assume(i1 true) ["nonnull"(ptr null)]', "nonnull"),
    ("%r = load i32, ptr null", "null pointer"),
    ("%r = load i32, ptr poison", "pointer that is poison"),
    ("%r = load i32, ptr inttoptr (i64 4096 to ptr)", "in no allocation"),
    (
        "%r = load i32, ptr getelementptr (i32, ptr @variable, i64 2)",
        "out of bounds, at offset 8 of @variable",
    ),
    ("%r = load i32, ptr getelementptr (i32, ptr @variable, i64 -1)", "out of bounds, at offset -4"),
    (
        "%q = getelementptr inbounds i32, ptr @variable, i64 3; store i8 0, ptr %q",
        "out of bounds at offset 12",
    ),
    ("%r = load i16, ptr getelementptr (i8, ptr @variable, i64 1)", "misaligned"),
    ("store i32 0, ptr @constant", "to a constant"),
    ("%r = load i8, ptr @same", "of a function"),
    ("%p = call ptr @dangling(); %r = load i32, ptr %p", "after free"),
    ("%p = call ptr @dangling(); %q = alloca i32; store i32 0, ptr %p", "after free"),
    ("%p = call ptr @malloc(i64 4); call void @free(ptr %p); store i8 0, ptr %p", "freed heap block"),
    ("%p = call ptr @malloc(i64 4); %q = call ptr @realloc(ptr %p, i64 4); store i8 0, ptr %p", "after free"),
    ("%p = call ptr @malloc(i64 4); call void @free(ptr %p); call void @free(ptr %p)", "free of"),
    ("call void @free(ptr @variable)", "free of offset 0 of @variable"),
    (
        "%p = alloca i8; call void @llvm.lifetime.start(ptr %p); call void @llvm.lifetime.end(ptr %p); store i8 0, ptr %p",
        "lifetime",
    ),
    (
        "%p = alloca i8; %q = alloca i8; %a = ptrtoint ptr %p to i64; %b = ptrtoint ptr %q to i64;"
        "%d = sub i64 %b, %a; %r = getelementptr i8, ptr %p, i64 %d; store i8 0, ptr %r",
        "out of bounds",
    ),
    (
        "call void @llvm.memcpy(ptr @variable, ptr getelementptr (i8, ptr @variable, i64 1), i64 4, i1 0)",
        "overlap",
    ),
    ("call void @llvm.memset(ptr @variable, i8 0, i64 -1, i1 0)", "out of bounds"),
    ("%p = alloca i8; store i8 1, ptr %p; call i64 @strlen(ptr %p)", "out of bounds"),
    ("call i32 (ptr, ...) @printf(ptr @format)", "not passed"),
    ("call i32 (ptr, ...) @printf(ptr @format, i32 poison)", "is poison"),
    ("call void null()", "no function"),
    ("call void @variable()", "no function"),
    ("call i32 @same(i64 1)", "does not fit"),
    ("call i64 @strlen(i64 1)", "does not fit"),
    ("call fastcc i32 @same(i32 1)", "calling convention"),
    ("call void @never()", "noreturn"),
    ("call i32 @strict(i32 poison)", "noundef"),
    ("call i32 @same(i32 noundef undef)", "noundef"),
    ("call noundef i32 @small(i32 4)", "noundef"),
    ("%p = alloca i32; %r = load i32, ptr %p, !noundef !{}", "noundef"),
    ("call i64 @strlen(ptr dereferenceable(9) @variable)", "dereferenceable"),
]


@pytest.mark.parametrize(("body", "message"), UNDEFINED)
def test_undefined(body, message):
    f = function("void (i32 %zero)", f"{body}; ret void", DECLARATIONS)
    for _ in range(2):
        with pytest.raises(irpy.UndefinedBehavior, match=message):
            f(0)


POISONOUS = [
    "%r = call i32 @small(i32 4)",
    "%r = call i32 @same(i32 range(i32 -1, 2) 2)",
    "%r = load i32, ptr @constant, !range !{i32 0, i32 2, i32 8, i32 9}",
    "%p = load ptr, ptr @variable, align 1, !nonnull !{}; %r = ptrtoint ptr %p to i32",
    "%x = call nofpclass(nzero) float @llvm.fabs(float nofpclass(pinf) 0x7FF0000000000000); %r = bitcast float %x to i32",
    "%r = select i1 poison, i32 1, i32 1",
    "%x = select nnan i1 true, float 0x7FF8000000000000, float 0.0; %r = bitcast float %x to i32",
    "%r = extractelement <2 x i32> zeroinitializer, i64 2",
    "%v = insertelement <2 x i32> zeroinitializer, i32 1, i8 2; %r = extractelement <2 x i32> %v, i8 0",
    "%r = bitcast <2 x i16> <i16 1, i16 poison> to i32",
    "store i8 poison, ptr getelementptr (i8, ptr @variable, i64 3); %r = load i32, ptr @variable",
    "%p = alloca i32; store i32 poison, ptr %p; call void @llvm.memcpy(ptr @variable, ptr %p, i64 4, i1 0); %r = load i32, ptr @variable",
    "%p = alloca i32; %r = load i32, ptr %p; call void @llvm.lifetime.start(ptr %p)",
    "%p = getelementptr inbounds i8, ptr null, i64 1; %r = ptrtoint ptr %p to i32",
]


@pytest.mark.parametrize("body", POISONOUS)
def test_poison(body):
    assert function("i32 ()", f"{body}; ret i32 %r", DECLARATIONS)() is irpy.POISON


def test_poison_stays_in_its_lane_through_memory():
    f = function(
        "{<2 x i8>, i8} (<2 x i8> %v)",
        "%p = alloca <2 x i8>; %w = add nuw <2 x i8> %v, splat (i8 1); store <2 x i8> %w, ptr %p;"
        "%x = load <2 x i8>, ptr %p; %r = insertvalue {<2 x i8>, i8} poison, <2 x i8> %x, 0; ret {<2 x i8>, i8} %r",
    )
    assert f((1, 255)) == ((2, irpy.POISON), irpy.POISON)
    assert f((irpy.POISON, 3)) == ((irpy.POISON, 4), irpy.POISON)
    assert f(irpy.POISON) == ((irpy.POISON, irpy.POISON), irpy.POISON)


def test_the_message_has_the_instruction_its_operands_and_the_stack():
    program = load("""
        define i32 @divide(i32 %a, i32 %b) {
          %q = sdiv i32 %a, %b
          ret i32 %q
        }
        define i32 @outer(i32 %n) {
          %r = call i32 @divide(i32 -100, i32 %n)
          ret i32 %r
        }""")
    with pytest.raises(irpy.UndefinedBehavior) as caught:
        program["outer"](0)
    assert str(caught.value).splitlines() == [
        "division by zero",
        "  in @divide: %q = sdiv i32 %a, %b",
        "    where %a = -100, %b = 0",
        "  called from @outer: %r = call i32 @divide(i32 -100, i32 %n)",
    ]
    assert program["outer"](7) == -14


def test_fuel_counts_instructions():
    body = (
        "entry:; br label %loop; loop:; %i = phi i32 [0, %entry], [%j, %loop]; %j = add i32 %i, 1;"
        "%c = icmp ult i32 %j, 10; br i1 %c, label %loop, label %done; done:; ret i32 %j"
    )
    needed = 1 + 4 * 10 + 1
    f = function("i32 ()", body, fuel=needed)
    assert (f(), f(), f.run().instruction_count) == (10, 10, needed)
    for fuel in range(needed):
        with pytest.raises(irpy.OutOfFuel):
            function("i32 ()", body, fuel=fuel)()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("call void @f()", "stack overflow"),
        ("%p = alloca i64, i64 -1", "stack overflow"),
        ("%p = alloca i8, i128 18446744073709551616", "stack overflow"),
        ("%p = call ptr @malloc(i64 1099511627776)", "heap limit"),
        ("call void @llvm.trap()", "llvm.trap"),
    ],
)
def test_limits_trap_without_blaming_the_program(body, message):
    with pytest.raises(irpy.Trap, match=message) as caught:
        function("void ()", f"{body}; ret void", DECLARATIONS)()
    assert type(caught.value) is irpy.Trap
    assert len(str(caught.value)) < 5000


@pytest.mark.parametrize(
    ("body", "extra", "error"),
    [
        ("call void @fork()", "declare void @fork()", irpy.LinkError),
        ("load i8, ptr @environ", "@environ = external global ptr", irpy.LinkError),
        ('call void asm "nop", ""()', "", irpy.UnsupportedError),
        ("call void @llvm.x86.sse2.pause()", "declare void @llvm.x86.sse2.pause()", irpy.UnsupportedError),
        ("fneg ppc_fp128 undef", "", irpy.UnsupportedError),
        ("freeze <vscale x 2 x i8> undef", "", irpy.UnsupportedError),
        ("freeze [1000000000000 x {i8, i16}] undef", "", irpy.UnsupportedError),
        (
            "load i8, ptr @g",
            "@g = internal global [1000000000000 x i8] zeroinitializer",
            irpy.UnsupportedError,
        ),
    ],
)
def test_what_cannot_run_is_refused_by_compile(body, extra, error):
    with pytest.raises(error):
        function("void ()", f"{body}; ret void", extra)
