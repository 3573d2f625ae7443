"""Edge values of every width and float type: the interpreter against LLVM's constant folder."""

import itertools
import re

import integer_model as model
import llvmlite.binding as llvm
import pytest
from interpreting import function

import irpy
from oracle import llvm_module

# The widths of the exponent and of the stored significand.
FLOATS = {
    "half": (5, 10),
    "bfloat": (8, 7),
    "float": (8, 23),
    "double": (11, 52),
    "x86_fp80": (15, 64),
    "fp128": (15, 112),
}
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()


def width(ty):
    return 1 + sum(FLOATS[ty]) if ty in FLOATS else int(ty[1:])


def float_edges(ty):
    exponent_bits, stored = FLOATS[ty]
    fraction_bits = stored - (ty == "x86_fp80")
    top, bias, half, ones = (
        2**exponent_bits - 1,
        2 ** (exponent_bits - 1) - 1,
        2 ** (fraction_bits - 1),
        2**fraction_bits - 1,
    )

    def bits(exponent, fraction, sign=0):
        leading = (exponent > 0 and ty == "x86_fp80") << fraction_bits
        return (sign << exponent_bits | exponent) << stored | leading | fraction

    either_sign = [(0, 0), (bias, 0), (bias + 1, half // 2), (bias + 7, 0), (top, 0)]
    positive = [
        (0, 1),
        (1, 0),
        (bias - 1, 0),
        (bias - 2, ones // 3),
        (bias, half),
        (top - 1, ones),
        (top, half),
    ]
    return [bits(*it, sign) for it in either_sign for sign in (0, 1)] + [bits(*it) for it in positive]


def is_nan(bits, ty):
    return ty in FLOATS and bits % 2 ** (width(ty) - 1) > float_edges(ty)[8]


def folded_by_llvm(lines):
    """The constants of the volatile stores in a function, after LLVM has simplified it."""
    module = llvm_module("define void @f(ptr %p) {\n" + "\n".join(lines) + "\nret void\n}")
    passes = llvm.create_new_module_pass_manager()
    passes.add_instruction_combine_pass()
    passes.run(module, folded_by_llvm.builder)
    return re.findall(r"store volatile i\d+ (\S+),", str(module))


@pytest.fixture(scope="module", autouse=True)
def pass_builder():
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    folded_by_llvm.builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options())


def compare(template, operand_types, result_type):
    """`template` has `{0}`, `{1}`... for its operands. Returns how many results LLVM gave."""
    n = width(result_type)

    def lines(tag, operands):
        names = [f"%x{tag}.{i}" for i in range(len(operands))]
        return [
            *(
                f"{x} = bitcast i{width(ty)} {bits} to {ty}"
                for x, ty, bits in zip(names, operand_types, operands, strict=True)
            ),
            f"%y{tag} = {template.format(*names)}",
            f"%z{tag} = bitcast {result_type} %y{tag} to i{n}",
        ]

    edges = [float_edges(ty) if ty in FLOATS else model.operands(width(ty)) for ty in operand_types]
    cases = list(itertools.product(*edges))[:: 17 + 2 if len(edges) == 3 else 1]
    answers = folded_by_llvm(
        line
        for i, case in enumerate(cases)
        for line in [*lines(i, case), f"store volatile i{n} %z{i}, ptr %p"]
    )
    names = [f"%a{i}" for i in range(len(operand_types))]
    parameters = ", ".join(f"i{width(ty)} {name}" for ty, name in zip(operand_types, names, strict=True))
    f = function(f"i{n} ({parameters})", ";".join([*lines("", names), f"ret i{n} %z"]))
    compared = 0
    for case, answer in zip(cases, answers, strict=True):
        if answer.startswith("%") or answer == "undef":
            continue
        compared += 1
        try:
            run = f.run(*case)
        except irpy.UndefinedBehavior:
            assert answer == "poison", (template, case)
            continue
        if answer == "poison" or run.result is irpy.POISON:
            assert (answer, run.result) == ("poison", irpy.POISON), (template, case)
            continue
        wanted = int({"true": "1", "false": "0"}.get(answer, answer)) % 2**n
        allowed = {run.result % 2**n, f.run(*case, choices=1).result % 2**n}
        if "nan" in run.arbitrary and is_nan(wanted, result_type):
            assert any(is_nan(bits, result_type) for bits in allowed), (template, case)
        else:
            assert wanted in allowed and (run.arbitrary or len(allowed) == 1), (template, case)
    return compared


@pytest.mark.parametrize("ty", ["i7", "i32", "i64", "i128", "i176"])
def test_integer_operations(ty):
    for op in model.BINARY_FLAGS:
        assert compare(f"{op} {ty} {{0}}, {{1}}", [ty, ty], ty)
    for name in ["smin", "umax", "sadd.sat", "usub.sat", "scmp"]:
        assert compare(f"call {ty} @llvm.{name}({ty} {{0}}, {ty} {{1}})", [ty, ty], ty)
    for name in ["ctpop", "bitreverse", *(["bswap"] if ty != "i7" else [])]:
        assert compare(f"call {ty} @llvm.{name}({ty} {{0}})", [ty], ty)
    assert compare(f"call {ty} @llvm.smul.fix.sat({ty} {{0}}, {ty} {{1}}, i32 3)", [ty, ty], ty)


@pytest.mark.parametrize("ty", FLOATS)
def test_float_operations(ty):
    for op in ["fadd", "fsub", "fmul", "fdiv", "frem"]:
        assert compare(f"{op} {ty} {{0}}, {{1}}", [ty, ty], ty)
    assert compare(f"fneg {ty} {{0}}", [ty], ty)
    for predicate in FLOAT_PREDICATES:
        assert compare(f"fcmp {predicate} {ty} {{0}}, {{1}}", [ty, ty], "i1")


@pytest.mark.parametrize("ty", FLOATS)
def test_float_intrinsics(ty):
    for arity, names in enumerate(
        [
            "fabs floor ceil trunc round roundeven rint",
            "copysign minnum maxnum minimum maximum minimumnum maximumnum",
            "fma fmuladd",
        ],
        1,
    ):
        operands = ", ".join(f"{ty} {{{i}}}" for i in range(arity))
        # LLVM folds the rounding intrinsics on these three types only.
        folded = names.split() if arity > 1 or ty in ("half", "float", "double") else ["fabs"]
        for name in folded:
            assert compare(f"call {ty} @llvm.{name}({operands})", [ty] * arity, ty), name
    assert compare(f"call {ty} @llvm.ldexp({ty} {{0}}, i32 {{1}})", [ty, "i32"], ty)
    for bit in range(10):
        assert compare(f"call i1 @llvm.is.fpclass({ty} {{0}}, i32 {1 << bit})", [ty], "i1")


@pytest.mark.parametrize("ty", FLOATS)
def test_conversions(ty):
    for other in FLOATS:
        if width(other) != width(ty):
            op = "fpext" if width(other) > width(ty) else "fptrunc"
            assert compare(f"{op} {ty} {{0}} to {other}", [ty], other)
    for integer, sign in itertools.product(["i1", "i8", "i64", "i128", "i200"], "su"):
        assert compare(f"{sign}itofp {integer} {{0}} to {ty}", [integer], ty)
        assert compare(f"fpto{sign}i {ty} {{0}} to {integer}", [ty], integer)
        assert compare(f"call {integer} @llvm.fpto{sign}i.sat({ty} {{0}})", [ty], integer)


@pytest.mark.parametrize("ty", FLOATS)
def test_nnan_and_ninf_make_poison(ty):
    n, infinity = width(ty), float_edges(ty)[8]
    casts = f"%x = bitcast i{n} %a to {ty}; %y = bitcast i{n} %b to {ty}"
    for op in ["fadd", "fmul", "fdiv"]:
        plain, nnan, ninf = (
            function(
                f"i{n} (i{n} %a, i{n} %b)",
                f"{casts}; %r = {op} {flag} {ty} %x, %y; %z = bitcast {ty} %r to i{n}; ret i{n} %z",
            )
            for flag in ["", "nnan", "ninf"]
        )
        for a, b in itertools.product(float_edges(ty), repeat=2):
            result = plain(a, b)
            magnitudes = [bits % 2 ** (n - 1) for bits in (a, b, result)]
            assert nnan(a, b) == (irpy.POISON if max(magnitudes) > infinity else result)
            assert ninf(a, b) == (irpy.POISON if infinity in magnitudes else result)
