"""Rewrites that forget a path, or what a branch guards."""

import irpy

from .matching import PLAIN_JUMPS, PURE, reachable, reachable_blocks, replace
from .witness import witness


def _conditional_branches(function: irpy.Function) -> list[irpy.Branch]:
    return [inst for inst in reachable(function) if isinstance(inst, irpy.Branch) and inst.is_conditional]


@witness("""
define i8 @f(i8 %x, i8 %y) {
  %zero = icmp eq i8 %y, 0
  br i1 %zero, label %skip, label %divide
divide:
  %q = udiv i8 %x, %y
  ret i8 %q
skip:
  ret i8 0
}""")
def speculate_arithmetic(function: irpy.Function, fixed: bool) -> None:
    """Moves arithmetic above the branch that guards it, though a division may be undefined there."""
    for branch in _conditional_branches(function):
        for block in branch.successors:
            for inst in block.instructions if len(block.predecessors) == 1 else ():
                if not isinstance(inst, PURE) or (fixed and not inst.is_safe_to_speculate):
                    continue
                if not any(isinstance(x, irpy.Instruction) and x.block == block for x in inst.operands):
                    inst.insert_before(branch)


@witness("define i8 @f(i1 %c, i8 %x, i8 %y) { %r = select i1 %c, i8 %x, i8 %y  ret i8 %r }")
def select_to_branch(function: irpy.Function, fixed: bool) -> None:
    """Turns a `select` into a branch, though branching on poison is undefined."""
    for inst in reachable(function):
        match inst:
            case irpy.Select(condition, yes, no) if not condition.type.is_vector:
                head = inst.block
                join, side = head.split_before(inst), function.add_block()
                irpy.Builder(side).br(join)
                head.terminator.erase()
                b = irpy.Builder(head)
                b.cond_br(b.freeze(condition) if fixed else condition, side, join)
                phi = irpy.Builder(inst).phi(inst.type)
                phi.add_incoming(yes, side)
                phi.add_incoming(no, head)
                replace(inst, phi)


def _facts(condition: irpy.Value, holds: bool) -> list[tuple[irpy.Value, irpy.Constant]]:
    facts = [(condition, condition.type.const(int(holds)))]
    match condition:
        case irpy.ICmp(predicate, x, irpy.ConstantInt() as number) if predicate == ("eq" if holds else "ne"):
            facts.append((x, number))
    return [fact for fact in facts if not isinstance(fact[0], irpy.Constant)]


@witness("""
define i8 @f(i8 %x, ptr %p) {
  %other = icmp ne i8 %x, 5
  br i1 %other, label %write, label %join
write:
  store i8 0, ptr %p
  br label %join
join:
  ret i8 %x
}""")
def propagate_conditions(function: irpy.Function, fixed: bool) -> None:
    """Uses what a branch tested wherever its target dominates, though other edges may enter the target."""
    tree = irpy.DominatorTree(function)
    for branch in _conditional_branches(function):
        for target, holds in zip(branch.successors, (True, False), strict=True):
            if tree.dominates(target, branch.block) or (fixed and len(target.predecessors) > 1):
                continue
            for value, constant in _facts(branch.condition, holds):
                for use in value.uses:
                    if not isinstance(use.user, irpy.Phi) and tree.dominates(target, use.user.block):
                        use.user.set_operand(use.index, constant)


@witness("""
define i8 @f(i1 %c) {
entry:
  br i1 %c, label %empty, label %join
empty:
  br label %join
join:
  %r = phi i8 [1, %empty], [2, %entry]
  ret i8 %r
}""")
def bypass_empty_blocks(function: irpy.Function, fixed: bool) -> None:
    """Jumps past an empty block, though a phi may need it to tell two edges of one branch apart."""
    if any("llvm.loop" in block.terminator.metadata for block in function.blocks):
        return  # A loop's promises would move to another loop.
    for block in reachable_blocks(function):
        for index, empty in enumerate(block.successors if isinstance(block.terminator, PLAIN_JUMPS) else ()):
            match empty.instructions:
                case (irpy.Branch(None, (target,)),) if target != empty:
                    source = block if block in target.predecessors else empty
                    if fixed and any(phi.value_for(source) != phi.value_for(empty) for phi in target.phis):
                        continue
                    for phi in target.phis:
                        phi.add_incoming(phi.value_for(source), block)
                    block.terminator.set_successor(index, target)


_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}


@witness("""
define i8 @f(float %x, float %y) {
  %less = fcmp olt float %x, %y
  %r = select i1 %less, i8 1, i8 2
  ret i8 %r
}""")
def invert_float_conditions(function: irpy.Function, fixed: bool) -> None:
    """Swaps the arms of a branch or `select` and turns `<` into `>=`, though NaN satisfies neither."""
    for inst in reachable(function):
        if not isinstance(inst, irpy.Branch | irpy.Select) or not isinstance(
            test := inst.condition, irpy.FCmp
        ):
            continue
        order, relation = test.predicate[0], test.predicate[1:]
        if relation not in _OPPOSITES:
            continue
        if fixed:
            order = "u" if order == "o" else "o"
        inst.condition = irpy.Builder(test).fcmp(order + _OPPOSITES[relation], test.lhs, test.rhs)
        if isinstance(inst, irpy.Branch):
            inst.swap_successors()
        else:
            inst.true_value, inst.false_value = inst.false_value, inst.true_value
