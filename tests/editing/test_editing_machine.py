"""A state machine over the whole editing API. IRPY_MACHINE_STEPS=200000 gives the full run."""

import collections
import functools
import os
import random

import everything
import surface
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import irpy
from oracle import llvm_module

STEPS = int(os.environ.get("IRPY_MACHINE_STEPS", 1000))
HANDLES = (irpy.Value, irpy.Type, irpy.Module)
OWNED = (irpy.Instruction, irpy.Block, irpy.Argument, irpy.GlobalValue, irpy.Module)
# Transactions have rules of their own; the others read or write files.
SKIPPED = {"transaction", "save"}
MEMBERS = [
    member
    for owner in surface.family(*HANDLES, irpy.Context, irpy.Builder, irpy.Use, irpy.Variable)
    for member in surface.members(owner)
    if member.name not in SKIPPED
]
READS = [member for member in MEMBERS if member.action == "get"]
BUILDS = [member for member in MEMBERS if member.owner is irpy.Builder and member.action == "call"]
EDITS = [member for member in MEMBERS if member.action != "get" and member.owner is not irpy.Builder]
MOVES = [member for member in EDITS if member.owner in (irpy.Value, irpy.Instruction, irpy.Block)]
SEEDS = st.integers(0, 2**48)
outcomes = collections.Counter()


def some(rng, items, most=3):
    return rng.sample(items, rng.randint(min(1, len(items)), min(most, len(items))))


def having(f, kind):
    return [inst for inst in f.instructions if isinstance(inst, kind)]


def clone_with_edges(rng, f):
    blocks = some(rng, f.blocks)
    return f.clone_blocks(
        blocks, entered_from=some(rng, [it for block in blocks for it in block.predecessors])
    )


def repair(rng, f):
    ty = rng.choice(f.instructions).type
    return f.repair_ssa([some(rng, [it for it in (*f.args, *f.instructions) if it.type == ty])])


def number_type(rng, f):
    return rng.choice([f.context.i8, f.context.i64, f.context.double, f.context.void])


# Arguments that are drawn from the whole context seldom suit these.
LARGER_EDITS = {
    "add_parameter": lambda rng, f: f.add_parameter(
        number_type(rng, f), 1, index=rng.randint(0, len(f.args))
    ),
    "remove_parameters": lambda rng, f: f.remove_parameters(some(rng, f.args, 1)),
    "reorder_parameters": lambda rng, f: f.reorder_parameters(rng.sample(f.args, len(f.args))),
    "retype_parameter": lambda rng, f: f.retype_parameter(rng.choice(f.args), number_type(rng, f)),
    "retype_result": lambda rng, f: f.retype_result(number_type(rng, f)),
    "inline": lambda rng, f: rng.choice(f.calls).inline(),
    "clone_blocks": clone_with_edges,
    "clone_loop": lambda rng, f: rng.choice(irpy.LoopInfo(f).loops).clone(True),
    "outline": lambda rng, f: f.outline(some(rng, f.blocks, 2)),
    "repair_ssa": repair,
    "promote_slots": lambda rng, f: f.promote_slots(some(rng, having(f, irpy.Alloca), 1)),
    "demote_values": lambda rng, f: f.demote_values(some(rng, [*f.args, *f.instructions])),
    "remove_edge": lambda rng, f: (block := rng.choice(f.blocks)).remove_edge(rng.choice(block.successors)),
    "extract": lambda rng, f: f.module and f.module.extract([f]),
}
LOOPING = """
define internal i32 @step(i32 %x, i8 %unused) personality ptr null {
entry: %slot = alloca i32  store i32 %x, ptr %slot  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = invoke i32 @start(i32 %i) to label %loop unwind label %pad
pad: %e = landingpad i8 cleanup  %r = load i32, ptr %slot  %sum = add i32 %r, %i  ret i32 %sum
}
define i32 @start(i32 %x) { %r = call i32 @step(i32 %x, i8 1)  ret i32 %r }"""


