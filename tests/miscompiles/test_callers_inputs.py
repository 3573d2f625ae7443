"""The search gives a function what a real caller could, and lets unknown functions do what they may."""

import pytest

import irpy
from irpy import testing

PRELUDE = """
@g = global i32 0
@fixed = external constant i8
@count = internal global i32 0
@setting = internal externally_initialized global i32 0
@word = private constant [3 x i8] c"hi\\00"
declare void @event()
declare half @llvm.maxnum.f16(half, half)
declare void @copy(ptr byval(i32))
declare void @show(ptr)
declare void @look(ptr readonly captures(none))
declare void @fill(ptr) willreturn nounwind memory(argmem: write)
declare i32 @peek() willreturn nounwind memory(read)
declare i32 @hash(i32) willreturn nounwind memory(none)
declare i32 @wait() memory(none)
declare void @check() memory(inaccessiblemem: readwrite)
declare ptr @get()
declare noalias ptr @make()
define weak i32 @hook() { ret i32 1 }
define weak i32 @forced() alwaysinline { ret i32 1 }
define weak_odr i32 @same() { ret i32 1 }
define internal noalias ptr @lies(ptr %p) { ret ptr %p }
declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @strcmp(ptr, ptr)
declare i32 @fileno(ptr)
declare float @llvm.experimental.constrained.fadd.f32(float, float, metadata, metadata)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
define internal i32 @first(ptr byval(i32) align 4 %p) { %v = load i32, ptr %p  ret i32 %v }
define i32 @read_count() { %v = load i32, ptr @count  ret i32 %v }
"""
SLOT = "%s = alloca i32  store i32 1, ptr %s"
LOAD_SLOT = "%r = load i32, ptr %s  ret i32 %r"
LOAD = "%r = load i32, ptr %p  ret i32 %r"
STORE_1 = "store i8 1, ptr %p"
STORE_2 = "store i8 2, ptr %p  ret void"
SPIN = "br label %l  l: br label %l"
ROUNDED = 'call float @llvm.experimental.constrained.fadd.f32(float %x, float 1.0, metadata !"round.dynamic", metadata !"fpexcept.ignore")'

