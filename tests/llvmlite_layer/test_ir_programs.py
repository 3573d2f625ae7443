"""Small programs that bend llvmlite's `ir`, each run on both libraries. LLVM must read the same module."""

import copy
import pickle
import re

import llvmlite.binding
import llvmlite.ir
import pytest

import irpy
from irpy.llvmlite import binding
from irpy.llvmlite import ir as layer
from oracle import llvm_text, sort_preds

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


class Start:
    """A module with `i32 @f(i32 %x, i32* %p)`, and a builder in its first block."""

    def __init__(self, ir):
        self.ir, self.i1, self.i8, self.i32, self.i64 = ir, *map(ir.IntType, (1, 8, 32, 64))
        self.m = ir.Module("m", context=ir.Context())
        self.f = ir.Function(self.m, ir.FunctionType(self.i32, [self.i32, self.i32.as_pointer()]), "f")
        self.x, self.p = self.f.args
        self.b = ir.IRBuilder(self.f.append_basic_block("entry"))

    def declare(self, name, module=None):
        return self.ir.Function(module or self.m, self.ir.FunctionType(self.i32, [self.i32]), name)


def as_llvm_reads(module):
    """Values that the program did not name have other numbers in each library."""
    core = irpy.parse(llvm_text(module))
    for f in core.functions:
        for value in (*f.args, *f.blocks, *f.instructions):
            if re.fullmatch(r"\.\d+", value.name):
                value.name = ""
    return sort_preds(str(core))


@program
def names_that_clash(s):
    with s.b.if_then(s.b.icmp_signed("<", s.x, s.x, "x")):
        s.b.add(s.x, s.x, "x")
    s.b.branch(again := s.f.append_basic_block("entry"))
    s.b.position_at_end(again)
    s.x.name = "x"
    s.b.ret(s.x)
    return [it.name for it in (*s.f.args, *s.f.blocks)], s.m.get_unique_name("f"), s.x.get_reference()


@program
def a_new_entry_before_a_block_that_is_branched_to(s):
    s.b.cbranch(s.b.icmp_signed("<", s.x, s.x), s.b.block, done := s.f.append_basic_block("done"))
    s.ir.IRBuilder(done).ret(s.x)
    s.ir.IRBuilder(s.f.insert_basic_block(0, "start")).branch(s.f.blocks[1])


@program
def blocks_that_are_dropped_and_moved(s):
    dead, last, middle = (s.f.append_basic_block(it) for it in ("dead", "last", "middle"))
    s.b.branch(middle)
    s.ir.IRBuilder(dead).add(s.x, s.x)
    s.ir.IRBuilder(middle).branch(last)
    s.ir.IRBuilder(last).ret(s.x)
    s.f.blocks.remove(dead)
    s.f.blocks.append(s.f.blocks.pop(1))


@program
def code_after_a_terminator(s):
    s.b.ret(s.x)
    doubled = s.b.add(s.x, s.x, "doubled")
    s.b.block.terminator = None
    s.b.ret(doubled)


@program
def an_instruction_list_that_is_edited(s):
    first, second = s.b.add(s.x, s.x, "first"), s.b.mul(s.x, s.x, "second")
    wrong = s.b.ret(first)
    items = s.b.block.instructions
    assert items == [first, second, wrong] and items[0] is first
    items.pop()
    items.reverse()
    s.b.block.terminator = None
    s.b.position_at_end(s.b.block)
    s.b.ret(second)


@program
def an_instruction_that_moves_to_another_block(s):
    total = s.b.add(s.x, s.x, "total")
    s.b.remove(total)
    s.b.branch(after := s.f.append_basic_block("after"))
    s.b.position_at_end(after)
    s.b._insert(total)
    s.b.ret(total)


@program
def a_second_builder_that_inserts_above(s):
    s.b.add(s.x, s.x, "one")
    other = s.ir.IRBuilder()
    other.position_at_start(s.b.block)
    other.alloca(s.i8, name="two")
    s.b.sub(s.x, s.x, "three")
    s.b.position_at_end(s.b.block)
    s.b.ret(s.x)