def facts(handle):
    """All that an edit can change about one object."""
    if handle.is_erased:
        return None
    if isinstance(handle, irpy.Module):
        return str(handle)
    if isinstance(handle, irpy.Type):
        return getattr(handle, "elements", ()), str(handle)
    # A plain constant outlives a revert, and with it the uses that it makes of other constants.
    uses = [(use.user, use.index) for use in handle.uses if isinstance(use.user, OWNED)]
    match handle:
        case irpy.Instruction():
            place = handle.block, handle.operands, None if handle.function else str(handle)
        case irpy.Block():
            place = handle.function, handle.instructions
        case irpy.Argument():
            place = handle.index
        case irpy.GlobalValue():
            place = handle.module, getattr(handle, "args", ()), None if handle.module else str(handle)
        case _:
            place = None
    return handle.name, uses, place


class Editing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.context = irpy.Context()
        self.foreign = everything.reachable([everything.load()])
        self.state = dict.fromkeys([everything.load(self.context), self.context.named_struct("Later")])
        self.state[irpy.parse(LOOPING, context=self.context)] = None
        self.tools = [self.context]
        self.open, self.ended = [], []
        self.observe()
        self.position(0)

    def observe(self):
        self.context._check_invariants()
        self.state = {handle: facts(handle) for handle in everything.reachable(self.state)}

    def pick(self, rng, kind, near=None):
        """Mostly a live handle that suits `near`; at times a stale, foreign or wrong one."""
        luck = rng.random()
        if luck < 0.02 and near is not None:
            return rng.choice([None, "text", 3, *self.state])
        pool = self.foreign if luck < 0.05 and near is not None else [*self.state, *self.tools]
        pool = [each for each in pool if isinstance(each, kind)]
        if luck > 0.12:
            pool = [each for each in pool if self.state.get(each, True) is not None] or pool
        if luck > 0.25 and near is not None:
            pool = self.suited(rng, pool, near)
        return rng.choice(pool) if pool else None

    def suited(self, rng, pool, near):
        try:
            near = near.block if isinstance(near, irpy.Builder) else near
            local = (irpy.Instruction, irpy.Block, irpy.Argument)
            if isinstance(near, local):
                pool = [
                    v for v in pool if not isinstance(v, local) or v.function in (near.function, None)
                ] or pool
            if isinstance(near, irpy.Value) and rng.random() < 0.7:
                model = rng.choice([near, *(v for v in getattr(near, "operands", ()) if v is not None)]).type
                model = self.context.i32 if model.is_label and rng.random() < 0.7 else model
                pool = [v for v in pool if isinstance(v, irpy.Value) and v.type == model] or pool
        except (irpy.StaleHandleError, irpy.IRValueError):
            pass
        return pool

    def attempt(self, label, action):
        """Runs the action, keeps the handles that it returns, and checks that a failure changed nothing."""
        before = self.state
        outcomes["steps"] += 1
        try:
            result = action()
        except (irpy.Error, TypeError, ValueError, KeyError, IndexError, OverflowError) as error:
            assert not isinstance(error, irpy.InternalError), f"{label}: {error}"
            self.observe()
            assert self.state == before, f"{label} raised {error!r} but changed something"
            return
        outcomes[label] += 1
        self.state = dict(before)
        for each in result if isinstance(result, tuple) else [result]:
            if isinstance(each, HANDLES) and each.context == self.context:
                self.state.setdefault(each)
            elif isinstance(each, (irpy.Builder, irpy.Use, irpy.Variable)) or type(each).__name__.startswith(
                "MD"
            ):
                self.tools.append(each)
        try:
            self.observe()
        except irpy.Error as error:
            raise AssertionError(f"after {label}") from error

    def try_member(self, choices, seed):
        rng = random.Random(seed)
        member = rng.choice(choices)
        target = self.pick(rng, member.owner)
        if target is not None:
            arguments = surface.Arguments(rng, target, lambda kind: self.pick(rng, kind, target))
            args, keywords = arguments.for_member(member)
            self.attempt(repr(member), lambda: member.run(target, args, keywords))

    @rule(seeds=st.lists(SEEDS, min_size=1, max_size=4, unique=True))
    def edit(self, seeds):
        for each in seeds:
            self.try_member(EDITS, each)

    @rule(seeds=st.lists(SEEDS, min_size=1, max_size=4, unique=True))
    def move(self, seeds):
        for each in seeds:
            self.try_member(MOVES, each)

    @rule(seeds=st.lists(SEEDS, min_size=1, max_size=4, unique=True))
    def edit_much(self, seeds):
        for rng in map(random.Random, seeds):
            live = [
                it for it in self.state if isinstance(it, irpy.Function) and not it.is_erased and it.module
            ]
            if functions := [f for f in live if not f.is_declaration]:
                f, name = rng.choice(functions), rng.choice(list(LARGER_EDITS))
                was_valid = verifies(f.module)
                self.attempt(name, functools.partial(LARGER_EDITS[name], rng, f))
                assert verifies(f.module) or not was_valid, f"{name} left invalid IR"

    @rule(seed=SEEDS)
    def build(self, seed):
        self.try_member(BUILDS, seed)

    @rule(seed=SEEDS)
    def read(self, seed):
        before = self.state
        self.try_member(READS, seed)
        assert all(self.state[handle] == known for handle, known in before.items())

    @rule(seed=SEEDS)
    def position(self, seed):
        rng = random.Random(seed)
        place = self.pick(rng, rng.choice([irpy.Block, irpy.Instruction, irpy.Instruction]))
        self.attempt("Builder", lambda: irpy.Builder(place))

    @rule(seed=SEEDS)
    def remove_uses_and_erase(self, seed):
        inst = self.pick(random.Random(seed), irpy.Instruction)
        if inst is not None:
            self.attempt("poison", lambda: inst.replace_all_uses_with(inst.type.poison))
            self.attempt("erase", inst.erase)

    @rule(cut=st.integers(0, 200))
    def parse(self, cut):
        text = "%Pair = type { i8 }\n@fresh = global %Pair { i8 3 }\ndefine i32 @callee(i32 %x) {\n  ret i32 %x\n}"
        if sum(isinstance(handle, irpy.Module) for handle in self.state) < 5:
            self.attempt("parse", lambda: irpy.parse(text[:cut], context=self.context))

    @rule()
    def begin(self):
        self.open.append((self.context.transaction(), self.state))
        outcomes["steps"] += 1

    @precondition(lambda self: self.open)
    @rule()
    def accept(self):
        transaction, _ = self.open.pop()
        before = self.state
        self.attempt("accept", transaction.accept)
        assert self.state == before and not transaction.is_open
        self.ended.append(transaction)

    @precondition(lambda self: self.open)
    @rule()
    def revert(self):
        transaction, snapshot = self.open.pop()
        self.attempt("revert", transaction.revert)
        assert {handle: self.state[handle] for handle in snapshot} == snapshot
        undone = [handle for handle in self.state if isinstance(handle, OWNED) and handle not in snapshot]
        assert all(handle.is_erased for handle in undone)
        self.ended.append(transaction)

    @precondition(lambda self: self.ended or len(self.open) > 1)
    @rule(seed=SEEDS)
    def end_out_of_turn(self, seed):
        rng = random.Random(seed)
        transaction = rng.choice(self.ended + [each for each, _ in self.open[:-1]])
        self.attempt("out of turn", rng.choice([transaction.accept, transaction.revert]))
        assert not outcomes["out of turn"]

    def teardown(self):
        for module in self.state:
            if isinstance(module, irpy.Module) and not module.is_erased and verifies(module):
                llvm_module(module)


def verifies(module):
    try:
        module.verify()
    except irpy.VerificationError:
        return False
    return True


def test_no_sequence_of_edits_breaks_the_core():
    options = settings(
        max_examples=10,
        stateful_step_count=80,
        derandomize=False,
        phases=[Phase.generate] + [Phase.shrink] * ("IRPY_MACHINE_SHRINK" in os.environ),
        suppress_health_check=list(HealthCheck),
    )
    batch = int(os.environ.get("IRPY_MACHINE_SEED", 0))
    while outcomes["steps"] < STEPS:
        run_state_machine_as_test(seed(batch)(lambda: Editing()), settings=options)
        batch += 1
    never = [member for member in EDITS + BUILDS if not outcomes[repr(member)]]
    never += [name for name in LARGER_EDITS if not outcomes[name]]
    print(f"{outcomes['steps']} steps, {outcomes.total() - outcomes['steps']} succeeded; never: {never}")
    assert outcomes["revert"] and outcomes["erase"]
