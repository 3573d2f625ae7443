"""Passes with a classic mistake. With `fixed`, each is right."""

import contextlib

import irpy
from irpy import BinaryOp, Builder, ConstantInt


def replace(inst, value):
    inst.replace_all_uses_with(value)
    inst.erase()


def sdiv_to_ashr(f, fixed):
    for inst in f.instructions:
        match inst:
            case BinaryOp("sdiv", x, ConstantInt(signed=k)) if k > 1 and k & k - 1 == 0:
                if not fixed or "exact" in inst.flags:
                    replace(inst, Builder(inst).ashr(x, k.bit_length() - 1))


def fadd_zero(f, fixed):
    for inst in f.instructions:
        match inst:
            case BinaryOp("fadd", x, irpy.ConstantFP(value=0.0) as zero) if bool(zero.bits) == fixed:
                replace(inst, x)


def olt_to_ult(f, fixed):
    for inst in f.instructions:
        if isinstance(inst, irpy.FCmp) and inst.predicate == "olt":
            inst.predicate = "ogt" if fixed else "ult"
            if fixed:
                x, y = inst.operands
                inst.set_operand(0, y)
                inst.set_operand(1, x)


def zext_of_trunc(f, fixed):
    for inst in f.instructions:
        if inst.opcode == "zext" and getattr(narrow := inst.operands[0], "opcode", None) == "trunc":
            x = narrow.operands[0]
            if x.type == inst.type:
                replace(inst, Builder(inst).and_(x, 2**narrow.type.scalar_size_in_bits - 1) if fixed else x)


def successor_is_greater(f, fixed):
    for inst in f.instructions:
        match inst:
            case irpy.ICmp("sgt", BinaryOp("add", x, ConstantInt(signed=1)) as add, y) if x == y:
                if not fixed or "nsw" in add.flags:
                    replace(inst, inst.type.const(1))


def select_to_or(f, fixed):
    for inst in f.instructions:
        match inst:
            case irpy.Select(c, ConstantInt(unsigned=1), x) if x.type == c.type:
                b = Builder(inst)
                replace(inst, b.or_(c, b.freeze(x) if fixed else x))


def reassociate(f, fixed):
    for inst in f.instructions:
        match inst:
            case BinaryOp("add", BinaryOp("add", x, y) as inner, z) if "nsw" in inst.flags & inner.flags:
                b = Builder(inst)
                replace(inst, b.add(x, b.add(y, z, nsw=not fixed), nsw=not fixed))


def merge_twins(f, fixed):
    for block in f.blocks:
        seen = []
        for inst in block.instructions:
            if isinstance(inst, BinaryOp):
                twin = next((other for other in seen if other.is_identical_to_when_defined(inst)), None)
                if twin is None:
                    seen.append(inst)
                    continue
                twin.flags = twin.flags & inst.flags if fixed else twin.flags | inst.flags
                replace(inst, twin)


def hoist_division(f, fixed):
    tree = irpy.DominatorTree(f)
    for inst in f.instructions:
        if inst.opcode in ("sdiv", "udiv", "srem", "urem") and len(inst.block.predecessors) == 1:
            guard = inst.block.predecessors[0].terminator
            is_ready = all(
                not isinstance(x, irpy.Instruction) or tree.dominates(x, guard) for x in inst.operands
            )
            if is_ready and (not fixed or inst.is_safe_to_speculate):
                inst.insert_before(guard)


def forward_stores(f, fixed):
    for block in f.blocks:
        stores = {}
        for inst in block.instructions:
            if isinstance(inst, irpy.Store):
                stores = {p: it for p, it in stores.items() if not fixed or irpy.alias(it, inst) == "no"}
                stores[inst.operands[1]] = inst
            elif isinstance(inst, irpy.Load) and inst.operands[0] in stores and not inst.may_write_memory:
                if (value := stores[inst.operands[0]].operands[0]).type == inst.type:
                    replace(inst, value)
            elif inst.may_write_memory:
                stores = {}


def rotate_without_the_first_test(f, fixed):
    for loop in irpy.LoopInfo(f).loops[:1]:
        header, before, test = loop.header, loop.preheader, loop.header.terminator
        if (
            before
            and isinstance(test, irpy.Branch)
            and header in loop.exiting_blocks
            and header not in loop.latches
        ):
            stays, sources = test.successors[0] in loop, header.predecessors
            is_first = Builder(header.instructions[0]).phi(f.context.i1)
            for source in sources:
                is_first.add_incoming(source == before and not fixed, source)
            test.condition = Builder(test).select(is_first, f.context.i1.const(stays), test.condition)


def exit_value(f, fixed):
    se = irpy.ScalarEvolution(f)
    for loop in se.loop_info.loops:
        count = se.backedge_taken_count(loop)
        for phi in loop.header.phis if count and len(loop.exiting_blocks) == 1 else ():
            users = [user for user in phi.users if user not in loop and not isinstance(user, irpy.Phi)]
            if (
                users
                and phi.type == count.type
                and isinstance(e := se.of(phi), irpy.SCEVAddRec)
                and e.loop == loop
            ):
                turns = se.add([count, se.constant(count.type, 0 if fixed else 1)])
                # It refuses a value that rests on an earlier loop's counter.
                with contextlib.suppress(irpy.IRValueError):
                    value = se.expand(se.at_iteration(e, turns), before=users[0])
                    phi.replace_uses_if(value, lambda use, user=users[0]: use.user == user)
                return


def callee_of(inst):
    callee = inst.callee if isinstance(inst, irpy.Call) else None
    return callee if isinstance(callee, irpy.Function) and not callee.is_intrinsic else None


def drop_unused_calls(f, fixed):
    needed = {"memory(none)", "nounwind", *["willreturn"] * fixed}
    for inst in f.instructions:
        if (callee := callee_of(inst)) and not inst.users and needed <= callee.attributes:
            inst.erase()


def mark_tail_calls(f, fixed):
    has_slots = any(inst.opcode == "alloca" for inst in f.instructions)
    if not (fixed and has_slots) and "byval" not in str([it.attributes for it in f.args]):
        for inst in f.instructions:
            if callee_of(inst) and not any(it.type.is_pointer for it in inst.args):
                inst.tail = "tail"


def merge_loads(f, fixed):
    for inst in f.instructions:
        first = inst.previous
        if isinstance(inst, irpy.Load) and isinstance(first, irpy.Load) and not inst.may_write_memory:
            if (first.pointer, first.type) == (inst.pointer, inst.type) and inst.ordering is None:
                for name in first.metadata if fixed else ():
                    first.set_metadata(name, None)
                replace(inst, first)


def absolute_value(f, fixed):
    for inst in f.instructions:
        match inst:
            case irpy.Select(
                irpy.ICmp("slt", x, ConstantInt(signed=0)), BinaryOp("sub", ConstantInt(signed=0), y), z
            ) if x == y == z and not isinstance(x, irpy.Constant):
                replace(inst, Builder(inst).intrinsic("abs", [x, f.context.i1.const(not fixed)]))


ALL = [
    drop_unused_calls,
    mark_tail_calls,
    merge_loads,
    absolute_value,
    sdiv_to_ashr,
    fadd_zero,
    olt_to_ult,
    zext_of_trunc,
    successor_is_greater,
    select_to_or,
    reassociate,
    merge_twins,
    hoist_division,
    forward_stores,
    rotate_without_the_first_test,
    exit_value,
]