@program
def a_phi_that_gets_to_the_top_later(s):
    s.b.branch(after := s.f.append_basic_block("after"))
    s.b.position_at_end(after)
    total, phi = s.b.add(s.x, s.x), s.b.phi(s.i32, "phi")
    phi.add_incoming(s.i64(7), s.f.entry_basic_block)
    s.b.ret(s.b.mul(phi, phi))
    after.instructions.remove(total)


@program
def a_struct_that_is_used_before_it_has_a_body(s):
    node = s.m.context.get_identified_type("Node")
    make = s.ir.Function(s.m, s.ir.FunctionType(node, []), "make")
    head = s.ir.GlobalVariable(s.m, node, "head")
    s.b.store(s.b.call(make, []), head)
    node.set_body(s.i8, s.i32, node.as_pointer())
    node.packed = True
    head.initializer = node([1, 2, head])
    s.b.ret(s.b.load(s.b.gep(head, [s.i32(0), s.i32(1)])))


@program
def a_result_type_that_is_inferred_late(s):
    g = s.declare("g")
    b = s.ir.IRBuilder(g.append_basic_block("entry"))
    b.ret(b.sext(b.add(g.args[0], s.i32(-3), flags=["nsw"]), s.i64))
    g.return_value.type = g.ftype.return_type = s.i64
    s.b.ret(s.b.trunc(s.b.call(g, [s.x]), s.i32))


@program
def an_address_space_that_is_assigned_late(s):
    s.ir.GlobalVariable(s.m, s.i8, "g").addrspace = 3
    s.b.ret(s.x)


@program
def a_function_of_another_module_that_is_declared_later(s):
    s.b.ret(s.b.call(s.declare("g", s.ir.Module()), [s.x]))
    s.declare("g")


@program
def a_function_that_is_deleted_and_made_again(s):
    s.b.ret(s.b.call(g := s.declare("g"), [s.x]))
    s.ir.IRBuilder(g.append_basic_block()).ret(s.i8(1))
    del s.m.globals["g"]
    s.m.scope._useset.remove("g")
    s.declare("g")


@program
def calls_that_are_redirected(s):
    old, new = s.declare("old"), s.declare("new")
    call = s.b.call(old, [s.b.call(old, [s.i32(3)], tail=True)])
    s.b.ret(call)
    changed = s.ir.replace_all_calls(s.m, old, new)
    return len(changed), call.callee is new, changed[0].args == [s.i32(3)], call.args[0] is changed[0]


@program
def operands_and_flags_are_read_back(s):
    half = s.b.fmul(s.b.sitofp(s.x, s.ir.DoubleType()), s.ir.DoubleType()(0.5), flags=["fast"])
    load = s.b.load(s.b.gep(s.p, [s.x], inbounds=True), align=2)
    test = s.b.icmp_unsigned(">", load, s.x)
    s.b.ret(load)
    gep = load.operands[0]
    facts = half.opname, half.flags, str(half.operands[1]), half.operands[0].opname, test.op, load.align
    return facts, gep.pointer is s.p, gep.inbounds, str(gep.type), s.b.block.terminator.return_value is load


@program
def constants_as_text_and_as_expressions(s):
    ir, text = s.ir, s.ir.Constant(s.ir.ArrayType(s.i8, 5), bytearray(b'@a"\\\0'))
    g = ir.GlobalVariable(s.m, text.type, "a b")
    g.initializer = text
    second = g.gep([s.i32(0), s.i32(1)])
    size = ir.LiteralStructType([s.i8, s.i64]).as_pointer()(None).gep([s.i32(1)]).ptrtoint(s.i32)
    for value in (
        ir.Constant(s.i32, "17"),
        ir.FormattedConstant(second.type, second.get_reference()),
        second,
    ):
        s.b.store(value, s.b.alloca(value.type))
    s.b.ret(s.b.add(size, g.ptrtoint(s.i32).add(s.i32(2))))
    return str(text), str(second), str(ir.FloatType()(0.1)), s.i32(1) == s.i32(1), str(s.f.type)


