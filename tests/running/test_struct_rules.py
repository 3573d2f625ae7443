"""Whose rule a struct goes by: after linking, through a pointer, and behind `byval` or `sret`."""

import ctypes
import platform
import sys

import llvmlite.binding as llvm
import pytest

import irpy

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)

PAIR = "{ i32, i32 }"
IDENT = '!llvm.ident = !{!0}\n!0 = !{!"a compiler"}'
DIVIDES = f"""declare {PAIR} @div(i32, i32)
define {PAIR} @divide() {{ %r = call {PAIR} @div(i32 17, i32 5)  ret {PAIR} %r }}"""
# As rustc passes a pair to another crate, whose function `second` stands for.
COMPILED = f"""declare i32 @second({PAIR})
define i32 @direct() {{ %r = call i32 @second({PAIR} {{ i32 3, i32 4 }})  ret i32 %r }}
define i32 @indirect(ptr %f) {{ %r = call i32 %f({PAIR} {{ i32 5, i32 6 }})  ret i32 %r }}
define i32 @exported({PAIR} %p) {{ ret i32 0 }}
{IDENT}"""

second = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int)(lambda _, it: it)
SYMBOLS = {"second": ctypes.cast(second, ctypes.c_void_p)}


def address(function):
    return ctypes.cast(function, ctypes.c_void_p)


def linked(*texts):
    m = irpy.parse(texts[0])
    for text in texts[1:]:
        m.link(irpy.parse(text))
    return irpy.parse(str(m))


@pytest.mark.parametrize(
    "texts",
    [(DIVIDES, COMPILED), (COMPILED, DIVIDES), ("", COMPILED, DIVIDES), (DIVIDES, COMPILED, IDENT)],
    ids=["into ours", "into theirs", "added later", "twice"],
)
def test_ones_own_calls_are_checked_after_linking(texts, tmp_path):
    with pytest.raises(irpy.UnsupportedError, match='@div.*abi="c"'):
        irpy.compile(linked(*texts), symbols=SYMBOLS)
    with pytest.raises(irpy.UnsupportedError, match="@div"):
        irpy.emit_object(linked(*texts), tmp_path / "out.o")


OWN = """declare i32 @direct()
declare i32 @indirect(ptr)
define i32 @own(ptr %f) { %a = call i32 @direct()  %b = call i32 @indirect(ptr %f)  %r = add i32 %a, %b  ret i32 %r }"""


@pytest.mark.parametrize("texts", [(OWN, COMPILED), (COMPILED, OWN), (IDENT, OWN, COMPILED)])
@pytest.mark.parametrize("is_optimized", [False, True])
def test_a_compilers_calls_keep_their_rule_after_linking(native, texts, is_optimized, tmp_path):
    m = linked(*texts)
    if is_optimized:
        irpy.optimize(m)
    assert native(m, symbols=SYMBOLS)["own"](address(second)) == 10
    irpy.emit_object(m, tmp_path / "out.o")


def test_a_compilers_calls_keep_their_rule_when_llvm_merges_them():
    compiled = f"""define i32 @either(ptr %f, i1 %c) {{
      br i1 %c, label %a, label %b
      a: %x = call i32 %f({PAIR} {{ i32 1, i32 2 }})  br label %end
      b: %y = call i32 %f({PAIR} {{ i32 1, i32 2 }})  br label %end
      end: %r = phi i32 [%x, %a], [%y, %b]  ret i32 %r }}
    {IDENT}"""
    theirs = llvm.parse_assembly(str(linked("", compiled)))
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(theirs, builder)
    assert str(theirs).count("call i32") == 1
    assert irpy.compile(irpy.parse(str(theirs)))["either"](address(second), True) == 2


def test_ones_own_calls_are_checked_after_extracting():
    m = linked(DIVIDES, COMPILED)
    with pytest.raises(irpy.UnsupportedError, match='@div.*abi="c"'):
        irpy.compile(m.extract([m.function("divide")]))


SECOND = f"define i32 @second({PAIR} %p) {{ %r = extractvalue {PAIR} %p, 1  ret i32 %r }}"


@pytest.mark.parametrize("texts", [(SECOND, COMPILED), (COMPILED, SECOND), ("", COMPILED, SECOND)])
def test_what_a_compiler_has_declared_may_be_defined_and_exported(texts, tmp_path):
    irpy.emit_object(linked(*texts), tmp_path / "out.o")
    assert irpy.compile(linked(*texts))["direct"]() == 4