# A signature, the source, the target, and words for what the target does.
WRONG = {
    "a solved condition": ("i1 (i32 %x)", "%a = mul i32 %x, 12345  %b = xor i32 %a, 99999  %r = icmp eq i32 %b, 7654321  ret i1 %r", "ret i1 false", "returns false"),
    "an undef argument": ("i8 (i8 %x)", "%r = mul i8 %x, 2  ret i8 %r", "%r = add i8 %x, %x  ret i8 %r", "undef"),
    "a far field of a linked object": ("i32 (ptr %q)", f"%n = load ptr, ptr %q  %p = getelementptr inbounds i8, ptr %n, i64 9000  {LOAD}", "ret i32 0", "returns 0"),
    "a string": ("i1 (ptr %p)", "%c = call i32 @strcmp(ptr %p, ptr @word)  %r = icmp eq i32 %c, 0  ret i1 %r", "ret i1 false", "returns false"),
    "a wider load": ("i32 (ptr %p)", LOAD, "%w = load i64, ptr %p, align 4  %r = trunc i64 %w to i32  ret i32 %r", "out of bounds"),
    "more alignment": ("i32 (ptr %p)", LOAD, "%r = load i32, ptr %p, align 16  ret i32 %r", "misaligned"),
    "a store to what is read-only": ("i32 (ptr %p)", LOAD, "%r = load i32, ptr %p  store i32 %r, ptr %p  ret i32 %r", "read-only"),
    "a pointer to a variable": ("i32 (ptr %p)", f"store i32 1, ptr %p  store i32 2, ptr @g  {LOAD}", "store i32 1, ptr %p  store i32 2, ptr @g  ret i32 1", "returns 1"),
    "an exported variable": ("i32 ()", "%r = load i32, ptr @g  ret i32 %r", "ret i32 0", "returns 0"),
    "an internal variable, in another call": ("void (i32 noundef %x)", "store i32 %x, ptr @count  ret void", "ret void", "returns 0 in the"),
    "a slot that was shown before": ("i32 ()", f"{SLOT}  call void @show(ptr %s)  store i32 1, ptr %s  call void @event()  {LOAD_SLOT}", f"{SLOT}  call void @show(ptr %s)  store i32 1, ptr %s  call void @event()  ret i32 1", "returns 1"),
    "a dropped write": ("void (ptr %p)", "call void @fill(ptr %p)  ret void", "ret void", "of buffer 0"),
    "a read across a store": ("i32 ()", "%r = call i32 @peek()  store i32 1, ptr @g  ret i32 %r", "store i32 1, ptr @g  %r = call i32 @peek()  ret i32 %r", "@peek"),
    "two results": ("i32 (i32 noundef %x)", "%a = call i32 @hash(i32 %x)  %r = call i32 @hash(i32 0)  ret i32 %r", "%r = call i32 @hash(i32 %x)  ret i32 %r", "returns"),
    "a call that may hang": ("void ()", "call i32 @wait()  ret void", "ret void", "returns"),
    "a load after a call that frees": ("void (ptr %p)", "load i32, ptr %p  call void @event()  ret void", "call void @event()  load i32, ptr %p  ret void", "after free"),
    "a call through a parameter": ("void (ptr %p)", "call void %p(i32 1)  ret void", "call void %p(i32 2)  ret void", "(2)"),
    "a false readonly": ("void (ptr %p)", "call void @show(ptr %p)  ret void", "call void @show(ptr readonly %p)  ret void", "readonly"),
    "a false captures": ("void (ptr %p)", "call void @show(ptr %p)  ret void", "call void @show(ptr captures(none) %p)  ret void", "captures"),
    "a false willreturn": ("void ()", "call void @event()  ret void", "call void @event() willreturn  ret void", "willreturn"),
    "an allocation taken to fail": ("ptr ()", "%r = call ptr @malloc(i64 4)  ret ptr %r", "ret ptr null", "null"),
    "volatile order": ("void (ptr %p)", "load volatile i8, ptr %p  load volatile i8, ptr @g  ret void", "load volatile i8, ptr @g  load volatile i8, ptr %p  ret void", "volatile"),
    "a weaker load": ("i32 (ptr %p)", "%r = load atomic i32, ptr %p acquire, align 4  ret i32 %r", "%r = load atomic i32, ptr %p monotonic, align 4  ret i32 %r", "as strong"),
    "a dropped fence": ("void ()", "fence release  ret void", "fence acquire  ret void", "as strong"),
    "an endless source": ("void ()", SPIN, "ret void", "returns"),
    "an endless target": ("void ()", "ret void", SPIN, "never returns"),
    "a store that a handler sees": ("void (ptr %p)", f"{STORE_1}  call void @check()  {STORE_2}", f"call void @check()  {STORE_2}", "when @check throws"),
    "a noalias object that a handler sees": ("void (ptr noalias %p)", f"{STORE_1}  call void @event()  {STORE_2}", f"call void @event()  {STORE_2}", "when @event throws"),
    "a weak definition": ("i32 ()", "%r = call i32 @hook()  ret i32 %r", "ret i32 1", "returns 1"),
    "a variable that is set from outside": ("i32 ()", "%r = load i32, ptr @setting  ret i32 %r", "ret i32 0", "returns 0"),
    "a false noalias on a call": ("ptr ()", "%r = call ptr @get()  ret ptr %r", "%r = call noalias ptr @get()  ret ptr %r", "noalias"),
    "the rounding mode": ("float (float %x)", f"%r = {ROUNDED}  ret float %r", "%r = fadd float %x, 1.0  ret float %r", "returns"),
}  # fmt: skip
RIGHT = {
    "a load ahead beside noalias": ("i8 (ptr noalias %p, ptr dereferenceable(1) %q)", "store i8 1, ptr %p  ret i8 0", "store i8 1, ptr %p  load i8, ptr %q  ret i8 0"),
    "a NaN that may stay signaling": ("half (half %x)", "%n = fsub half -0.0, %x  %r = call half @llvm.maxnum.f16(half %n, half 0.0)  ret half %r", "%n = fneg half %x  %r = call half @llvm.maxnum.f16(half %n, half 0.0)  ret half %r"),
    "byval on the declaration alone": ("void (ptr %p)", "call void @copy(ptr %p)  ret void", "call void @copy(ptr captures(none) %p)  ret void"),
    "a pure call of what may be undef": ("i32 ()", "%x = call i32 @hash(i32 0)  %a = mul i32 %x, 1  %r = call i32 @hash(i32 %a)  ret i32 %r", "%x = call i32 @hash(i32 0)  %r = call i32 @hash(i32 %x)  ret i32 %r"),
    "a copy beside an atomic": ("void (ptr %p, ptr %q)", "load atomic i8, ptr %q monotonic, align 1  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 1, i1 false)  ret void", "load atomic i8, ptr %q monotonic, align 1  %v = load i8, ptr %q  store i8 %v, ptr %p  ret void"),
    "a byval argument is aligned": ("i32 (ptr %p)", "%r = call i32 @first(ptr byval(i32) align 4 %p)  ret i32 %r", LOAD),
    "an sret argument is aligned": ("void (ptr sret(i32) %p)", "store i32 0, ptr %p, align 1  ret void", "store i32 0, ptr %p  ret void"),
    "a slot that was only looked at": ("i32 ()", f"{SLOT}  call void @look(ptr %s)  call void @event()  {LOAD_SLOT}", f"{SLOT}  call void @look(ptr %s)  call void @event()  ret i32 1"),
    "noalias across a call": ("i32 (ptr noalias %p)", f"store i32 1, ptr %p  call void @event() nounwind  {LOAD}", "call void @event() nounwind  store i32 1, ptr %p  ret i32 1"),
    "a new block across a call": ("i32 ()", f"%p = call ptr @make()  store i32 1, ptr %p  call void @event()  {LOAD}", "%p = call ptr @make()  call void @event()  ret i32 1"),
    "a constant for its copy": ("void ()", '%s = alloca [3 x i8]  store [3 x i8] c"hi\\00", ptr %s  call void @look(ptr %s)  ret void', "call void @look(ptr @word)  ret void"),
    "one read for two": ("i32 ()", "%a = call i32 @peek()  %b = call i32 @peek()  %r = sub i32 %a, %b  ret i32 %r", "ret i32 0"),
    "a write to a dead slot": ("void ()", f"{SLOT}  call void @fill(ptr %s)  ret void", "ret void"),
    "an unwritten internal variable": ("i32 (ptr %p)", "store i32 1, ptr %p  %r = load i32, ptr @count  ret i32 %r", "store i32 1, ptr %p  ret i32 0"),
    "a removed allocation": ("void (i8 %n)", "%m = zext i8 %n to i64  %p = call ptr @malloc(i64 %m)  call void @free(ptr %p)  ret void", "ret void"),
    "a library function that is not modelled": ("void (ptr %p)", "call i32 @fileno(ptr %p)  ret void", "ret void"),
    "an atomic slot": ("i32 ()", "%s = alloca i32  store atomic i32 1, ptr %s seq_cst, align 4  " + LOAD_SLOT, "ret i32 1"),
    "merged fences": ("void ()", "fence acquire  fence seq_cst  fence release  ret void", "fence seq_cst  ret void"),
    "a loop that must progress": ("void () mustprogress", SPIN, "ret void"),
    "a flushed denormal": ('float (float %x) "denormal-fp-math"="preserve-sign"', "%r = fmul float %x, 1.0  ret float %r", "ret float %x"),
    "a store to a declared constant": ("void ()", "store i8 1, ptr @fixed  ret void", "unreachable"),
    "a captured null": ("ptr (ptr captures(none) %p)", "ret ptr %p", "ret ptr poison"),
    "a store before a call that can't throw": ("void (ptr %p) nounwind", f"{STORE_1}  call void @check()  {STORE_2}", f"call void @check()  {STORE_2}"),
    "a store after a call that writes nothing": ("void (ptr %p)", f"{STORE_1}  call i32 @wait()  ret void", f"call i32 @wait()  {STORE_1}  ret void"),
    "a store that is dead on unwinding": ("void (ptr dead_on_unwind %p)", f"{STORE_1}  call void @check()  {STORE_2}", f"call void @check()  {STORE_2}"),
    "a store to a slot that a throw ends": ("void ()", f"%p = alloca i8  call void @show(ptr %p)  {STORE_1}  call void @check()  ret void", "%p = alloca i8  call void @show(ptr %p)  call void @check()  ret void"),
    "a weak definition that must be inlined": ("i32 ()", "%r = call i32 @forced()  ret i32 %r", "ret i32 1"),
    "one of several equal definitions": ("i32 ()", "%r = call i32 @same()  ret i32 %r", "ret i32 1"),
    "one read of what is set from outside": ("i32 ()", "load i32, ptr @setting  %r = load i32, ptr @setting  ret i32 %r", "%r = load i32, ptr @setting  ret i32 %r"),
    "a spilled mask": ("<8 x i1> (<8 x i1> %v)", "ret <8 x i1> %v", "%s = alloca <8 x i1>  store <8 x i1> %v, ptr %s  %r = load <8 x i1>, ptr %s  ret <8 x i1> %r"),
}  # fmt: skip


