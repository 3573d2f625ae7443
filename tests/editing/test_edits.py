"""Operands, uses, moving, erasing and splitting, with LLVM as the judge of each result."""

import runpy
from pathlib import Path

import everything
import pytest
from everything import find

import irpy
from oracle import assert_round_trip, raises_unchanged


@pytest.fixture
def m():
    module = everything.load()
    yield module
    module.context._check_invariants()


def blocks(m):
    return {block.name: block for block in m.function("control").blocks}


def test_uses_and_users(m):
    sub, mul = find(m, "sub"), find(m, "mul")
    assert [(use.user, use.index, use.value) for use in sub.uses] == [(mul, 1, sub), (mul, 0, sub)]
    assert sub.users == (mul,)
    for inst in everything.instructions(m):
        for index, operand in enumerate(inst.operands):
            assert (inst, index) in [(use.user, use.index) for use in operand.uses]


def test_operands_are_checked(m):
    add, x, n = find(m, "add"), m.function("arithmetic").args[2], m.function("memory").args[1]
    for error, index, value in [
        (irpy.IRTypeError, 0, x),
        (irpy.IRValueError, 0, n),
        (irpy.IRValueError, 2, 1),
        (irpy.IRValueError, -1, 1),
        (irpy.IRValueError, 0, 2**32),
    ]:
        with raises_unchanged(m, error):
            add.set_operand(index, value)
    for inst, index, value in [
        (find(m, "getelementptr"), 2, n),
        (find(m, "getelementptr"), 2, 2),
        (find(m, "switch"), 2, 2),
        (find(m, "switch"), 2, m.function("control").args[1]),
        (find(m, "load"), 0, everything.load(m.context).global_variable("number")),
    ]:
        with raises_unchanged(m, (irpy.IRTypeError, irpy.IRValueError)):
            inst.set_operand(index, value)
    add.rhs = -5
    find(m, "getelementptr").set_operand(1, m.context.i64.const(1))
    find(m, "sext").value = add.context.i16.const(3)
    assert "add nsw i32 %a, -5" in str(add)
    assert_round_trip(m)


def test_swapping_keeps_the_meaning(m):
    add, icmp, branch = find(m, "add"), find(m, "icmp"), find(m, "br")
    (a, b), successors = add.operands, branch.successors
    add.swap_operands()
    icmp.swap_operands()
    branch.swap_successors()
    assert add.operands == icmp.operands == (b, a) and icmp.predicate == "sgt"
    assert branch.successors == successors[::-1]
    with raises_unchanged(m, irpy.IRValueError, match="commut"):
        find(m, "sub").swap_operands()


def test_replacing_updates_debug_records(m):
    add, b = find(m, "add"), m.function("arithmetic").args[1]
    with raises_unchanged(m, irpy.IRTypeError):
        add.replace_all_uses_with(m.context.i8.const(1))
    with raises_unchanged(m, irpy.IRValueError):
        add.replace_all_uses_with(m.function("memory").args[1])
    add.replace_all_uses_with(b)
    add.erase()
    assert "#dbg_value(i32 %b," in str(m) and "!DIArgList(i32 %b, i32 %b)" in str(m)
    assert_round_trip(m)


def test_replacing_a_constant_is_checked_at_each_use(m):
    with raises_unchanged(m, (irpy.IRTypeError, irpy.IRValueError)):
        m.context.i32.const(1).replace_all_uses_with(2)


