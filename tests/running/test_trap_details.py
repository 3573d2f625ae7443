"""A trap's kind, location and stack, which are the same on every engine."""

import array
import itertools
import pickle
import random

import pytest

import irpy


def trap_of(function, *arguments):
    with pytest.raises(irpy.Trap) as caught:
        function(*arguments)
    return caught.value


BODIES = {
    "%r = udiv i32 1, %x  ret i32 %r": "division",
    "%m = sub i32 %x, 1  %r = srem i32 -2147483648, %m  ret i32 %r": "division",
    "unreachable": "unreachable",
    "call void @llvm.trap()  ret i32 0": "trap",
    "call void @abort()  ret i32 0": "abort",
    "call void @__assert_fail(ptr @text, ptr @text, i32 1, ptr @text)  ret i32 0": "assertion",
    "%r = call i32 @f(i32 %x)  ret i32 %r": "stack",
}


@pytest.mark.parametrize("body", BODIES)
def test_kinds(build, body):
    declarations = """declare void @abort()  declare void @__assert_fail(ptr, ptr, i32, ptr)
        @text = constant [2 x i8] c"x\\00" """
    trap = trap_of(build(f"{declarations}  define i32 @f(i32 %x) {{ {body} }}")["f"], 0)
    assert (trap.kind, trap.location) == (BODIES[body], None)
    assert trap.stack == ["f"] * (256 if trap.kind == "stack" else 1)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("%q = getelementptr i8, ptr %p, i64 4  store i8 0, ptr %q", "bounds"),
        ("%q = getelementptr inbounds i8, ptr %p, i64 9  store i8 0, ptr %q", "bounds"),
        ("store i8 0, ptr null", "null"),
        ("call void @free(ptr %p)  store i8 0, ptr %p", "freed"),
        ("call void @free(ptr %p)  call void @free(ptr %p)", "free"),
        ("store i8 0, ptr @c", "read_only"),
        ("br i1 poison, label %x, label %x  x:", "undefined"),
    ],
)
def test_the_interpreters_kinds(body, kind):
    text = f"""@c = constant i8 0  declare ptr @malloc(i64)  declare void @free(ptr)
        define void @f() {{ %p = call ptr @malloc(i64 4)  {body}  ret void }}"""
    assert trap_of(irpy.compile(irpy.parse(text), backend="interpreter")["f"]).kind == kind


def located():
    module = irpy.parse(
        """define internal i64 @inner(i64 %a) { %q = sdiv i64 9, %a  ret i64 %q }
        define i64 @f(i64 %a) { %q = call i64 @inner(i64 %a)  ret i64 %q }"""
    )
    for name, line in [("inner", 42), ("f", 50)]:
        function = module.function(name)
        function.instructions[0].location = irpy.source_location(function, "user.dsl", line, 7)
    return module


def test_the_location_is_that_of_the_instruction_wherever_it_is_inlined(build):
    trap = trap_of(build(located())["f"], 0)
    assert (trap.location, trap.stack) == (irpy.Location("user.dsl", 42, 7), ["inner", "f"])
    assert "user.dsl:42:7" in str(trap)


def test_a_trap_and_its_program_pickle(build):
    program = build(located())
    first, again = trap_of(program["f"], 0), trap_of(pickle.loads(pickle.dumps(program))["f"], 0)
    for copy in (pickle.loads(pickle.dumps(first)), again):
        assert (type(copy), str(copy), vars(copy)) == (type(first), str(first), vars(first))


def test_the_message_shows_the_instruction_as_it_was_written(native):
    text = """define i32 @0(i32 %x) {
        %slot = alloca i32  store i32 %x, ptr %slot  %1 = load i32, ptr %slot  %2 = udiv i32 7, %1  ret i32 %2 }
        define i32 @f(i32 %x) { %r = call i32 @0(i32 %x)  ret i32 %r }"""
    trap = trap_of(native(text)["f"], 0)
    assert str(trap) == "division by zero in @0: %2 = udiv i32 7, %1\n  called from @f"
    assert trap.stack == ["0", "f"]


def test_each_of_many_divisions_is_told_apart(native):
    step = "%d{0} = load volatile i32, ptr %p  %e{0} = xor i32 %d{0}, {0}  %q{0} = udiv i32 7, %e{0}\n"
    f = native(f"define void @f(ptr %p) {{ {''.join(map(step.format, range(600)))}  ret void }}")["f"]
    for i in (0, 87, 88, 343, 344, 599):
        assert str(trap_of(f, array.array("i", [i]))).endswith(f"udiv i32 7, %e{i}")