def test_linking_modules_of_one_kind_adds_nothing():
    for texts in (COMPILED, IDENT), (DIVIDES, OWN):
        assert "irpy" not in str(linked(*texts))


def through_pointer(result, function):
    return f"""define internal {result} @own(i32 %a, i32 %b) {{ ret {result} {{ i32 1, i32 2 }} }}
    define ptr @own_address() {{ ret ptr {function} }}
    define {result} @f(ptr %callee) {{ %r = call {result} %callee(i32 17, i32 5)  ret {result} %r }}"""


@pytest.mark.parametrize("function", ["@own", "null"])
def test_a_call_through_a_pointer_traps_for_c_alone(native, function):
    program, other = native(through_pointer(PAIR, function)), native(through_pointer(PAIR, "@own"))
    assert program["f"](other["own_address"]()) == (1, 2)
    assert other["f"](other["own_address"]()) == (1, 2)
    with pytest.raises(irpy.Trap, match='passes the result .*abi="c".* in @f: %r = call'):
        program["f"](address(ctypes.CDLL(None).div))
    with pytest.raises(irpy.Trap) as caught:
        program["f"](None)
    assert caught.value.kind == "null"


def test_a_call_through_a_pointer_may_reach_c_where_the_rules_agree(native):
    f = native("""define { i64, i64 } @f(ptr %callee) {
      %r = call { i64, i64 } %callee(i64 17, i64 5)  ret { i64, i64 } %r }""")["f"]
    assert f(address(ctypes.CDLL(None).ldiv)) == (3, 2)


def test_an_object_file_refuses_such_a_call_that_must_leave_it(tmp_path):
    def emit(function):
        text = through_pointer(PAIR, function).replace(f"define {PAIR} @f", f"define internal {PAIR} @f")
        irpy.emit_object(irpy.parse(text), tmp_path / "out.o")

    emit("@own")
    with pytest.raises(irpy.UnsupportedError, match="through a pointer"):
        emit("null")


def importing(parameters, name="abs"):
    arguments = ", ".join(f"{it} {'%p' if it.startswith('ptr') else 'zeroinitializer'}" for it in parameters)
    return f"""declare void @{name}({", ".join(parameters)})
    define void @f(ptr %p) {{ call void @{name}({arguments})  ret void }}"""


@pytest.mark.parametrize(
    ("parameters", "is_refused"),
    [
        ([f"ptr byval({PAIR})"], True),
        ([f"ptr sret({PAIR})"], True),
        (["ptr sret({ double, double })"], True),
        (["i64"] * 6 + ["ptr byval({ double })"], True),
        (["i64"] * 4 + ["ptr byval({ i64, i64 })"], True),
        (["i64"] * 5 + ["ptr byval({ i64, i64 })", "i64"], False),
        (["i64"] * 6 + [f"ptr byval({PAIR})"], False),
        (["ptr sret([3 x i64])"] + ["i64"] * 4 + ["ptr byval({ i64, i64 })"], False),
        (["ptr byval([3 x i64])"] + ["i64"] * 4 + ["{ i64, i64 }"], False),
        (["ptr byval({ x86_fp80 })"], False),
        (["ptr sret(<{ i8, i32 }>)", "ptr byval(<{ i8, i32 }>)"], False),
        (["ptr byval([9000 x i64]) align 32"], False),
        (["ptr sret([8 x i8])"], False),
    ],
)
def test_a_struct_in_memory_is_refused_where_c_has_it_in_registers(parameters, is_refused):
    if is_refused:
        with pytest.raises(irpy.UnsupportedError, match='@abs.*abi="c"'):
            irpy.compile(irpy.parse(importing(parameters)))
        irpy.compile(irpy.parse(importing(parameters) + IDENT))
    else:
        assert "f" in irpy.compile(irpy.parse(importing(parameters)))


def test_a_small_class_of_cxx_may_come_in_memory(tmp_path):
    irpy.emit_object(irpy.parse(importing(["ptr sret({ ptr })"], "_Z4makev")), tmp_path / "out.o")
    assert b"_Z4makev" in (tmp_path / "out.o").read_bytes()
