"""The search reports what is wrong, and nothing that a choice in the source explains."""

import pickle

import pytest

import irpy
from irpy import testing

MEMCMP = "call i32 @memcmp(ptr %p, ptr %q, i64 "
PRELUDE = (
    "declare i32 @memcmp(ptr, ptr, i64)  define void @set(ptr %p) { store i8 1, ptr %p  ret void }"
    "define i8 @both(ptr noalias %p, ptr %q) { store i8 1, ptr %p  %r = load i8, ptr %q  ret i8 %r }"
    "@outside = external global i32  @one = constant i8 1  @two = constant i8 2  declare void @show(ptr)"
    "declare double @llvm.pow.f64(double, double)  declare i1 @llvm.is.constant.i8(i8)  declare void @llvm.assume(i1)"
    "@g = global i32 0  declare void @event(i32)  declare i32 @pure(i32) memory(none) willreturn nounwind\n"
)


def search(signature, source, target):
    result, parameters = signature.split(" ", 1)
    source, target = (
        irpy.parse(f"{PRELUDE}define {result} @f({parameters}) {{ {body} }}").function("f")
        for body in (source, target)
    )
    return source, target, testing.find_counterexample(source, target)


WRONG = {
    "a rare constant": ("i1 i64 %x", "%r = icmp ugt i64 %x, 987654321  ret i1 %r", "%r = icmp uge i64 %x, 987654321  ret i1 %r", "returns true"),
    "new poison": ("i32 i32 %x", "%r = add i32 %x, 1  ret i32 %r", "%r = add nsw i32 %x, 1  ret i32 %r", "returns poison"),
    "new undefined behaviour": ("i8 i8 %x", "ret i8 0", "%r = udiv i8 1, %x  ret i8 0", "undefined behaviour"),
    "a dropped freeze": ("i32 i32 %x", "%r = freeze i32 %x  ret i32 %r", "ret i32 %x", "returns poison"),
    "a value that no choice gives": ("i4 i4 %x", "%y = freeze i4 poison  %r = shl i4 %y, 1  ret i4 %r", "ret i4 1", "returns 1"),
    "the sign of zero": ("float float %x", "%r = fadd float %x, 0.0  ret float %r", "ret float %x", "returns -0.0"),
    "a variable": ("void i32 %x", "store i32 %x, ptr @g  ret void", "ret void", "of @g"),
    "a call": ("void i32 %x", "call void @event(i32 %x)  ret void", "call void @event(i32 0)  ret void", "calls @event(0)"),
    "a promise that is kept": ("i8 ptr writeonly captures(none) %p", "call void @set(ptr %p)  ret i8 0", "call void @set(ptr %p)  ret i8 1", "returns 1"),
    "the sign of memcmp's result": ("i1 ptr %p, ptr %q", f"%r = {MEMCMP}1)  %s = icmp slt i32 %r, 0  ret i1 %s", f"%r = {MEMCMP}1)  %s = icmp sle i32 %r, 0  ret i1 %s", "returns true"),
    "an outside variable": ("void i32 %x", "store i32 1, ptr @outside  ret void", "ret void", "of @outside"),
    "a new call": ("void i32 %x", "ret void", "call void @event(i32 0)  ret void", "calls @event(0)"),
    "another constant's address": ("ptr i1 %x", "ret ptr @one", "ret ptr @two", "returns pointer"),
    "a freeze before a shift": ("i32 i32 %x", "%y = freeze i32 %x  %r = shl i32 %y, 1  ret i32 %r", "%r = shl i32 %x, 1  ret i32 %r", "returns poison"),
    "what a callee is shown": ("void i8 %x", "%p = alloca i8  store i8 1, ptr %p  call void @show(ptr %p)  ret void", "%p = alloca i8  store i8 2, ptr %p  call void @show(ptr %p)  ret void", "pointer to 2"),
    "a variable during a call": ("void i8 %x", "store i32 1, ptr @g  call void @event(i32 0)  store i32 0, ptr @g  ret void", "call void @event(i32 0)  store i32 0, ptr @g  ret void", "of @g"),
    "an i12 read back": ("i12 i12 %x", "store i12 %x, ptr @g  %r = load i12, ptr @g  ret i12 %r", "store i12 %x, ptr @g  ret i12 0", "returns 0"),
    "aliasing": ("i8 ptr %p, ptr %q", "store i8 1, ptr %p  store i8 2, ptr %q  %r = load i8, ptr %p  ret i8 %r", "store i8 1, ptr %p  store i8 2, ptr %q  ret i8 1", "returns 1"),
}  # fmt: skip
RIGHT = {
    "less poison": ("i32 i32 %x", "%r = add nsw i32 %x, 1  ret i32 %r", "%r = add i32 %x, 1  ret i32 %r"),
    "less undefined behaviour": ("i8 i8 %x", "%r = udiv i8 %x, %x  ret i8 %r", "ret i8 1"),
    "one of a freeze's values": ("i4 i4 %x", "%y = freeze i4 poison  %r = shl i4 %y, 1  ret i4 %r", "ret i4 6"),
    "undef used twice": ("i4 i4 %x", "%y = add i4 undef, 0  %r = sub i4 %y, %y  ret i4 %r", "ret i4 3"),
    "a NaN's bits": ("float float %x", "%r = fmul float %x, 1.0  ret float %r", "ret float %x"),
    "an address": ("i64 i1 %x", "%p = alloca i8  %r = ptrtoint ptr %p to i64  ret i64 %r", "ret i64 4096"),
    "a pure call": ("void i32 %x", "call i32 @pure(i32 %x)  ret void", "ret void"),
    "a broken promise": ("i64 ptr captures(none) %p", "%r = ptrtoint ptr %p to i64  ret i64 %r", "unreachable"),
    "a promise broken in a callee": ("i8 ptr readnone %p", "call void @set(ptr %p)  ret i8 0", "ret i8 1"),
    "a call's broken promise": ("i8 ptr %p", "call void @set(ptr %p) memory(read)  ret i8 0", "ret i8 1"),
    "a tail call on the caller's stack": ("i8 i1 %x", "%p = alloca i8  tail call void @set(ptr %p)  ret i8 0", "ret i8 1"),
    "one pointer twice for noalias": ("i8 ptr %p", "%r = call i8 @both(ptr %p, ptr %p)  ret i8 %r", "ret i8 7"),
    "the size of memcmp's result": ("i32 ptr %p, ptr %q", f"%r = {MEMCMP}1)  ret i32 %r", f"%r = {MEMCMP}1)  %s = mul i32 %r, 2  ret i32 %s"),
    "poison that is not read": ("i32 ptr %p, ptr %q", "ret i32 0", f"%r = {MEMCMP}0)  ret i32 %r"),
    "padding": ("i8 i1 %x", "%p = alloca i64  store {i8, i16} zeroinitializer, ptr %p  %q = getelementptr i8, ptr %p, i64 1  %r = load i8, ptr %q  ret i8 %r", "ret i8 poison"),
    "a bundle": ("void i32 %x", 'call void @event(i32 0) [ "twice"() ]  ret void', "call void @event(i32 0)  call void @event(i32 0)  ret void"),
    "pow's last bit": ("double double %x", "%r = call double @llvm.pow.f64(double %x, double -1.0)  ret double %r", "%r = fdiv double 1.0, %x  ret double %r"),
    "what the optimiser knows": ("i1 i8 %x", "%y = and i8 %x, 0  %r = call i1 @llvm.is.constant.i8(i8 %y)  ret i1 %r", "ret i1 true"),
    "separate storage": ("i8 ptr %p, ptr %q", *(f'call void @llvm.assume(i1 true) [ "separate_storage"(ptr %p, ptr %q) ]  {it}' for it in WRONG["aliasing"][1:3])),
    "a spurious failure": ("i1 i8 %x", "%p = cmpxchg weak ptr @g, i32 0, i32 0 seq_cst seq_cst  %r = extractvalue { i32, i1 } %p, 1  ret i1 %r", "cmpxchg ptr @g, i32 0, i32 0 seq_cst seq_cst  ret i1 false"),
    "a frozen choice of poison": ("i32 i1 %c", "%d = freeze i1 %c  %r = select i1 %d, i32 poison, i32 1  ret i32 %r", "%r = select i1 %c, i32 poison, i32 1  ret i32 %r"),
    "an i12's spare bits": ("i16 i8 %x", "store i12 1, ptr @g  %r = load i16, ptr @g  ret i16 %r", "store i16 4097, ptr @g  ret i16 4097"),
    "an i1's spare bits": ("void i8 %x", "store i1 true, ptr @g  ret void", "store i8 3, ptr @g  ret void"),
    "noalias": ("i8 ptr noalias %p, ptr %q", *WRONG["aliasing"][1:3]),
}  # fmt: skip


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rewrite_is_caught(name):
    *case, seen = WRONG[name]
    source, _, found = search(*case)
    assert seen in found.target and found.source != found.target
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    irpy.compile(
        source.module,
        backend="interpreter",
        symbols={"event": lambda _: None, "show": lambda _: None, "outside": bytearray(4)},
    )["f"](*found.arguments)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rewrite_raises_no_alarm(name):
    assert search(*RIGHT[name])[2] is None