@pytest.mark.parametrize("seed", range(4))
def test_the_stack_is_the_path_that_was_taken(build, seed):
    """Each function takes a bit from `%path` to choose one of two callees, and the last divides by zero."""
    rng, levels, text = random.Random(seed), 5, []
    for level, side in itertools.product(range(levels), "ab"):
        ty = rng.choice(["i32", "i32", "i200"])
        header = f"define {rng.choice(['internal'] * bool(level) + [''])} i32 @{side}{level}(i32 %path)"
        marks = rng.choice(["", "", "noinline", "alwaysinline"])
        call = f"{rng.choice(['', 'tail'])} call i32 @%s{level + 1}(i32 %%rest)"
        body = f"""%bit = trunc i32 %path to i1  %rest = lshr i32 %path, 1  br i1 %bit, label %b, label %a
            a: %x = {call % "a"}  ret i32 %x
            b: %y = {call % "b"}  ret i32 %y"""
        if level == levels - 1:
            body = f"""%n = bitcast i32 %path to i32  %w = {"bitcast" if ty == "i32" else "zext"} i32 %n to {ty}
                %q = udiv {ty} 1, %w  %r = {"bitcast" if ty == "i32" else "trunc"} {ty} %q to i32  ret i32 %r"""
        text.append(f"{header} {marks} {{ {body} }}")
    first = build("\n".join(text))["a0"]
    for path in range(2 ** (levels - 1)):
        taken = ["a0"] + [f"{'ab'[path >> level & 1]}{level + 1}" for level in range(levels - 1)]
        assert trap_of(first, path).stack == taken[::-1]


@pytest.mark.parametrize("depth", range(5))
def test_the_stack_has_each_call_of_branching_recursion(build, depth):
    text = """define i32 @f(i32 %n, i32 %stop) {
        %left = sub i32 %n, %stop  %q = udiv i32 1, %left  %c = icmp eq i32 %n, 9  br i1 %c, label %x, label %go
        go: %m = add i32 %n, 1  %a = call i32 @f(i32 %m, i32 99)  %b = call i32 @f(i32 %m, i32 %stop)
            %r = add i32 %a, %b  ret i32 %r
        x: ret i32 1 }"""
    f = build(text)["f"]
    assert (f(0, 99), trap_of(f, 0, depth).stack) == (2**9, ["f"] * (depth + 1))


def test_the_stack_goes_through_linked_programs_and_wide_calls(native):
    callee = native("define i32 @g(i200 %x) { %n = trunc i200 %x to i32  %r = udiv i32 1, %n  ret i32 %r }")
    text = """declare i32 @g(i200)
        define internal i32 @small(i200 %x) { %r = call i32 @g(i200 %x)  ret i32 %r }
        define i32 @f(i200 %x) { %r = call i32 @small(i200 %x)  ret i32 %r }"""
    trap = trap_of(native(text, symbols={"g": callee["g"]})["f"], 0)
    assert trap.stack == ["g", "small", "f"]
    assert "in @g: %r = udiv i32 1, %n" in str(trap)


def test_recursion_that_copies_a_large_argument_overflows(native):
    text = """@g = global [600000 x i8] zeroinitializer
        define void @r(ptr byval([600000 x i8]) %p) noinline {
          store volatile i8 1, ptr %p  call void @r(ptr byval([600000 x i8]) %p)  store volatile i8 1, ptr %p
          ret void }
        define void @f() { call void @r(ptr byval([600000 x i8]) @g)  ret void }"""
    assert trap_of(native(text)["f"]).kind == "stack"


@pytest.mark.parametrize(
    "access",
    [
        "%q = getelementptr i8, ptr %slot, i64 8  store i8 0, ptr %q",
        "call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %p, i64 8, i1 false)  %v = load i8, ptr %slot",
        "store i8 0, ptr %slot  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %slot, i64 8, i1 false)",
    ],
)
def test_promoting_keeps_an_access_that_may_be_out_of_bounds(access):
    module = irpy.parse(f"define void @f(ptr %p) {{ %slot = alloca i64  {access}  ret void }}")
    assert str(irpy.lower(module, ["promote"])) == str(irpy.lower(module, []))
    irpy.optimize(module, passes=["sroa"])
    assert "alloca" not in str(module)


def test_the_stack_has_each_call_of_recursion_that_is_inlined_into_itself(build):
    program = build("""define i32 @f(i32 %n) {
      %q = udiv i32 1, %n
      %less = sub i32 %n, 1
      %r = call i32 @f(i32 %less)
      %sum = add i32 %q, %r
      ret i32 %sum
    }""")
    for depth in range(10):
        assert trap_of(program["f"], depth).stack == ["f"] * (depth + 1)
