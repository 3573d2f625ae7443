"""Types belong to their context, print as LLVM's do, and have LLVM's sizes, alignments and offsets."""

import llvmlite.binding as llvm
import pytest
from random_modules import Generator

import irpy
from oracle import assert_round_trip, llvm_module

BUILT_IN = "void label metadata token ptr x86_amx i1 i8 i16 i32 i64 i128 half bfloat float double x86_fp80 fp128 ppc_fp128"

LAYOUTS = {
    "host": None,
    "empty": "",
    "i386": "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32-S128",
    "aarch64": "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
    "arm": "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
    "s390x": "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64",
    "avr": "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8-a:8",
    "odd": "p:24:32-p1:128:128:128:64-i24:64-i200:256-f16:64-v24:8-v96:256-a:64",
}


def made(ctx):
    return {
        **{name: getattr(ctx, name) for name in BUILT_IN.split()},
        "i7": ctx.int_type(7),
        "ptr addrspace(1)": ctx.pointer_type(address_space=1),
        "[0 x i8]": ctx.array_type(ctx.i8, 0),
        "[18446744073709551615 x i8]": ctx.array_type(ctx.i8, 2**64 - 1),
        "<4 x float>": ctx.vector_type(ctx.float, 4),
        "<vscale x 4 x float>": ctx.vector_type(ctx.float, 4, scalable=True),
        "{}": ctx.struct_type([]),
        "{ i32, ptr }": ctx.struct_type([ctx.i32, ctx.ptr]),
        "<{ i32, ptr }>": ctx.struct_type([ctx.i32, ctx.ptr], packed=True),
        "i32 (ptr)": ctx.function_type(ctx.i32, [ctx.ptr]),
        "i32 (ptr, ...)": ctx.function_type(ctx.i32, [ctx.ptr], vararg=True),
        "void (...)": ctx.function_type(ctx.void, [], vararg=True),
        'target("spirv.Image", float, 1)': ctx.target_ext_type("spirv.Image", types=[ctx.float], ints=[1]),
    }


def test_equal_types_are_one_object_in_a_context_and_none_across(ctx):
    first, again, foreign = made(ctx), made(ctx), made(irpy.Context())
    assert len({*first.values(), *again.values()}) == len(first)
    for text, ty in first.items():
        assert str(ty) == text
        assert ty == again[text] == ctx.parse_type(text)
        assert ty != foreign[text]
        assert ty.context == ctx != foreign[text].context
    assert ctx.int_type(32) == ctx.i32
    assert ctx.pointer_type() == ctx.ptr


def test_contexts_share_nothing(ctx):
    other = irpy.Context()
    before = other.stats()
    made(ctx)
    ctx.named_struct("S").set_body([ctx.i8])
    assert other.stats() == before
    assert other.named_struct("S").name == "S"


def test_named_structs_are_distinct_by_name(m, ctx):
    structs = [ctx.named_struct(name) for name in ("A", "B", "Opaque", "Opaque too")]
    for struct in structs[:2]:
        struct.set_body([ctx.i32])
    assert len({*structs, ctx.struct_type([ctx.i32])}) == 5
    assert [(s.is_opaque, s.is_sized) for s in structs[1:3]] == [(False, True), (True, False)]
    for struct in structs:
        m.add_global(struct.name, struct)
    assert_round_trip(m)


@pytest.mark.parametrize(
    "line",
    """ctx.int_type(0); ctx.int_type(-1); ctx.int_type(8.0); ctx.array_type(ctx.void, 1); ctx.array_type(ctx.i8, -1);
    ctx.array_type(ctx.label, 1); ctx.array_type(signature, 1); ctx.array_type(ctx.token, 1); ctx.array_type(8, ctx.i8);
    ctx.vector_type(ctx.i8, 0); ctx.vector_type(filled, 2); ctx.vector_type(ctx.vector_type(ctx.i8, 2), 2);
    ctx.struct_type([ctx.void]); ctx.struct_type([signature]); ctx.struct_type([ctx.metadata]); ctx.struct_type([1]);
    ctx.function_type(ctx.void, [ctx.void]); ctx.function_type(signature, []); ctx.function_type(ctx.label, []);
    ctx.function_type(ctx.void, [signature]); ctx.pointer_type(address_space=-1); filled.set_body([ctx.i64]);
    empty.set_body([empty]); empty.set_body([ctx.array_type(ctx.struct_type([empty]), 2)]); empty.set_body([ctx.void]);
    ctx.struct_type([]).set_body([ctx.i8]); ctx.target_ext_type("t", ints=[2**32]);
    layout.size_of(empty); layout.size_of(ctx.void); layout.align_of(signature); layout.offset_of(filled, 1);
    layout.offset_of(filled, -1); layout.offset_of(ctx.i8, 0); layout.offset_of(empty, 0)""".replace(
        "\n    ", " "
    ).split("; "),
)
def test_a_type_that_cannot_be(m, ctx, line):
    empty, filled = ctx.named_struct("Empty"), ctx.named_struct("Filled")
    filled.set_body([ctx.i8])
    scope = {"ctx": ctx, "empty": empty, "filled": filled, "layout": m.data_layout}
    with pytest.raises((irpy.IRTypeError, irpy.IRValueError)):
        eval(line, scope | {"signature": ctx.function_type(ctx.void, [])})
    assert empty.is_opaque
    assert filled.elements == (ctx.i8,)


def test_a_new_module_is_for_the_host(m):
    llvm.initialize_native_target()
    machine = llvm.Target.from_triple(m.triple).create_target_machine()
    assert str(m.data_layout) == str(machine.target_data)


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_sizes_alignments_and_offsets_are_llvms(text):
    generator = Generator(seed=0)
    m = generator.module
    if text is not None:
        m.data_layout = text
    types = [generator.member() for _ in range(600)] + [generator.aggregate() for _ in range(300)]
    for index, ty in enumerate(types):
        m.add_global(f"g{index}", ty)
    ours, theirs = m.data_layout, llvm.create_target_data(str(m.data_layout))
    module = llvm_module(m)
    for ty, variable in zip(types, module.global_variables, strict=True):
        twin = variable.global_value_type
        assert (ours.size_of(ty), ours.align_of(ty)) == (
            theirs.get_abi_size(twin),
            theirs.get_abi_alignment(twin),
        ), ty
        for index in range(len(ty.elements) if ty.is_struct else 0):
            assert ours.offset_of(ty, index) == theirs.get_element_offset(twin, index), ty


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_default_alignments_are_llvms(text):
    generator = Generator(seed=1)
    m, ctx = generator.module, generator.ctx
    if text is not None:
        m.data_layout = text
    f = m.add_function("f", ctx.function_type(ctx.void, [ctx.ptr]), address_space=0)
    b = irpy.Builder(f.add_block())
    for ty in (generator.member() for _ in range(200)):
        b.store(b.load(ty, f.args[0]), b.alloca(ty))
    b.atomicrmw("add", f.args[0], ctx.i64.zero)
    b.cmpxchg(f.args[0], ctx.i128.zero, 1)
    b.ret()
    bare = "\n".join(line.partition(", align ")[0] for line in str(m).splitlines())
    theirs = next(next(llvm_module(bare).functions).blocks).instructions
    assert [str(inst).strip() for inst in f.instructions] == [str(inst).strip() for inst in theirs]


@pytest.mark.parametrize("text", ["x", "i64:63", "p:0:8", "e-", "i8:16", "p:32:32:16"])
def test_a_bad_data_layout_raises(m, text):
    before = str(m.data_layout)
    with pytest.raises(irpy.IRValueError):
        m.data_layout = text
    assert str(m.data_layout) == before
