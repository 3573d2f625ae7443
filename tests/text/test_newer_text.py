"""Text from after LLVM 22, and the corners of LLVM 22's own that need an upgrade or a merge."""

import pickle
import struct
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import irpy
from oracle import assert_round_trip, llvm_text, normalize


def reads_as(newer, older):
    assert normalize(irpy.parse(newer)) == normalize(llvm_text(older))


@pytest.mark.parametrize(
    ("ty", "newer", "older"),
    [
        ("float", "1.000000e-01", "0x3FB99999A0000000"),
        ("float", "-7.300000e-04", "0xBF47EBAF20000000"),
        # Rounding to a double first would make a tie of this.
        ("float", "1.0000000596046447753906251", "0x3FF0000020000000"),
        ("half", "1.000000e-01", "0xH2E66"),
        ("bfloat", "1.000000e-01", "0xR3DCD"),
        ("x86_fp80", "1.000000e-01", "0xK3FFBCCCCCCCCCCCCCCCD"),
        ("fp128", "1.000000e-01", "0xL999999999999999A3FFB999999999999"),
        ("ppc_fp128", "-1.500000e+00", "0xMBFF80000000000000000000000000000"),
        ("half", "f0x3c00", "1.0"),
        ("float", "f0x3E800000", "0.25"),
        ("double", "f0x400921FB54442D18", "0x400921FB54442D18"),
        ("x86_fp80", "f0x3FFF8000000000000001", "0xK3FFF8000000000000001"),
        ("fp128", "f0x3FFF0000000000000000000000000001", "0xL00000000000000013FFF000000000000"),
        ("ppc_fp128", "f0x3C900000000000003FF0000000000000", "0xM3FF00000000000003C90000000000000"),
        ("float", "0x1.8p3", "12.0"),
        ("double", "-0x1.p-1074", "0x8000000000000001"),
        ("float", "+inf", "0x7FF0000000000000"),
        ("float", "inf", "0x7FF0000000000000"),
        ("x86_fp80", "-inf", "0xKFFFF8000000000000000"),
        ("ppc_fp128", "-inf", "0xMFFF00000000000000000000000000000"),
        ("half", "-qnan", "0xHFE00"),
        ("double", "nan", "0x7FF8000000000000"),
        ("fp128", "+nan(0xdeadbeef)", "0xL00000000DEADBEEF7FFF800000000000"),
        ("float", "+snan(0x1)", "0x7FF0000020000000"),
        ("x86_fp80", "-snan(0x2000000000000000)", "0xKFFFFA000000000000000"),
    ],
)
def test_a_float_is_what_llvm_22_spells_otherwise(ty, newer, older):
    template = "@one = global {0} {1}\n@many = global [2 x {0}] [{0} {1}, {0} {1}]\n"
    reads_as(template.format(ty, newer), template.format(ty, older))


@given(st.integers(1_000_000, 9_999_999), st.integers(-44, 37))
def test_a_short_decimal_is_the_nearest_float(digits, exponent):
    text = f"{digits // 10**6}.{digits % 10**6:06}e{exponent:+03}"
    read = irpy.parse(f"@x = global float {text}").globals[0].initializer.value
    (bits,) = struct.unpack("I", struct.pack("f", read))
    below, at, above = (abs(Fraction(it) - Fraction(text)) for it in struct.unpack("3f", struct.pack("3I", bits - 1, bits, bits + 1)))  # fmt: skip
    assert at <= min(below, above)


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ("denormal_fpenv(preservesign)", '"denormal-fp-math"="preserve-sign,preserve-sign"'),
        ("denormal_fpenv(float: ieee|dynamic)", '"denormal-fp-math-f32"="ieee,dynamic"'),
        (
            "denormal_fpenv(positivezero|ieee, float: dynamic) nounwind",
            'nounwind "denormal-fp-math"="positive-zero,ieee" "denormal-fp-math-f32"="dynamic,dynamic"',
        ),
        ("memory(readwrite, target_mem: none)", "memory(readwrite, target_mem0: none, target_mem1: none)"),
        ("nooutline", '"nooutline"'),
    ],
)
@pytest.mark.parametrize(
    "template", ["declare void @f() {}", "declare void @f() #0\nattributes #0 = {{ {} }}"]
)
def test_an_attribute_is_what_llvm_22_spells_otherwise(template, newer, older):
    reads_as(template.format(newer), template.format(older))


def test_other_spellings():
    reads_as('module asm\n  "one"\n  "two"', 'module asm "one"\nmodule asm "two"')
    reads_as("@v = global <2 x ptr> splat (ptr null)", "@v = global <2 x ptr> zeroinitializer")
    labels = "define void @f() {\ninf:\n  br label %-nan\n-nan:\n  br label %f0x1\nf0x1:\n  ret void\n}"
    reads_as(labels, labels)


