"""One program's functions and variables in another's `symbols=`."""

import gc
import itertools
import weakref
from array import array

import pytest
from program_tools import CALLER, adder, build, run_python

import irpy

GENERATORS = ["cranelift", "llvm"]
INVERSE = "define i64 @g(i64 %x) { %r = sdiv i64 60, %x  ret i64 %r }"
ENDLESS = "define i64 @g(i64 %x) { %y = call i64 @g(i64 %x)  %r = sdiv i64 %x, %y  ret i64 %r }"

# A type, and two values of it.
VALUES = [
    ("i1", False, True),
    ("i7", 5, -64),
    ("i8", 1, -128),
    ("i16", 1, -300),
    ("i32", 1, -(2**31)),
    ("i64", 1, -(2**63)),
    ("i65", 1, -(2**64)),
    ("i128", 1, -(2**100) - 3),
    ("i200", 1, 2**190 + 7),
    ("half", 1.0, -2.5),
    ("bfloat", 1.0, -2.5),
    ("float", 1.0, -0.375),
    ("double", 1.0, 1e300),
    ("{ i32 }", (1,), (-2,)),
    ("{ i64, double }", (1, 2.0), (-3, 4.5)),
    ("{ i8, float, i64, i16, i64 }", (1, 2.0, 3, 4, 5), (-6, 7.0, -8, 9, -10)),
    ("<{ i8, { i1, i64 } }>", (1, (False, 2)), (3, (True, -4))),
    ("[3 x i16]", (1, 2, 3), (-4, 5, -6)),
    ("<4 x float>", (1.0,) * 4, (1.0, 2.0, 3.0, 4.0)),
    ("<8 x i32>", (1,) * 8, tuple(range(8))),
    ("<3 x i8>", (1, 2, 3), (-4, 5, -6)),
    ("<4 x i1>", (False,) * 4, (True, False, True, True)),
]


@pytest.fixture(params=list(itertools.product(GENERATORS, repeat=2)), ids="-calls-".join)
def pair(request):
    return request.param


@pytest.fixture(params=list(itertools.product([*GENERATORS, "interpreter"], repeat=2)), ids="-calls-".join)
def any_pair(request):
    return request.param


def link(pair, caller, callee, **options):
    """The caller's program, with each of the callee's functions among its symbols."""
    program = build(callee, pair[1], **options)
    return build(caller, pair[0], symbols={name: program[name] for name in program})


def test_values_of_every_type_go_there_and_back(any_pair):
    callee = caller = ""
    for n, (ty, _, _) in enumerate(VALUES):
        parameters = f"{ty} %a, i32 %which, {ty} %b"
        callee += f"define {ty} @g{n}({parameters}) {{ %c = trunc i32 %which to i1  %r = select i1 %c, {ty} %b, {ty} %a  ret {ty} %r }}"
        caller += f"declare {ty} @g{n}({parameters})"
        caller += f"define {ty} @f{n}({parameters}) {{ %r = call {ty} @g{n}({parameters})  ret {ty} %r }}"
    program = link(any_pair, caller, callee)
    for n, (ty, a, b) in enumerate(VALUES):
        assert (program[f"f{n}"](a, 0, b), program[f"f{n}"](a, 1, b)) == (a, b), ty


@pytest.mark.parametrize("bits", [1, 8, 16])
def test_narrow_integers_whatever_each_side_says_of_their_extension(pair, bits):
    callee = caller = ""
    ways = list(itertools.product(["", "zeroext", "signext"], repeat=2))
    for n, (defined, declared) in enumerate(ways):
        widen = "sext" if defined == "signext" else "zext"
        callee += f"""
            define i32 @widen{n}(i{bits} {defined} %x) {{ %r = {widen} i{bits} %x to i32  ret i32 %r }}
            define {defined} i{bits} @narrow{n}(i32 %x) {{ %r = trunc i32 %x to i{bits}  ret i{bits} %r }}"""
        caller += f"""
            declare i32 @widen{n}(i{bits} {declared})
            declare {declared} i{bits} @narrow{n}(i32)
            define {{ i32, i32 }} @f{n}(i32 %x) {{
              %low = trunc i32 %x to i{bits}
              %there = call i32 @widen{n}(i{bits} {declared} %low)
              %got = call {declared} i{bits} @narrow{n}(i32 %x)
              %here = {widen} i{bits} %got to i32
              %half = insertvalue {{ i32, i32 }} poison, i32 %there, 0
              %both = insertvalue {{ i32, i32 }} %half, i32 %here, 1
              ret {{ i32, i32 }} %both }}"""
    program = link(pair, caller, callee)
    for n, (defined, declared) in enumerate(ways):
        ones = -1 if defined == "signext" else 2**bits - 1
        assert (program[f"f{n}"](0x5FFFF), program[f"f{n}"](-(2**bits))) == ((ones, ones), (0, 0)), declared


