"""Passes made of the larger edits. Each keeps a program's meaning, and makes its choices from the code alone."""

import contextlib
import random
import re

import irpy

REFUSALS = (irpy.IRValueError, irpy.InUseError)


def chooser(f):
    return random.Random(len(f.instructions))


@contextlib.contextmanager
def unless_refused():
    """Drawn and real code has what an edit can't take. But none may find that it has made invalid code."""
    try:
        yield
    except REFUSALS as error:
        # Only the verifier knows the rules for these.
        is_rare = any(word in str(error) for word in ("musttail", "naked", "statepoint", "swifterror"))
        assert is_rare or not re.search("(is not|would not be) valid", str(error)), error


def has_own_signature(f):
    return f.linkage in ("internal", "private") and not f.is_address_taken


def shuffle_parameters(f):
    if has_own_signature(f):
        rng = chooser(f)
        with unless_refused():
            f.add_parameter(f.context.double, 2.5, index=rng.randint(0, len(f.args)))
            f.reorder_parameters(rng.sample(f.args, len(f.args)))
            f.remove_parameters([arg for arg in f.args if not arg.uses and rng.random() < 0.7])


def widen_signature(f):
    def is_narrow(ty):
        return ty.is_integer and ty.width < 64

    if has_own_signature(f):
        signed = chooser(f).random() < 0.5
        with unless_refused():
            for arg in f.args:
                if is_narrow(arg.type):
                    f.retype_parameter(arg, f.context.i64, signed=signed)
            if not any(call.uses for call in f.calls):
                f.retype_result(f.context.void)
            elif is_narrow(f.return_type):
                f.retype_result(f.context.i64, signed=signed)


def inline_calls(f):
    calls = [inst for inst in f.instructions if isinstance(inst, irpy.CallBase)]
    calls = [it for it in calls if isinstance(it.callee, irpy.Function) and not it.callee.is_declaration]
    for call in [it for it in calls if len(it.callee.instructions) < 300][:4]:
        with unless_refused():
            call.inline()


def duplicate_tails(f):
    rng = chooser(f)
    for _ in range(2 if len(f.blocks) > 1 else 0):
        blocks = rng.sample(f.blocks[1:], rng.randint(1, min(4, len(f.blocks) - 1)))
        sources = [source for block in blocks for source in block.predecessors if rng.random() < 0.6]
        with unless_refused():
            f.clone_blocks(blocks, entered_from=sources)


def version_loops(f):
    for loop in irpy.LoopInfo(f).loops[:2]:
        b = irpy.Builder(f.entry.terminator)
        numbers = [arg for arg in f.args if arg.type.is_integer and f.entry.terminator.opcode != "invoke"]
        with unless_refused():
            loop.clone(b.icmp("slt", b.freeze(numbers[0]), 0) if numbers else True)


def outline_subtree(f):
    """A block and all that it dominates have one way in, and so has a loop."""
    rng, tree = chooser(f), irpy.DominatorTree(f)
    if not (headers := [block for block in f.blocks[1:] if tree.is_reachable(block)]):
        return
    loop, blocks = irpy.LoopInfo(f).loop_of(header := rng.choice(headers)), [header]
    if loop and rng.random() < 0.6:
        blocks = loop.blocks
    elif rng.random() < 0.7:
        for block in blocks:
            blocks += tree.children(block)
    with unless_refused():
        f.outline(blocks)


def demote_some(f):
    rng = chooser(f)
    values = [it for it in (*f.args, *f.instructions) if it.type.is_sized and not isinstance(it, irpy.Alloca)]
    with unless_refused():
        return f.demote_values([it for it in values if rng.random() < 0.5])


def demote_and_promote(f):
    demote_some(f)
    f.promote_slots([it for it in f.instructions if isinstance(it, irpy.Alloca) and it.is_promotable])


def recompute_at_uses(f):
    """Copies a computation to the start of the blocks that it dominates, so that phis must merge the copies."""
    rng, tree, variables = chooser(f), irpy.DominatorTree(f), []
    for inst in [it for it in f.instructions if isinstance(it, irpy.BinaryOp) and it.type.is_integer][:1]:
        variables.append([inst])
        for block in tree.children(inst.block):
            if rng.random() < 0.7:
                variables[-1].append(copy := inst.clone())
                copy.insert_before(block.terminator)
    f.repair_ssa(variables)


def remove_dead_edges(f):
    for block in f.blocks:
        end = block.terminator
        if isinstance(end, irpy.Branch) and isinstance(end.condition, irpy.ConstantInt):
            taken, other = end.successors[:: 1 if end.condition.unsigned else -1]
            if taken != other:
                block.remove_edge(other)
        for successor in dict.fromkeys(block.successors):
            if successor.instructions[len(successor.phis)].opcode == "unreachable":
                with unless_refused():
                    block.remove_edge(successor)


def remove_edges_of_dead_version(f):
    for loop in irpy.LoopInfo(f).loops[:1]:
        with unless_refused():
            loop.clone(True)
    remove_dead_edges(f)


PASSES = [
    shuffle_parameters,
    widen_signature,
    inline_calls,
    duplicate_tails,
    version_loops,
    outline_subtree,
    demote_some,
    demote_and_promote,
    recompute_at_uses,
    remove_edges_of_dead_version,
]