def function(signature, body):
    return irpy.parse(f"{PRELUDE}define {signature.replace(' (', ' @f(', 1)} {{ {body} }}").function("f")


def search(signature, *bodies):
    source, target = (function(signature, it) for it in bodies)
    return testing.find_counterexample(source, target, tries=3000)


@pytest.mark.parametrize("name", WRONG)
def test_a_caller_can_tell_the_difference(name):
    *case, words = WRONG[name]
    assert words in search(*case).target


@pytest.mark.parametrize("name", RIGHT)
def test_no_caller_can_tell_the_difference(name):
    assert search(*RIGHT[name]) is None


@pytest.mark.parametrize(
    "name",
    [
        "a store that a handler sees",
        "a noalias object that a handler sees",
        "a weak definition",
        "a variable that is set from outside",
        "a false noalias on a call",
    ],
)
def test_what_comes_from_outside_is_never_proved_away(name):
    signature, *bodies, _ = WRONG[name]
    source, target = (function(signature, it) for it in bodies)
    assert testing.check_refinement(source, target, tries=0).outcome in ("refuted", "unknown")


# Two signatures, the body of both, and whether the second is true of it.
PROMISES = {
    "an argument as a noalias result": ("ptr (ptr %p)", "noalias ptr (ptr %p)", "ret ptr %p", False),
    "a variable as a noalias result": ("ptr ()", "noalias ptr ()", "ret ptr @g", False),
    "a new block as a noalias result": ("ptr ()", "noalias ptr ()", "%r = call ptr @make()  ret ptr %r", True),
    "a noalias result on another's word": ("ptr (ptr %p)", "noalias ptr (ptr %p)", "%r = call ptr @lies(ptr %p)  ret ptr %r", True),
    "noalias beside a copy for a declaration": ("void (ptr %p, ptr %q)", "void (ptr noalias %p, ptr %q)", f"{STORE_1}  call void @copy(ptr byval(i32) %q) memory(none)  ret void", False),
    "noalias beside a copy for a definition": ("void (ptr %p, ptr %q)", "void (ptr noalias %p, ptr %q)", f"{STORE_1}  call i32 @first(ptr byval(i32) align 4 %q)  ret void", False),
    "readonly on what no callee keeps": ("void (ptr %p)", "void (ptr readonly %p)", "call void @look(ptr %p)  call void @event()  ret void", True),
    "noalias beside a copy of itself": ("void (ptr %p)", "void (ptr noalias %p)", f"{STORE_1}  call i32 @first(ptr byval(i32) align 4 %p)  ret void", True),
}  # fmt: skip