@pytest.mark.parametrize("convention", ["ccc", "fastcc", "coldcc", "tailcc"])
def test_more_arguments_than_registers(pair, convention):
    types = ["i8", "double", "i64", "float", "i16", "i32"] * 5
    parameters = ", ".join(f"{ty} %a{n}" for n, ty in enumerate(types))
    stores = "".join(
        f"%w{n} = {'fptosi' if ty[0] != 'i' else 'bitcast' if ty == 'i64' else 'sext'} {ty} %a{n} to i64\n"
        f"%p{n} = getelementptr i64, ptr %out, i64 {n}  store i64 %w{n}, ptr %p{n}\n"
        for n, ty in enumerate(types)
    )
    callee = f"define {convention} void @g({parameters}, ptr %out) {{ {stores} ret void }}"
    caller = f"""
        declare {convention} void @g({parameters}, ptr)
        define void @f({parameters}, ptr %out) {{ call {convention} void @g({parameters}, ptr %out)  ret void }}"""
    out, values = array("q", [0] * 30), list(range(-15, 15))
    link(pair, caller, callee)["f"](*values, out)
    assert out.tolist() == values


def test_a_declaration_with_another_convention(pair):
    callee = "define tailcc i64 @g(i64 %x) { %r = add i64 %x, 1  ret i64 %r }"
    assert link(pair, CALLER, callee)["f"](1) == 2


def test_byval_is_a_copy_and_sret_is_filled_in(pair):
    parameters = "ptr sret([5 x i64]) %out, ptr byval([5 x i64]) %in, i64 %x"
    callee = f"""define void @g({parameters}) {{
        store volatile i64 %x, ptr %in  %all = load [5 x i64], ptr %in  store [5 x i64] %all, ptr %out  ret void }}"""
    caller = f"""
        declare void @g({parameters})
        define void @f(ptr %out, ptr %in, i64 %x) {{ call void @g({parameters})  ret void }}"""
    out, given = array("q", [0] * 5), array("q", [1, 2, 3, 4, 5])
    link(pair, caller, callee)["f"](out, given, 9)
    assert (out.tolist(), given.tolist()) == ([9, 2, 3, 4, 5], [1, 2, 3, 4, 5])


VARIADIC = """
    define i64 @g(i64 %x, ...) {
      %list = alloca [4 x i64]
      call void @llvm.va_start(ptr %list)
      %y = va_arg ptr %list, i64
      %z = va_arg ptr %list, double
      call void @llvm.va_end(ptr %list)
      %w = fptosi double %z to i64  %s = add i64 %x, %y  %r = mul i64 %s, %w
      ret i64 %r }"""


def test_a_variadic_function(generator):
    caller = """
        declare i64 @g(i64, ...)
        define i64 @f() { %r = call i64 (i64, ...) @g(i64 1, i64 2, double 7.0)  ret i64 %r }"""
    assert link((generator, "llvm"), caller, VARIADIC)["f"]() == 21
    with pytest.raises(irpy.LinkError, match="variadic @g"):
        link(
            (generator, "llvm"),
            caller.replace("i64 @g(i64, ...)", "i64 @g(i64 signext inreg, ...)"),
            VARIADIC,
        )


@pytest.mark.parametrize("as_pointer", [False, True])
def test_no_python_runs_between_the_programs(pair, as_pointer):
    callee = """
        declare i32 @PyGILState_Check()
        define i1 @g() { %n = call i32 @PyGILState_Check()  %r = trunc i32 %n to i1  ret i1 %r }"""
    caller = "declare i1 @g()  define i1 @f() { %r = call i1 @g()  ret i1 %r }"
    holds_gil = build(callee, pair[1])["g"]
    symbols = {"g": holds_gil.pointer if as_pointer else holds_gil}
    assert holds_gil() and not build(caller, pair[0], symbols=symbols, release_gil=True)["f"]()


def test_the_address_of_a_linked_function_can_be_called(pair):
    caller = """
        @table = global ptr @g
        declare i128 @g(i128)
        define i128 @f(i128 %x) { %g = load volatile ptr, ptr @table  %r = call i128 %g(i128 %x)  ret i128 %r }"""
    assert link(pair, caller, adder(1, "g").replace("i64", "i128"))["f"](2**64 - 1) == 2**64


@pytest.mark.parametrize(
    "declared",
    ["i32 @g(i64)", "i64 @g(double)", "i64 @g(ptr)", "i64 @g()", "void @g(i64)", "i64 @g(i64, ...)"],
)
def test_the_declaration_must_have_the_functions_type(backend, declared):
    for g in (build(INVERSE)["g"], build(INVERSE)["g"].pointer, build(INVERSE, "interpreter")["g"]):
        with pytest.raises(irpy.LinkError, match=r"@g is declared as .*, but symbols= gives i64 \(i64\)"):
            build(f"declare {declared}", backend, symbols={"g": g})


def test_structs_match_by_their_fields_and_not_their_names():
    g = build("%a = type { i8, i32 }  define void @g(%a %x) { ret void }")["g"]
    build("%b = type { i8, i32 }  declare void @g(%b)", symbols={"g": g})
    for fields in ("{ i8, float }", "<{ i8, i32 }>"):
        with pytest.raises(irpy.LinkError, match="other fields"):
            build(f"%a = type {fields}  declare void @g(%a)", symbols={"g": g})