def test_the_types_must_match():
    m = irpy.parse("define void @f(i8) { ret void }  define void @g(i9) { ret void }")
    with pytest.raises(irpy.IRTypeError):
        testing.find_counterexample(*m.functions)


def test_what_the_target_lacks_is_named_from_its_own_context():
    source = irpy.parse("define void @f() { ret void }").function("f")
    target = irpy.parse(
        'define void @f() { %a = add i8 1, 1  call void asm "nop", ""()  ret void }'
    ).function("f")
    with pytest.raises(irpy.UnsupportedError, match="nop"):
        testing.find_counterexample(source, target)


@pytest.mark.parametrize(
    ("parameters", "start", "names"),
    [
        ("ptr %p, ptr %q", "", "%p and %q"),
        ("ptr %p, { ptr } %s", "%q = extractvalue { ptr } %s, 0", "%p and %s[0]"),
    ],
)
def test_a_report_names_the_pointers_that_alias(parameters, start, names):
    head = f"define i8 @f({parameters}) {{ {start}  store i8 1, ptr %p  store i8 2, ptr %q"
    source = irpy.parse(head + " %v = load i8, ptr %p  ret i8 %v }").function("f")
    found = testing.find_counterexample(source, irpy.parse(head + " ret i8 1 }").function("f"))
    assert f"{names} point to the same buffer" in str(pickle.loads(pickle.dumps(found)))


def test_a_pure_call_on_a_constant_refines_itself():
    text = """
    @g = unnamed_addr constant i32 0
    declare ptr @u(ptr) memory(none)
    define void @f() { %a = call ptr @u(ptr @g)  call ptr @u(ptr %a)  ret void }"""
    source, target = (irpy.parse(text).function("f") for _ in range(2))
    assert testing.check_refinement(source, target, 120, tries=300).outcome != "refuted"