@pytest.mark.parametrize("name", PROMISES)
def test_a_new_promise_must_be_true(name):
    *signatures, body, is_true = PROMISES[name]
    source, target = (function(it, body) for it in signatures)
    assert (testing.find_counterexample(source, target, tries=3000) is None) == is_true
    proof = testing.check_refinement(source, target, tries=0).outcome
    assert proof != "refuted" if is_true else proof in ("refuted", "unknown")


COPY = "call i32 @first(ptr byval(i32) align 4 %p)"
IN_A_SLOT = "%s = alloca ptr  store ptr %p, ptr %s"
# What a parameter and its function promise, and a body that breaks it.
FALSE_PROMISES = {
    "readnone and a copy": ("readnone", "", COPY),
    "memory(none) and a copy": ("", "memory(none)", COPY),
    "readonly on what a callee can find": ("readonly", "", f"{IN_A_SLOT}  call void @show(ptr %s)"),
    "nofree on what a callee can find": ("nofree", "", f"{IN_A_SLOT}  call void @show(ptr %s)"),
    "readonly on what a callee has kept": ("readonly", "", "call void @show(ptr readonly %p)  call void @event()"),
    "readonly on an exposed address": ("readonly", "", "%i = ptrtoint ptr %p to i32  store i32 %i, ptr @g  call void @event()"),
    "captures and a load as an integer": ("captures(none)", "", f"{IN_A_SLOT}  %i = load i32, ptr %s  store i32 %i, ptr @g"),
}  # fmt: skip


