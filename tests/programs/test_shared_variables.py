"""`Program.variable`: two programs see one variable."""

import weakref

import pytest
from program_tools import build

import irpy

OWNER = """
    @n = global i64 5
    @primes = constant [3 x i32] [i32 2, i32 3, i32 5]
    @hidden = internal global i64 0
    @own = thread_local global i64 0
    define i64 @get() { %r = load i64, ptr @n  ret i64 %r }"""
USER = "@x = external global i64  define i64 @swap(i64 %new) { %old = load i64, ptr @x  store i64 %new, ptr @x  ret i64 %old }"


def test_each_sees_what_the_other_wrote(generator, backend):
    owner = build(OWNER, generator)
    swap = build(USER, backend, symbols={"x": owner.variable("n")})["swap"]
    assert (swap(6), owner["get"]()) == (5, 6)
    owner.globals["n"] = 7
    alive = weakref.ref(owner)
    del owner
    assert swap(8) == 7 and alive() is not None
    del swap
    assert alive() is None


@pytest.mark.parametrize("kind", ["constant [3 x i32]", "constant [0 x i32]", "global [0 x i32]"])
def test_a_constant_array_with_or_without_its_length(generator, backend, kind):
    text = f"""
        @x = external {kind}
        define i32 @f(i64 %i) {{ %p = getelementptr i32, ptr @x, i64 %i  %r = load i32, ptr %p  ret i32 %r }}"""
    f = build(text, backend, symbols={"x": build(OWNER, generator).variable("primes")})["f"]
    assert [f(i) for i in range(3)] == [2, 3, 5]


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ("@x = external global double", "n", "declared as double, but symbols= gives i64"),
        ("@x = external global i32", "n", "declared as i32"),
        ("@x = external constant [4 x i32]", "primes", "declared as"),
        ("@x = external constant [0 x i64]", "primes", "declared as"),
        ("@x = external global i64, align 1073741824", "n", "align"),
        (
            "@x = external global [3 x i32]  define void @f() { store i32 0, ptr @x  ret void }",
            "primes",
            "constant",
        ),
        ("declare void @x()", "n", "is a function"),
        ("@x = global i64 0", "n", "defines"),
    ],
)
def test_the_declaration_is_checked(backend, text, name, words):
    with pytest.raises(irpy.LinkError, match=words):
        build(text, backend, symbols={"x": build(OWNER).variable(name)})


def test_a_function_is_no_variable(backend):
    with pytest.raises(irpy.LinkError, match="@x is a variable"):
        build(USER, backend, symbols={"x": build(OWNER)["get"]})


def test_what_cannot_be_shared(generator):
    owner = build(OWNER, generator)
    for name in ("hidden", "get", "absent"):
        with pytest.raises(KeyError, match=name):
            owner.variable(name)
    with pytest.raises(irpy.UnsupportedError, match="thread-local"):
        owner.variable("own")
    with pytest.raises(irpy.UnsupportedError, match="interpreter"):
        build(OWNER, "interpreter").variable("n")


def test_a_variable_that_its_owner_never_writes_is_not_folded(generator, backend):
    owner = build(
        "@n = unnamed_addr global i64 5  define i64 @get() { %r = load i64, ptr @n  ret i64 %r }", generator
    )
    build(USER, backend, symbols={"x": owner.variable("n")})["swap"](9)
    assert owner["get"]() == 9


def test_an_initialiser_may_hold_a_linked_address(generator, backend):
    text = """
        @x = external constant [3 x i32]
        @last = global ptr getelementptr (i32, ptr @x, i64 2)
        define i32 @f() { %p = load ptr, ptr @last  %r = load i32, ptr %p  ret i32 %r }"""
    assert build(text, backend, symbols={"x": build(OWNER, generator).variable("primes")})["f"]() == 5


def test_a_function_pointer_in_a_shared_variable_still_checks_the_stack(generator):
    owner = build(
        """
        @slot = global ptr @endless
        define internal i64 @endless(i64 %x) { %y = call i64 @endless(i64 %x)  %r = sdiv i64 %x, %y  ret i64 %r }""",
        generator,
    )
    text = "@x = external global ptr  define i64 @f() { %g = load ptr, ptr @x  %r = call i64 %g(i64 1)  ret i64 %r }"
    with pytest.raises(irpy.Trap, match="stack overflow"):
        build(text, symbols={"x": owner.variable("slot")})["f"]()