def test_a_predicate_may_edit_or_raise(m):
    sub, mul = find(m, "sub"), find(m, "mul")
    with raises_unchanged(m, ZeroDivisionError):
        sub.replace_uses_if(7, lambda use: 1 // use.index)
    sub.replace_uses_if(7, lambda use: use.index == 1)
    assert mul.operands == (sub, m.context.i32.const(7))
    sub.replace_uses_if(8, lambda use: use.user.set_operand(0, 9) is None)
    assert mul.lhs.signed == 9


def test_moving_and_order(m):
    add, fneg, xor = find(m, "add"), find(m, "fneg"), find(m, "xor")
    assert xor.comes_before(fneg) and not fneg.comes_before(fneg)
    fneg.insert_before(add)
    assert fneg.comes_before(xor) and (fneg.previous, fneg.next) == (None, add)
    fneg.detach()
    assert fneg.block is None and fneg.name == "fneg"
    with pytest.raises(irpy.VerificationError):
        m.verify()
    for refused in (find(m, "load"), add.block.terminator):
        with raises_unchanged(m, irpy.IRValueError):
            fneg.insert_after(refused)
    with pytest.raises(irpy.IRValueError):
        fneg.comes_before(add)
    fneg.insert_after(xor)
    assert str(m) == str(everything.load())


def test_order_survives_many_inserts_at_one_spot(m):
    add, made = find(m, "add"), []
    for _ in range(3000):
        made.append(add.clone())
        made[-1].insert_after(add)
    assert all(b.comes_before(a) for a, b in zip(made, made[1:], strict=False))


def test_erasing_names_the_users(m):
    for value, user in [
        (find(m, "sub"), "%mul = mul"),
        (blocks(m)["exit"], "br i1 %c"),
        (m.global_variable("text"), "@"),
        (m.function("root"), "%call"),
    ]:
        with raises_unchanged(m, irpy.InUseError, match=user):
            value.erase()


def test_erasing_a_block_takes_its_entries_out_of_phis(m):
    named = blocks(m)
    find(m, "indirectbr").remove_destination(named["jump"])
    with raises_unchanged(m, irpy.InUseError):
        named["never"].erase()
    m.function("control").erase_blocks([named["never"], named["jump"]])
    assert [block.name for _, block in find(m, "phi").incoming] == ["left", "left", "join"]
    assert_round_trip(m)


def test_erasing_a_module_frees_all_of_it(m):
    ctx, detached = m.context, find(m, "store").clone()
    m.erase()
    assert detached.is_erased
    assert ctx.stats()["instructions"] == ctx.stats()["globals"] == 0


def test_splitting_before_any_instruction(m):
    for inst in everything.instructions(m):
        if isinstance(inst, irpy.Phi) or inst.opcode.endswith(("pad", "catchswitch")):
            with raises_unchanged(m, irpy.IRValueError):
                inst.block.split_before(inst)
        else:
            head = inst.block
            tail = head.split_before(inst, name="tail")
            assert tail.instructions[0] == inst and head.successors == (tail,)
    assert_round_trip(m)


def test_splitting_every_edge(m):
    refused = []
    for block in [block for f in m.functions for block in f.blocks]:
        for successor in dict.fromkeys(block.successors):
            try:
                middle = block.split_edge(successor)
            except irpy.IRValueError:
                refused.append(successor.name)
            else:
                assert successor not in block.successors and middle.successors == (successor,)
    assert refused == ["left", "jump", "pad", "dispatch", "catch", "cleanup"]
    assert_round_trip(m)


def test_phis_and_switches(m):
    named, phi, switch = blocks(m), find(m, "phi"), find(m, "switch")
    assert [(case.signed, block.name) for case, block in switch.cases] == [(1, "join"), (2, "join")]
    with raises_unchanged(m, irpy.IRValueError, match="already"):
        switch.add_case(2, named["exit"])
    with raises_unchanged(m, irpy.IRValueError, match="already"):
        phi.add_incoming(1.0, named["left"])
    with raises_unchanged(m, irpy.IRTypeError):
        phi.add_incoming(m.context.i8.const(1), named["entry"])
    switch.remove_case(1)
    phi.remove_incoming(named["left"])
    phi.set_incoming_value(named["left"], 2.5)
    switch.add_case(-1, named["never"])
    assert phi.value_for(named["left"]).value == 2.5
    with pytest.raises(KeyError):
        phi.value_for(named["entry"])
    assert_round_trip(m)


def test_moving_blocks_and_globals(m):
    named, first, last = blocks(m), m.functions[0], m.functions[-1]
    named["exit"].insert_after(named["entry"])
    with raises_unchanged(m, irpy.IRValueError):
        named["exit"].insert_at_end(last)
    first.detach()
    assert first.module is None and "callee" not in m
    first.insert_after(last)
    assert m.functions[-1] == first and m.function("control").blocks[1] == named["exit"]
    with raises_unchanged(m, irpy.IRValueError, match="number"):
        first.name = "number"
    assert_round_trip(m)


def test_accessors(m):
    ctx, pair = m.context, m.global_variable("pair").value_type
    alloca, gep, call = find(m, "alloca"), find(m, "getelementptr"), find(m, "call")
    assert (alloca.allocated_type, alloca.size, alloca.address_space) == (pair, 32, 0)
    assert (gep.source_element_type, gep.result_element_type, gep.pointer_operand_type) == (
        pair,
        ctx.ptr,
        ctx.ptr,
    )
    assert (find(m, "zext").source_type, find(m, "zext").destination_type) == (ctx.i8, ctx.i64)
    assert (call.callee, call.function_type) == (m.function("root"), m.function("root").function_type)
    assert call.bundles == (("tag", m.function("arithmetic").args[:1]),)
    assert [block.name for block in find(m, "callbr").indirect_blocks] == ["never"]
    assert (
        find(m, "catchswitch").unwind_block.name == "cleanup" and find(m, "cleanupret").unwind_block is None
    )
    shuffle = find(m, "shufflevector")
    assert (shuffle.mask, str(shuffle.mask_constant)) == ((5, -1), "<2 x i32> <i32 5, i32 poison>")
    shuffle.mask_constant = shuffle.mask_constant.type.zero
    assert shuffle.mask == (0, 0)
    for inst, field, value in [
        (shuffle, "mask", [0, 8]),
        (shuffle, "mask", [0]),
        (gep, "source_element_type", ctx.i8),
        (alloca, "allocated_type", ctx.void),
        (alloca, "align", 3),
        (call, "callee", m.function("callee")),
        (find(m, "load"), "ordering", "release"),
        (find(m, "atomicrmw"), "operation", "fadd"),
    ]:
        with raises_unchanged(m, (irpy.IRTypeError, irpy.IRValueError)):
            setattr(inst, field, value)


def test_every_class_matches_by_position(m):
    for inst in everything.instructions(m):
        for name in getattr(inst, "__match_args__", ()):
            getattr(inst, name)
    match find(m, "shl"):
        case irpy.BinaryOp("shl", irpy.BinaryOp("srem", _, irpy.ConstantInt(signed=-1)), amount):
            assert amount.unsigned == 2
        case _:
            pytest.fail("no match")


def test_the_peephole_example_keeps_only_gains():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "peephole.py"))
    before, after, lines = irpy.parse(example["SOURCE"]), irpy.parse(example["SOURCE"]), []
    example["peephole"](after.function("mix"), lines.append)
    assert [line.split()[-5] for line in lines if line.startswith("reverted")] == ["="] and "1365" in str(
        after
    )
    assert example["cost"](after.function("mix")) == 8
    old, new = (irpy.compile(each, backend="interpreter")["mix"] for each in (before, after))
    assert all(old(x, y) == new(x, y) for x in (0, 7, -1, 2**30) for y in (1, -9, 123456789))


def test_a_comdat_must_be_a_pair(m):
    with pytest.raises(irpy.IRTypeError, match="comdat: expected a pair"):
        m.add_global("g", m.context.i8).comdat = 5