@program
def constant_addresses_are_not_taken_for_null(s):
    g = s.ir.GlobalVariable(s.m, s.i64, "g").bitcast(s.p.type)
    for pair in ((g, s.p), (s.p, g), (g, g)):
        chosen = s.b.select(s.b.icmp_unsigned("<", *pair), *pair)
        s.b.call(s.f, [s.x, g])
        s.b.store(s.b.load(g), chosen)
        s.b.store(s.b.ptrtoint(s.b.gep(g, [s.i64(1)]), s.i32), g)
    s.b.ret(s.x)


@program
def text_that_looks_like_a_stand_in(s):
    text = bytearray(b", align 4294967296\n, align 4294967296, !0 = !{}\n%T = type {}")
    g = s.ir.GlobalVariable(s.m, s.ir.ArrayType(s.i8, len(text)), "g")
    g.initializer = g.value_type(text)
    s.b.ret(s.b.load(s.p))


@program
def classes_of_the_programs_own(s):
    class Quad(s.ir.Type):
        def _to_string(self):
            return "fp128"

    class Freeze(s.ir.Instruction):
        def descr(self, buf):
            buf.append(f"freeze {self.type} {self.operands[0].get_reference()}\n")

    s.b.alloca(Quad())
    s.b._insert(frozen := Freeze(s.b.block, s.i32, "freeze", [s.b.add(s.x, s.x)], "frozen"))
    s.b.ret(frozen)


@program
def exceptions_and_block_addresses(s):
    ir, blocks = s.ir, [s.f.append_basic_block(it) for it in ("normal", "pad", "done")]
    s.f.attributes.add("uwtable")
    s.f.attributes.personality = s.declare("personality")
    result = s.b.invoke(s.declare("g"), [s.x], *blocks[:2], attrs=["noinline"])
    ir.IRBuilder(blocks[0]).branch_indirect(ir.BlockAddress(s.f, blocks[2])).add_destination(blocks[2])
    s.b.position_at_end(blocks[1])
    pad = s.b.landingpad(ir.LiteralStructType([s.i8.as_pointer(), s.i32]), cleanup=True)
    pad.add_clause(ir.CatchClause(kind := ir.GlobalVariable(s.m, s.i8, "kind")))
    pad.add_clause(ir.FilterClause(ir.Constant.literal_array([kind])))
    s.b.resume(pad)
    ir.IRBuilder(blocks[2]).ret(result)


@program
def debug_variables_and_a_loop_that_names_itself(s):
    ir, info, md = s.ir, s.m.add_debug_info, s.ir.MetaDataType()
    file = info("DIFile", {"filename": "a.c", "directory": ""})
    unit = info("DICompileUnit", {"language": ir.DIToken("DW_LANG_C"), "file": file}, is_distinct=True)
    scope = info("DISubprogram", {"name": "f", "unit": unit, "isDefinition": True}, is_distinct=True)
    s.m.add_named_metadata("llvm.dbg.cu", unit)
    s.m.add_named_metadata("llvm.module.flags", [s.i32(2), "Debug Info Version", s.i32(3)])
    s.f.set_metadata("dbg", scope)
    s.b.debug_metadata = info("DILocation", {"line": 3, "scope": scope})
    declare = s.m.declare_intrinsic("llvm.dbg.declare", fnty=ir.FunctionType(ir.VoidType(), [md] * 3))
    variable = info("DILocalVariable", {"name": "v", "scope": scope})
    s.b.call(declare, [s.b.alloca(s.i32), variable, info("DIExpression", {})])
    loop = s.m.add_metadata(["placeholder"])
    loop.operands = (loop, s.m.add_metadata(["llvm.loop.unroll.disable"]))
    s.b.branch(body := s.f.append_basic_block("body"))
    ir.IRBuilder(body).branch(body).set_metadata("llvm.loop", loop)


@program
def attributes_beyond_the_known_ones(s):
    set.add(s.f.attributes, '"frame-pointer"="all"')
    s.f.attributes.add("optnone")
    s.f.attributes.add("noinline")
    s.p.add_attribute("byval")
    counter = s.ir.GlobalVariable(s.m, s.i32, "counter")
    counter.linkage, counter.storage_class = "internal", "thread_local"
    s.b.ret(s.x)


