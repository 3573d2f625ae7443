"""Cloning and comparing instructions: every opcode, with every flag that LLVM allows it."""

import re
import typing

import everything
import pytest

import irpy
from oracle import assert_round_trip, llvm_accepts, raises_unchanged

OPCODES = typing.get_args(irpy.Opcode)
FLAGS = typing.get_args(irpy.Flag)


def body(inst):
    """The text without the result's name."""
    text = str(inst).splitlines()
    text = " ".join(line.strip() for line in text if "#dbg_" not in line)
    return text if inst.type.is_void else text.partition(" = ")[2]


def flags_that_llvm_allows(opcode):
    head = f"%{opcode} = {'tail ' * (opcode == 'call')}{opcode} "
    text = everything.TEXT.replace("add nsw", "add")
    if head not in text:
        return []
    return [flag for flag in FLAGS if llvm_accepts(text.replace(head, f"{head}{flag} "))]


@pytest.mark.parametrize("opcode", OPCODES)
def test_every_opcode_with_every_flag(opcode):
    m = everything.load()
    inst = everything.find(m, opcode)
    allowed = flags_that_llvm_allows(opcode)
    for flag in set(FLAGS) - set(allowed):
        with raises_unchanged(m, irpy.IRValueError, match=flag):
            inst.flags = {flag}
    inst.flags = ()
    plain = inst.clone()
    for flags in [[], *([flag] for flag in allowed), allowed]:
        inst.flags = flags
        assert inst.flags == set(flags) - ({"nusw"} if "inbounds" in flags else set())
        copy = inst.clone()
        assert type(copy) is type(inst) and copy != inst
        assert (copy.block, copy.name, copy.uses) == (None, "", ())
        copy.insert_before(inst)
        texts = [re.sub(r"%\d+", "%n", body(each)) for each in (copy, inst)]
        copy.detach()
        assert (copy.flags, copy.operands, texts[0]) == (inst.flags, inst.operands, texts[1])
        assert copy.is_identical_to(inst) and copy.is_identical_to_when_defined(inst)
        assert inst.is_identical_to(plain) == (not flags)
        assert inst.is_identical_to_when_defined(plain)
        copy.intersect_flags(plain)
        assert copy.flags == frozenset() and copy.is_identical_to(plain)
    assert_round_trip(m)


def test_different_instructions_are_never_identical():
    distinct = {body(inst): inst for inst in everything.instructions(everything.load())}.values()
    for a in distinct:
        assert [b for b in distinct if a.is_identical_to_when_defined(b)] == [a]


@pytest.mark.parametrize(
    ("opcode", "field", "value"),
    [
        ("icmp", "predicate", "ugt"),
        ("fcmp", "predicate", "une"),
        ("alloca", "align", 64),
        ("alloca", "inalloca", True),
        ("load", "align", 8),
        ("load", "volatile", True),
        ("load", "ordering", None),
        ("load", "syncscope", "singlethread"),
        ("store", "ordering", "release"),
        ("fence", "ordering", "acquire"),
        ("cmpxchg", "weak", False),
        ("cmpxchg", "failure_ordering", "acquire"),
        ("atomicrmw", "operation", "umax"),
        ("shufflevector", "mask", (0, 7)),
        ("call", "tail", None),
        ("call", "calling_convention", "fastcc"),
        ("landingpad", "cleanup", False),
    ],
)
def test_a_changed_detail_is_kept_by_a_clone_and_breaks_identity(opcode, field, value):
    m = everything.load()
    inst = everything.find(m, opcode)
    before = inst.clone()
    setattr(inst, field, value)
    assert getattr(inst, field) == getattr(inst.clone(), field) == value
    assert not inst.is_identical_to(before) and not inst.is_identical_to_when_defined(before)
    assert_round_trip(m)


def pair(first, second):
    m = irpy.parse(f"""
        declare i32 @g(i32)
        define void @f(ptr %p, i32 %x, float %y) {{
          %a = {first}
          %b = {second}
          ret void
        }}
        !0 = !{{i32 0, i32 5}}
        !1 = !{{i32 1, i32 9}}
        !2 = !{{}}
    """)
    return m.function("f").instructions[:2]


def test_identity_sees_attributes_and_bundles_but_not_metadata():
    for other in ("call i32 @g(i32 noundef %x)", "call i32 @g(i32 %x) cold", 'call i32 @g(i32 %x) [ "a"() ]'):
        a, b = pair("call i32 @g(i32 %x)", other)
        assert not a.is_identical_to_when_defined(b)
    a, b = pair("load i32, ptr %p", "load i32, ptr %p, !range !0")
    assert a.is_identical_to(b)


def test_identity_sees_the_blocks_of_a_phi():
    phi = everything.find(everything.load(), "phi")
    copy = phi.clone()
    copy.replace_incoming_block(phi.block, phi.function.entry)
    assert copy.operands == phi.operands and not copy.is_identical_to_when_defined(phi)


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        ("add nuw nsw i32 %x, 1", "add nsw i32 %x, 1", "add nsw i32 %x, 1"),
        ("fneg fast float %y", "fneg nnan nsz float %y", "fneg nnan nsz float %y"),
        (
            "getelementptr inbounds i8, ptr %p, i32 %x",
            "getelementptr nusw nuw i8, ptr %p, i32 %x",
            "getelementptr nusw i8, ptr %p, i32 %x",
        ),
        ("load i32, ptr %p, !range !0, !noundef !2", "load i32, ptr %p, !range !1, !noundef !2", "load i32, ptr %p, align 4, !noundef !0"),
    ],
)  # fmt: skip
def test_intersection_keeps_what_both_have(first, second, common):
    a, b = pair(first, second)
    flags = b.flags
    a.intersect_flags(b)
    assert body(a) == common and b.flags == flags