@pytest.mark.parametrize("backend", ["cranelift", "llvm", "interpreter"])
@pytest.mark.parametrize("modes", ["preservesign", "dynamic, float: positivezero|ieee"])
def test_a_function_with_a_denormal_mode_runs(backend, modes):
    text = f"define float @f(float %x) denormal_fpenv({modes}) {{ %r = fmul float %x, f0x3F000000  ret float %r }}"
    assert irpy.compile(irpy.parse(text), backend=backend)["f"](3.0) == 1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@x = global float 1.0e39", "no number so large"),
        ("@x = global half 1.0e-9", "no number so small"),
        ("@x = global float f0x3C00", "a hexadecimal digit for every four"),
        ("@x = global float 0x3FB999999999999A", "hold these bits exactly"),
        ("@x = global float +snan(0x0)", "no such payload"),
        ("@x = global half +nan(0x200)", "no such payload"),
        ("@x = global float 0x1.8", "no well-formed number"),
        (f"@x = global float 0.{'3' * 1000}", "at most 1,000"),
        ("@x = global i32 -inf", "no constant of type i32"),
        ("declare void @f() denormal_fpenv(flush)", "one of ieee, preservesign"),
        ("declare void @f() denormal_fpenv(ieee, double: ieee)", "`float:`"),
        ("declare void @f() noipa", "the attribute `noipa` came after LLVM 22"),
        ("attributes #0 = { flatten }", "the attribute `flatten` came after LLVM 22"),
        ("declare void @f(b8)", "the byte type `b8` came after LLVM 22"),
        ("declare void @f(ptr dead_on_return(8))", "`dead_on_return` with a size came after"),
        ('module asm(target_cpu: "x86-64") "nop"', "`module asm` with a target of its own came after"),
        ("define void @f() { sitofp nsz i8 0 to float  ret void }", "flag on `sitofp` came after"),
        ("define void @f() { uitofp nneg fast i8 0 to float  ret void }", "flag on `uitofp` came after"),
        ('target datalayout = "po1:64:64"', "null pointer's bits came after"),
        ("!0 = !DILabel(scope: !0, file: null, line: 1)", "needs the field `name`"),
    ],
    ids=lambda it: it[:50],
)
def test_the_rest_is_refused_by_name(text, message):
    with pytest.raises(irpy.ParseError, match=message):
        irpy.parse(text)


def test_a_label_is_printed_so_that_llvm_reads_it(m, ctx):
    scope = ctx.md_node("DISubprogram", name="f", spFlags=0)
    m.set_named_metadata("labels", [ctx.md_node("DILabel", scope=scope, name="here")])
    assert 'name: "here"' in llvm_text(m)
    assert str(pickle.loads(pickle.dumps(m))) == str(irpy.parse(str(m))) == str(m)


def test_the_old_splice_is_upgraded_as_in_llvm():
    text = """
        declare <4 x i32> @llvm.vector.splice.v4i32(<4 x i32>, <4 x i32>, i32)
        declare <4 x float> @llvm.experimental.vector.splice.v4f32(<4 x float>, <4 x float>, i32)
        define void @f(<4 x i32> %a, <4 x float> %b, <vscale x 2 x i8> %c) {
          %x = tail call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %a, <4 x i32> zeroinitializer, i32 -1)
          %y = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %x, <4 x i32> %a, i32 0)
          %z = call fast <4 x float> @llvm.experimental.vector.splice.v4f32(<4 x float> %b, <4 x float> %b, i32 3)
          %w = call <vscale x 2 x i8> @llvm.vector.splice.nxv2i8(<vscale x 2 x i8> %c, <vscale x 2 x i8> %c, i32 -2)
          ret void
        }"""
    reads_as(text, text)


MEMBERS = """
!all = !{!2, !3, !4, !5, !6, !7, !8, !9, !10}
!0 = !DICompositeType(tag: DW_TAG_class_type, name: "A", identifier: "_ZTS1A")
!1 = !DICompositeType(tag: DW_TAG_class_type, name: "local")
!2 = !DIDerivedType(tag: DW_TAG_member, name: "x", scope: !0, baseType: null, size: 8)
!3 = !DIDerivedType(tag: DW_TAG_member, name: "x", scope: !0, baseType: null, size: 16)
!4 = !DIDerivedType(tag: DW_TAG_member, name: "x", scope: !1, baseType: null, size: 8)
!5 = !DIDerivedType(tag: DW_TAG_member, name: "x", scope: !1, baseType: null, size: 16)
!6 = !DISubprogram(name: "f", linkageName: "_ZN1A1fEv", scope: !0, spFlags: 0)
!7 = !DISubprogram(name: "g", linkageName: "_ZN1A1fEv", scope: !0, spFlags: 0)
!8 = !DISubprogram(name: "g", linkageName: "_ZN1A1gEv", scope: !0, spFlags: 0)
!9 = !{!2, !6}
!10 = !{!3, !7}
"""


def test_members_of_one_class_are_merged_as_in_llvm():
    reads_as(MEMBERS, MEMBERS)
    assert_round_trip(irpy.parse(MEMBERS))


def test_merging_leaves_the_other_modules_of_a_context_alone(ctx):
    other = irpy.parse(MEMBERS.replace('!2 = !DIDerivedType(tag: DW_TAG_member, name: "x"', '!2 = !DIDerivedType(tag: DW_TAG_member, name: "y"'), context=ctx)  # fmt: skip
    before = str(other)
    irpy.parse(MEMBERS, context=ctx).verify()
    ctx._check_invariants()
    assert str(other) == before
