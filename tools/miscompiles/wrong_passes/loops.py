"""Rewrites that forget a loop's first turn, its last, or that it may have no last."""

import irpy

from .accesses import in_separate_objects, is_plain, reads_memory
from .loop_shapes import body_of, counters, entered_loops, is_outside
from .matching import PURE, drop_metadata, has_cycle, replace, runs_with_its_block
from .witness import witness


def _counting(body: str, result: str) -> str:
    """A function that runs `body` for each `%i` from `%start` up to `%n`."""
    return f"""
define i8 @f(ptr %p, i8 %start, i8 %n) {{
entry:
  br label %test
test:
  %i = phi i8 [%start, %entry], [%next, %body]
  %last = phi i8 [0, %entry], [%v, %body]
  %again = icmp slt i8 %i, %n
  br i1 %again, label %body, label %done
body:
  %next = add i8 %i, 1
  {body}
  br label %test
done:
  ret i8 {result}
}}"""


@witness(_counting("%v = load i8, ptr %p", "%last"))
def hoist_invariant_loads(function: irpy.Function, fixed: bool) -> None:
    """Hoists a load that nothing in the loop can change, though the loop may never reach it."""
    for loop, preheader in entered_loops(function):
        writers = [inst for inst in body_of(loop) if inst.may_write_memory]
        for inst in body_of(loop):
            if not all(is_outside(operand, loop) for operand in inst.operands):
                continue
            if isinstance(inst, PURE) and inst.is_safe_to_speculate:
                inst.insert_before(preheader.terminator)
            elif is_plain(inst, irpy.Load) and all(
                is_plain(w) and in_separate_objects(w, inst) for w in writers
            ):
                if not fixed or (inst.block == loop.header and runs_with_its_block(inst)):
                    drop_metadata(inst)
                    inst.insert_before(preheader.terminator)


@witness("""
define void @f(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %loop]
  %old = load i8, ptr %p
  %new = add i8 %old, 1
  store i8 %new, ptr %p
  %next = add i8 %i, 1
  %again = icmp ult i8 %next, 3
  br i1 %again, label %loop, label %done
done:
  ret void
}""")
def sink_invariant_stores(function: irpy.Function, fixed: bool) -> None:
    """Stores to an invariant address only on leaving the loop, though the loop may read it."""

    def conflicts(inst: irpy.Instruction, store: irpy.Store) -> bool:
        if is_plain(inst):
            return (fixed or isinstance(inst, irpy.Store)) and not in_separate_objects(inst, store)
        return inst.has_side_effects or reads_memory(inst)

    tree = irpy.DominatorTree(function)
    for loop, _ in entered_loops(function):
        edges = [(block, to) for block in loop.blocks for to in block.successors if to not in loop]
        for store in body_of(loop) if len(edges) == 1 else ():
            if not is_plain(store, irpy.Store) or not is_outside(store.pointer, loop):
                continue
            exiting, after = edges[0]
            others = [inst for inst in body_of(loop) if inst != store]
            if tree.dominates(store.block, exiting) and not any(conflicts(inst, store) for inst in others):
                drop_metadata(store)
                store.insert_before(exiting.split_edge(after).terminator)
                break


@witness("""
define void @f(i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %done
done:
  ret void
}""")
def delete_idle_loops(function: irpy.Function, fixed: bool) -> None:
    """Skips a loop that has no effect and no result, though it may never end."""
    for loop, preheader in entered_loops(function):
        body, header = body_of(loop), loop.header
        if len(set(loop.exits)) != 1 or any(inst.has_side_effects for inst in body):
            continue
        after = loop.exits[0]
        if any(is_outside(user, loop) for inst in body for user in inst.users):
            continue
        results = {phi: {phi.value_for(block) for block in loop.exiting_blocks} for phi in after.phis}
        if any(len(values) > 1 for values in results.values()):
            continue
        if fixed:
            evolution = irpy.ScalarEvolution(function)
            count = evolution.max_backedge_taken_count(evolution.loop_info.loop_of(header))
            if not count or has_cycle(loop.blocks[1:]):
                continue
        for phi, (value,) in results.items():
            phi.add_incoming(value, preheader)
        for phi in header.phis:
            phi.remove_incoming(preheader)
        drop_metadata(preheader.terminator)
        preheader.terminator.set_successor(0, after)


@witness(_counting("%v = add i8 %last, 2", "%i"))
def replace_final_counts(function: irpy.Function, fixed: bool) -> None:
    """Takes a counter to equal its bound after the loop, though it may have started beyond it."""
    tree = irpy.DominatorTree(function)
    for loop, preheader in entered_loops(function):
        for phi, increment, tested, final, signed, branch, _ in list(counters(loop)):
            if set(loop.exiting_blocks) != {branch.block} or not tree.dominates(
                branch.block, loop.latches[0]
            ):
                continue
            b, lead = irpy.Builder(preheader.terminator), int(tested == increment)
            if fixed:
                final = b.intrinsic(
                    "smax" if signed else "umax", [b.add(phi.value_for(preheader), lead), final]
                )
            for value, result in (phi, b.sub(final, lead)), (increment, b.add(final, 1 - lead)):
                value.replace_uses_if(result, lambda use, loop=loop: is_outside(use.user, loop))


@witness(_counting("%v = add i8 %last, 2", "%last"))
def mark_counters_unwrapping(function: irpy.Function, fixed: bool) -> None:
    """Gives `nsw` and `nuw` to a bounded counter's increment, though its test proves only one of them."""
    tree = irpy.DominatorTree(function)
    for loop, _ in entered_loops(function):
        for phi, increment, tested, _, signed, _, stay in list(counters(loop)):
            if tested == phi and len(stay.predecessors) == 1 and tree.dominates(stay, increment.block):
                increment.flags |= {"nsw" if signed else "nuw"} if fixed else {"nsw", "nuw"}


@witness("""
define i8 @f() {
entry:
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %loop]
  %next = add i8 %i, 1
  %again = icmp ult i8 %next, 3
  br i1 %again, label %loop, label %done
done:
  ret i8 %i
}""")
def demote_loop_phis(function: irpy.Function, fixed: bool) -> None:
    """Keeps a loop's phi in a slot and reloads it at each use, though the next turn's value may be there."""
    for loop, _ in entered_loops(function):
        header = loop.header
        for phi in header.phis:
            if not (phi.type.is_int_or_ptr or phi.type.is_floating_point):
                continue
            slot = irpy.Builder(function.entry.instructions[0]).alloca(phi.type)
            for value, block in dict.fromkeys(phi.incoming):
                irpy.Builder(block.terminator).store(value, slot)
            for use in () if fixed else phi.uses:
                if not isinstance(use.user, irpy.Phi):
                    use.user.set_operand(use.index, irpy.Builder(use.user).load(phi.type, slot))
            replace(phi, irpy.Builder(header.instructions[len(header.phis)]).load(phi.type, slot))