@pytest.mark.parametrize("build", PROGRAMS, ids=lambda it: it.__name__)
def test_llvm_reads_the_same_module(build):
    theirs, ours = Start(llvmlite.ir), Start(layer)
    assert build(ours) == build(theirs)
    assert as_llvm_reads(ours.m) == as_llvm_reads(theirs.m)
    binding.parse_assembly(str(ours.m)).verify()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.parametrize("build", [it for it in PROGRAMS if it is not classes_of_the_programs_own])
def test_a_copy_is_the_same_and_apart(build, duplicate):
    build(s := Start(layer))
    before, other = as_llvm_reads(s.m), duplicate(s.m)
    assert as_llvm_reads(other) == before
    s.declare("more", other)
    assert "@more" in str(other) and as_llvm_reads(s.m) == before


def test_printing_half_way_changes_nothing():
    s = Start(layer)
    node = s.m.context.get_identified_type("Node")
    slot = s.b.alloca(node, name="slot")
    s.b.comment("a remark")
    total = s.b.add(s.x, s.i32(2), "total")
    assert "expected a sized type" in str(s.m)
    node.set_body(s.i8)
    assert [str(slot), str(total)] == ["%slot = alloca %Node\n  ; a remark", "%total = add i32 %.1, 2"]
    s.b.ret(total)
    s.f.attributes.add("noinline")
    assert str(s.f).startswith("define i32 @f(i32 %.1, ptr %.2) noinline {")
    assert "%slot = alloca %Node, align 8" in llvm_text(s.m)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda s: s.b.ret(s.i8(1)), 'in @"f": ret: expected i32'),
        (lambda s: s.b.ret(s.b.call(s.declare("g", layer.Module()), [s.x])), "undefined value '@g'"),
        (lambda s: s.b.ret(s.f.ptrtoint(s.i32).mul(s.i32(3))), "no constant for mul"),
        (lambda s: (s.b.ret(y := s.b.add(s.x, s.x)), s.b.remove(y)), "badref"),
        (lambda s: s.b.ret(s.b.load(s.b.select(s.i1(1), s.b.fadd(s.p, s.p), s.p))), "fadd: expected"),
    ],
)
def test_what_stays_wrong_is_named_when_it_is_parsed(mistake, words):
    mistake(s := Start(layer))
    text = str(s.m)
    with pytest.raises(RuntimeError, match=re.escape(words)):
        binding.parse_assembly(text)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda s: s.b.add(s.x, s.i8(1)),
        lambda s: s.b.store(s.i8(1), s.p),
        lambda s: s.b.load(s.x),
        lambda s: s.b.call(s.f, [s.x, s.x]),
        lambda s: s.b.icmp_signed("less", s.x, s.x),
        lambda s: s.b.extract_value(s.x, 0),
        lambda s: s.declare("f"),
        lambda s: s.f.attributes.add("fast"),
        lambda s: s.m.declare_intrinsic("llvm.trap"),
        lambda s: s.ir.ArrayType(s.i8, 2)([1]),
    ],
)
def test_a_mistake_that_llvmlite_catches_raises_the_same(mistake):
    errors = []
    for ir in (llvmlite.ir, layer):
        with pytest.raises(Exception) as caught:  # noqa: B017
            mistake(Start(ir))
        errors.append((caught.typename, str(caught.value).partition(" (")[0]))
    assert errors[0] == errors[1]


def test_what_only_0_44_takes():
    s = Start(layer)
    s.p.add_attribute("nocapture")
    s.b.ret(s.i32(6).mul(s.i32(7)).zext(s.i64).shl(s.i64(1)).trunc(s.i32))
    text = llvm_text(s.m)
    assert "ptr captures(none)" in text and "ret i32 84" in text


@pytest.mark.parametrize(("theirs", "ours"), [(llvmlite.ir, layer), (llvmlite.binding, binding)])
def test_llvmlites_classes_functions_and_methods_are_here(theirs, ours):
    undocumented = {
        "get_sysinfo",
        "TimePassesHandler",
        "NewPassManager",
        "str_ditok_operands",
        "next",
        "is_end",
    }
    for name, member in vars(theirs).items():
        if getattr(member, "__module__", "").startswith("llvmlite") and name not in undocumented:
            methods = {it for it in dir(member) if it[0] != "_" and callable(getattr(member, it))}
            assert methods - undocumented <= set(dir(getattr(ours, name))), name