@pytest.mark.parametrize("name", FALSE_PROMISES)
def test_a_false_promise_is_not_proved(name):
    of_parameter, of_function, body = FALSE_PROMISES[name]
    plain, promising = (
        function(it, f"{body}  ret void")
        for it in ("void (ptr %p)", f"void (ptr {of_parameter} %p) {of_function}")
    )
    assert testing.check_refinement(plain, promising, tries=0).outcome in ("refuted", "unknown")
    assert testing.check_refinement(promising, promising, tries=0).outcome == "proved"


TWO_CALLS = """
declare i8 @u(i8) memory({effects})
define i8 @f(ptr %p) {{
  store i8 0, ptr %p
  %a = call i8 @u(i8 0)
  %x = load i8, ptr %p, !range !{{i8 1, i8 5}}
  store i8 {value}, ptr %p
  %b = call i8 @u(i8 {argument})
  ret i8 %b
}}"""


@pytest.mark.parametrize(("effects", "argument"), [("none", "%x"), ("read", "0")])
def test_a_call_on_poison_may_do_as_an_earlier_call_did(effects, argument):
    source, target = (
        irpy.parse(TWO_CALLS.format(effects=effects, value=x, argument=argument.replace("%x", x))).function(
            "f"
        )
        for x in ("%x", "0")
    )
    assert testing.check_refinement(source, target, 2, tries=300).outcome != "refuted"


def test_a_function_that_repeats_a_call_which_only_writes_refines_itself():
    f = irpy.parse("""
        @g = internal global i32 0
        declare i32 @u(i32) memory(write) nounwind willreturn nofree
        define i32 @f(i32 %x) { %l = load i32, ptr @g  %a = call i32 @u(i32 %x)  ret i32 %a }""").function(
        "f"
    )
    assert testing.check_refinement(f, f, 2, tries=300).outcome != "refuted"


@pytest.mark.parametrize(("kind", "zero"), [("i32", "0"), ("ptr", "null")])
@pytest.mark.parametrize("result", ["%b", "%p"])
def test_a_call_on_undef_beside_a_like_call_is_no_false_alarm(kind, zero, result):
    text = f"""
        declare {kind} @u({kind}) memory(none)
        define {kind} @f({kind} %p, i16 %z) {{
          %c = icmp ule i16 %z, 0
          %s = select i1 %c, {kind} {zero}, {kind} %p
          %a = call {kind} @u({kind} %s)
          %b = call {kind} @u({kind} %p)
          ret {kind} {result}
        }}"""
    source, target = (irpy.parse(it).function("f") for it in (text, text.replace("ule", "eq")))
    assert testing.check_refinement(source, target, 2, tries=2000).outcome != "refuted"
