"""`Module.link` beside LLVM's linker, and copies of modules and functions."""

import itertools
import re

import everything
import llvmlite.binding as llvm
import pytest

import irpy
from oracle import assert_round_trip, llvm_parse, llvm_text, raises_unchanged

LINKAGES = "external weak weak_odr linkonce linkonce_odr internal private available_externally".split()


def essence(text):
    """The definitions in any order, whatever suffix a renamed local symbol got."""
    text = re.sub(r"(@\w+)\.\d+", r"\1.N", re.sub(r"(?m)^(;|source_filename).*\n", "", text))
    return sorted(re.findall(r"(?ms)^define.*?^}|^\S[^\n]*", text))


def assert_links_as_llvm(ours, theirs):
    context = llvm.create_context()
    expected = llvm_parse(ours, context)
    m = irpy.parse(ours)
    try:
        expected.link_in(llvm_parse(theirs, context))
    except RuntimeError:
        with raises_unchanged(m, irpy.LinkError):
            m.link(irpy.parse(theirs))
        return
    for target, other in (
        (m, irpy.parse(theirs)),
        (twin := m.clone(), irpy.parse(theirs, context=twin.context)),
    ):
        before = str(other)
        target.link(other)
        assert essence(llvm_text(target)) == essence(str(expected))
        assert str(other) == before
        target.context._check_invariants()


def function(linkage, result, user):
    use = f"define i32 @{user}() {{\n %r = call i32 @f()\n ret i32 %r\n}}\n" if user else ""
    if linkage.startswith("declare"):
        return f"{linkage} i32 @f()\n{use}"
    return f"define {linkage} i32 @f() {{\n ret i32 {result}\n}}\n{use}"


@pytest.mark.parametrize("used", [True, False])
def test_every_pair_of_function_linkages(used):
    kinds = [*LINKAGES, "declare", "declare extern_weak"]
    for ours, theirs in itertools.product(kinds, repeat=2):
        assert_links_as_llvm(function(ours, 1, "a"), function(theirs, 2, "b" * used))


def test_every_pair_of_variables():
    forms = [
        "global i32 {}",
        "weak global i64 {}",
        "linkonce_odr hidden constant i32 {}",
        "internal global i8 {}",
    ]
    forms += ["common global i32 0, align 8", "common global [9 x i8] zeroinitializer, align 2"]
    forms += [
        "external global i32",
        "external unnamed_addr constant i32",
        "weak protected unnamed_addr global i32 {}",
    ]
    for ours, theirs in itertools.product(forms, repeat=2):
        assert_links_as_llvm(
            f"@g = {ours.format(1)}\n@a = global ptr @g", f"@g = {theirs.format(2)}\n@b = global ptr @g"
        )


def test_every_pair_of_comdats():
    kinds = ["any", "largest", "samesize", "exactmatch"]
    for ours, theirs, value in itertools.product(kinds, kinds, ["i32 1", "i32 2", "i64 2"]):
        assert_links_as_llvm(
            f"$c = comdat {ours}\n@c = weak global i32 1, comdat\n@a = global ptr @c",
            f"$c = comdat {theirs}\n@c = weak global {value}, comdat\n@b = global ptr @c",
        )


def test_every_pair_of_module_flags():
    flags = [f'i32 {kind}, !"k", i32 {value}' for kind in (1, 2, 4, 7, 8) for value in (1, 2)]
    for ours, theirs in itertools.product(flags, repeat=2):
        assert_links_as_llvm(*(f"!llvm.module.flags = !{{!0}}\n!0 = !{{{flag}}}" for flag in (ours, theirs)))


CONSTRUCTOR = """@llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 1, ptr @{0}, ptr null }}]
define internal void @{0}() {{
 ret void
}}"""


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (CONSTRUCTOR.format("x"), CONSTRUCTOR.format("y")),
        ("@a = appending global [1 x i8] [i8 1]", "@a = appending global [1 x i16] [i16 2]"),
        ("@a = appending global [1 x i8] [i8 1]", "@a = global i8 2"),
        (
            "",
            "$c = comdat any\n@c = linkonce global i8 1, comdat\n@d = linkonce global i8 2, comdat($c)\n@e = global ptr @d",
        ),
        ("declare void @f(i8)\n@a = global ptr @f", "@f = global i32 1"),
        ("@x = external global i8\n@a = global ptr @x", "@y = internal global i8 1\n@x = alias i8, ptr @y"),
        ('module asm "one"', 'target triple = "wasm32-unknown-unknown"\nmodule asm "two"'),
    ],
)
def test_other_rules(ours, theirs):
    assert_links_as_llvm(ours, theirs)


def test_a_declaration_keeps_its_handle_when_it_is_defined():
    m = irpy.parse(function("declare", 0, "a"))
    f = m.function("f")
    m.link(irpy.parse(function("external", 7, "")))
    assert not f.is_declaration and m.function("f") == f


def test_structs_of_one_name_and_two_bodies_stay_apart():
    m = irpy.parse("%T = type { i8 }\n@a = global %T { i8 1 }")
    m.link(irpy.parse("%T = type { i16 }\n@b = global %T { i16 1 }"))
    assert len({g.value_type for g in m.globals}) == 2
    assert_round_trip(m)


def test_an_opaque_struct_takes_the_body_of_its_namesake():
    m = irpy.parse("%T = type opaque\n@a = external global %T")
    m.link(irpy.parse("%T = type { i8 }\n@a = global %T { i8 1 }"))
    assert "%T = type { i8 }\n\n@a = global %T { i8 1 }" in str(m)


def test_a_module_cannot_be_linked_with_itself(m):
    with raises_unchanged(m, irpy.IRValueError):
        m.link(m)


@pytest.mark.parametrize("company", [False, True])
def test_a_clone_prints_the_same_and_shares_nothing(company):
    m = everything.load()
    if company:
        irpy.Module(context=m.context)
    text = str(m)
    for context in (None, m.context, irpy.Context()):
        copy = m.clone(context=context)
        assert str(copy) == text and (copy.context is m.context) == (context is m.context)
        copy.context._check_invariants()
        copy.erase()
        assert str(m) == text


def test_a_clone_of_each_function_verifies():
    m = everything.load()
    for f in m.functions:
        if not f.is_declaration:
            copy = f.clone(name=f"{f.name}.copy")
            assert [inst.opcode for inst in copy.instructions] == [inst.opcode for inst in f.instructions]
            with raises_unchanged(m, irpy.IRValueError):
                f.clone(name=copy.name)
    llvm_text(m)
    m.context._check_invariants()