@pytest.mark.parametrize("as_pointer", [False, True])
def test_the_caller_keeps_the_callee_alive_and_traps_pass_through(any_pair, as_pointer):
    g = build(INVERSE, any_pair[1])["g"]
    alive = weakref.ref(g.program)
    f = build(CALLER, any_pair[0], symbols={"g": g.pointer if as_pointer else g})["f"]
    del g
    with pytest.raises(irpy.Trap, match=r"division by zero\s+in @g"):
        f(0)
    assert f(5) == 12 and alive() is not None
    del f
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("ty", ["i64", "i200"])
def test_a_callbacks_exception_passes_through(any_pair, ty):
    text = CALLER.replace("i64", ty)
    inner = build(text, any_pair[1], symbols={"g": lambda x: [10, 20][x]})["f"]
    f = build(text, any_pair[0], symbols={"g": inner}, release_gil=True)["f"]
    with pytest.raises(IndexError):
        f(2)
    assert f(1) == 20


@pytest.mark.parametrize(("callee", "words"), [(INVERSE, "division by zero"), (ENDLESS, "stack overflow")])
def test_an_unchecked_caller_of_a_checked_callee(pair, callee, words):
    f = build(callee, pair[1])["g"]
    for _ in range(2):
        f = build(CALLER, pair[0], symbols={"g": f}, checked=False)["f"]
    with pytest.raises(irpy.Trap, match=words):
        f(0)
    with pytest.raises(irpy.Trap, match=words):
        f.pointer(0)


def test_recursion_between_two_programs_overflows(pair):
    callee = "define i64 @g(ptr %back) { %y = call i64 %back()  %r = sdiv i64 7, %y  ret i64 %r }"
    caller = (
        "declare i64 @g(ptr)  define i64 @f() { %y = call i64 @g(ptr @f)  %r = sdiv i64 7, %y  ret i64 %r }"
    )
    with pytest.raises(irpy.Trap, match="stack overflow"):
        link(pair, caller, callee)["f"]()


def test_a_callee_that_is_given_its_own_address_overflows(generator):
    script = """
        from program_tools import build
        callee = "define i64 @g(ptr %p) { %y = call i64 %p(ptr %p)  %r = sdiv i64 7, %y  ret i64 %r }"
        caller = "declare i64 @g(ptr)  define i64 @f() { %r = call i64 @g(ptr @g)  ret i64 %r }"
        try:
            build(caller, sys.argv[1], symbols={"g": build(callee, sys.argv[1])["g"]})["f"]()
        except irpy.Trap as trap:
            print(trap)"""
    assert "stack overflow" in run_python(script, generator)


@pytest.mark.parametrize("through_frames", [False, True])
def test_a_long_chain_overflows_a_small_stack_and_is_dropped_on_it(through_frames, tmp_path):
    script = """
        import threading
        def saved(name, convention, callee):
            text = f'''declare i64 @g(i64)
                define {convention} i64 @f(i64 %x) {{ %p = alloca [200 x i8]  store volatile i8 0, ptr %p
                  %y = call i64 @g(i64 %x)  %r = add i64 %y, 1  ret i64 %r }}'''
            irpy.compile(irpy.parse(text), symbols={"g": callee}).save(name)
        first = irpy.compile(irpy.parse(f"define {sys.argv[2]} i64 @f(i64 %x) {{ ret i64 %x }}"))["f"]
        saved(sys.argv[1], sys.argv[2], first)
        chain = [first]
        for _ in range(2000):
            chain[0] = irpy.load_program(sys.argv[1], symbols={"g": chain[0]})["f"]
        def work():
            try:
                print(chain[0](0))
            except irpy.Trap as trap:
                print(str(trap)[:14])
        for size, target in [(1 << 26, work), (1 << 18, work), (1 << 18, chain.clear)]:
            threading.stack_size(size)
            thread = threading.Thread(target=target)
            thread.start()
            thread.join()"""
    assert (
        run_python(script, tmp_path / "link", "fastcc" if through_frames else "ccc") == "2000\nstack overflow"
    )


@pytest.mark.parametrize("in_a_cycle", [False, True])
def test_a_callers_destructors_run_before_its_callees(pair, in_a_cycle):
    ending = """
        @llvm.global_dtors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 1, ptr @end, ptr null }}]
        declare void @note(i64)
        define internal void @end() {{ %n = call i64 @g(i64 {})  call void @note(i64 %n)  ret void }}""".format
    seen = []
    symbols = {"note": seen.append}
    callee = build(INVERSE + ending(1), pair[1], symbols=symbols)
    owner = [build(CALLER + ending(2), pair[0], symbols=symbols | {"g": callee["g"]})]
    del callee
    assert seen == []
    if in_a_cycle:
        owner.append(owner)
    del owner
    gc.collect()
    assert seen == [30, 60]


def test_the_interpreter_hands_no_pointer_to_machine_code():
    with pytest.raises(irpy.UnsupportedError, match="pointers"):
        link(
            ("interpreter", "cranelift"),
            "declare void @g({ ptr })",
            "define void @g({ ptr } %p) { ret void }",
        )
