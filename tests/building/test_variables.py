"""Variables in long and deep code, and among the user's own blocks, beside stack slots that do the same."""

import contextlib
import random

import pytest

import irpy
from oracle import raises_unchanged


class Slot:
    """A variable as a stack slot."""

    def __init__(self, b, ty):
        self.b, self.ty, self.address = b, ty, b.alloca(ty, in_entry=True)
        self.set(ty.zero)

    def get(self):
        return self.b.load(self.ty, self.address)

    def set(self, value):
        self.b.store(value, self.address)


class Program:
    """A random function in which each variable is seldom touched, so that look-ups have far to go."""

    kinds = ("set", "read", "if", "if", "for", "while", "nest", "inline", "undone")
    own_kinds = ("diamond", "own loop", "revisit", "cold", "label", "goto")
    read_at_end = 6

    def __init__(self, seed, new_variable):
        self.rng, self.m = random.Random(seed), irpy.Module()
        self.ctx = ctx = self.m.context
        self.f = self.m.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))
        self.b = b = irpy.Builder(self.f.add_block("entry"))
        self.variables = [new_variable(b, ctx.i32) for _ in range(6)]
        self.noise, self.dice = Slot(b, ctx.i32), Slot(b, ctx.i32)
        self.dice.set(self.f.args[0])
        self.helper = self.make_helper()
        self.kinds += self.own_kinds * (seed % 2)
        self.unfilled, self.labels = [], []
        self.block(0, in_loop=False, length=8)
        end = b.block
        for cold, back, variable in self.unfilled:
            b.position_at_end(cold)
            variable.set(self.mix(4))
            b.br(back)
        b.position_at_end(end)
        for variable in self.variables[: self.read_at_end]:
            self.mix(variable.get())
        b.ret(self.noise.get())

    def make_helper(self):
        helper = self.m.add_function("helper", self.f.function_type)
        b = irpy.Builder(helper.add_block())
        with b.for_range(0, 3) as i, b.if_(b.icmp("eq", b.trunc(i, self.ctx.i32), b.and_(helper.args[0], 3))):
            b.ret(7)
        b.ret(helper.args[0])
        return helper

    def mix(self, value):
        mixed = self.b.add(self.b.mul(self.b.add(self.noise.get(), value), 69069), self.dice.get())
        self.noise.set(mixed)
        return mixed

    def coin(self):
        self.dice.set(self.b.add(self.b.mul(self.dice.get(), 1664525), 1013904223))
        return self.b.icmp("slt", self.dice.get(), 0)

    def condition(self, variable):
        self.mix(variable.get())
        return self.coin()

    def block(self, depth, in_loop, length=3):
        for _ in range(self.rng.randint(1, length)):
            self.statement(self.rng.choice(self.kinds if depth < 3 else ["set", "read"]), depth + 1, in_loop)

    def statement(self, kind, depth, in_loop):
        b, f, rng, variable = self.b, self.f, self.rng, self.rng.choice(self.variables)
        match kind:
            case "set":
                variable.set(self.mix(2))
            case "read":
                self.mix(variable.get())
            case "if":
                with b.if_(self.coin()):
                    self.block(depth, in_loop)
                    if in_loop and rng.random() < 0.4:
                        rng.choice((b.break_, b.continue_))()
                if rng.random() < 0.4:
                    with b.else_():
                        self.block(depth, in_loop)
            case "for":
                with b.for_range(0, 3):
                    self.block(depth, in_loop=True)
            case "while":
                with b.while_(lambda: self.condition(variable)):
                    self.block(depth, in_loop=True)
            case "nest":
                with contextlib.ExitStack() as loops:
                    for _ in range(rng.randint(6, 12)):
                        loops.enter_context(b.for_range(0, 1 + (rng.random() < 0.25)))
                        if rng.random() < 0.2:
                            loops.callback(self.block, 3, in_loop=True)
                    self.block(depth + 1, in_loop=True)
            case "inline":
                self.mix(b.inline(self.helper, [self.noise.get()]))
            case "undone":
                with self.ctx.transaction() as tx:
                    variable.set(b.add(variable.get(), 1))
                    tx.revert()
            case "diamond":
                sides, join = (f.add_block(), f.add_block()), f.add_block()
                b.cond_br(self.coin(), *sides)
                for side in sides:
                    b.position_at_end(side)
                    self.block(depth, in_loop)
                    b.br(join)
                b.position_at_end(join)
            case "own loop":
                top, after = f.add_block(), f.add_block()
                b.br(top)
                b.position_at_end(top)
                self.block(depth, in_loop)
                b.cond_br(b.and_(self.coin(), self.coin()), top, after)
                b.position_at_end(after)
            case "cold":
                # A side path that is filled in after every form has closed.
                cold, back = f.add_block(), f.add_block()
                self.unfilled.append((cold, back, variable))
                b.cond_br(self.coin(), cold, back)
                b.position_at_end(back)
            case "label":
                label = f.add_block()
                b.br(label)
                b.position_at_end(label)
                self.labels += [label] * (not in_loop)
            case "goto" if self.labels and not in_loop:
                with b.if_(b.and_(b.and_(self.coin(), self.coin()), self.coin())):
                    b.br(self.labels[-1])
            case "revisit":
                # A form is put into a block that has ended, before any variable is read through it.
                with b.if_(self.coin()):
                    inside = b.block
                after = b.block
                b.position_before(inside.terminator)
                with b.if_(self.coin()):
                    variable.set(self.mix(3))
                b.position_at_end(after)

    def compiled(self):
        self.ctx._check_invariants()
        return irpy.compile(self.m, backend="interpreter", opt_level=0, fuel=10**8)["f"]


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_variables_act_as_stack_slots_do(first):
    for seed in range(first, first + 100):
        ours, slots = Program(seed, irpy.Builder.variable).compiled(), Program(seed, Slot).compiled()
        for argument in range(5):
            assert ours(argument) == slots(argument), seed


class Revisited(Program):
    """A finished program, to which code is added at random places. What `refused` names is left out."""

    read_at_end = 1

    def __init__(self, seed, new_variable, refused=()):
        self.places, self.refused, self.attempts = [], set(refused), 0
        super().__init__(seed, new_variable)
        self.variables += [self.variables[-1]] * 2
        for _ in range(12):
            self.b.position_before(self.rng.choice(self.places))
            self.unfilled = []
            self.addition(0)
            for cold, back, variable in self.unfilled:
                self.b.position_at_end(cold)
                if not self.attempt(lambda: (variable.set(self.f.args[0]), self.b.br(back))):  # noqa: B023
                    self.b.br(back)

    def statement(self, kind, depth, in_loop):
        self.places.append(self.b.freeze(self.f.args[0]))
        super().statement(kind, depth, in_loop)

    def attempt(self, use):
        self.attempts += 1
        if self.attempts not in self.refused:
            try:
                with self.ctx.transaction():
                    use()
            except irpy.IRValueError as error:
                assert "already read" in str(error) or "further down" in str(error)
                self.refused.add(self.attempts)
        return self.attempts not in self.refused

    def addition(self, depth):
        b, rng = self.b, self.rng
        for _ in range(rng.randint(1, 3)):
            variable, number = rng.choice(self.variables), self.ctx.i32.const(rng.randrange(1000))
            kinds = ["set", "set", "read"] + ["if", "for", "inline", "abandoned", "cold"] * (depth < 2)
            match rng.choice(kinds):
                case "set":
                    self.attempt(lambda: variable.set(number))  # noqa: B023
                case "read":
                    self.attempt(lambda: self.mix(variable.get()))  # noqa: B023
                case "if":
                    with b.if_(self.coin()):
                        self.addition(depth + 1)
                case "for":
                    with b.for_range(0, 2):
                        self.addition(depth + 1)
                case "inline":
                    self.mix(b.inline(self.helper, [self.noise.get()]))
                case "abandoned":
                    with pytest.raises(ZeroDivisionError), b.while_(lambda: 1 // 0):
                        pass
                case "cold":
                    with b.if_(self.coin()):
                        super().statement("cold", depth, in_loop=False)
            if not depth:
                self.places.append(b.freeze(self.f.args[0]))


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_a_use_above_other_code_acts_as_a_slots_does_or_is_refused(first):
    attempts = refusals = 0
    for seed in range(first, first + 100):
        ours = Revisited(seed, irpy.Builder.variable)
        attempts, refusals = attempts + ours.attempts, refusals + len(ours.refused)
        ours, slots = ours.compiled(), Revisited(seed, Slot, ours.refused).compiled()
        for argument in range(5):
            assert ours(argument) == slots(argument), seed
    assert 0 < refusals < attempts / 2


@pytest.fixture
def f(m, ctx):
    return m.add_function("f", ctx.function_type(ctx.i64, [ctx.i64]))


@pytest.fixture
def b(f):
    return irpy.Builder(f.add_block("entry"))


def run(f, argument):
    return irpy.compile(f.module, backend="interpreter", opt_level=0)["f"](argument)


def phi_count(f):
    return sum(len(block.phis) for block in f.blocks)


@pytest.mark.parametrize("text", ["i1", "double", "ptr", "<2 x i8>", "{ i8, [2 x float] }"])
def test_a_variable_starts_at_zero(ctx, b, text):
    ty = ctx.parse_type(text)
    assert b.variable(ty).get() == ty.zero


def test_a_variable_is_zero_on_a_path_that_never_set_it(ctx, f, b):
    outer = b.variable(ctx.i64)
    with b.if_(b.icmp("ne", f.args[0], 0)):
        outer.set(40)
        inner = b.variable(ctx.i64, 2)
    b.ret(b.add(outer.get(), inner.get()))
    assert (run(f, 0), run(f, 1)) == (0, 42)


def test_many_variables_get_only_the_phis_that_they_need(ctx, f, b):
    count = 5000
    variables = [b.variable(ctx.i64, k) for k in range(count)]
    with b.for_range(0, f.args[0]) as i:
        for k, variable in enumerate(variables):
            with b.if_(b.icmp("ugt", i, k)):
                variable.set(b.add(variable.get(), i))
    total = f.args[0]
    for variable in variables:
        total = b.add(total, variable.get())
    b.ret(total)
    assert phi_count(f) == 2 * count + 1
    assert run(f, 3) == 3 + sum(range(count)) + (1 + 2) + 2


def test_many_variables_read_in_a_deep_nest(ctx, f, b):
    count = 3000
    variables, total = [b.variable(ctx.i64, k) for k in range(count)], b.variable(ctx.i64)
    with contextlib.ExitStack() as loops:
        for _ in range(count):
            loops.enter_context(b.for_range(0, 1))
        for variable in variables:
            total.set(b.add(total.get(), variable.get()))
    b.ret(total.get())
    assert phi_count(f) == 3 * count
    assert run(f, 0) == sum(range(count))


def test_a_side_path_of_a_nest_that_is_filled_in_afterwards(ctx, f, b):
    count, cold, back = b.variable(ctx.i64), f.add_block(), f.add_block()
    with b.for_range(0, 2), b.for_range(0, 3):
        b.cond_br(b.icmp("ne", f.args[0], 0), cold, back)
        b.position_at_end(back)
    end = b.block
    b.position_at_end(cold)
    count.set(b.add(count.get(), 1))
    b.br(back)
    b.position_at_end(end)
    b.ret(count.get())
    assert (run(f, 0), run(f, 1)) == (0, 6)


def test_a_loop_header_has_two_ways_in_however_many_continue(ctx, f, b):
    left = b.variable(ctx.i64, f.args[0])
    with b.while_(lambda: b.icmp("ne", left.get(), 0)):
        for number in range(1, 9):
            with b.if_(b.icmp("eq", left.get(), number)):
                left.set(number - 1)
                b.continue_()
        b.ret(-1)
    b.ret(7)
    assert len(f.blocks[1].predecessors) == 2
    assert (run(f, 8), run(f, 9)) == (7, -1)


def test_a_branch_into_code_that_a_read_passed_over_is_refused(ctx, f, b):
    variable, test = b.variable(ctx.i64, 1), b.icmp("eq", f.args[0], 0)
    with b.if_(test):
        inside = b.block
    with b.if_(test):
        pass
    variable.get()
    with raises_unchanged(f.module, irpy.IRValueError, "a block of your own"):
        b.br(inside)


def test_a_branch_into_a_form_counts_for_later_reads(ctx, f, b):
    variable, side, rest = b.variable(ctx.i64, 1), f.add_block(), f.add_block()
    b.cond_br(b.icmp("eq", f.args[0], 0), side, rest)
    b.position_at_end(rest)
    with b.if_(b.icmp("eq", f.args[0], 1)):
        inside = b.block
    after = b.block
    b.position_at_end(side)
    variable.set(2)
    b.br(inside)
    b.position_at_end(after)
    b.ret(variable.get())
    assert [run(f, argument) for argument in range(3)] == [2, 1, 1]


def test_reading_a_value_that_was_erased_changes_nothing(ctx, f, b):
    doomed, test = b.add(f.args[0], 1), b.icmp("eq", f.args[0], 0)
    variable = b.variable(ctx.i64, doomed)
    for number in range(3):
        with b.if_(test):
            variable.set(number)
    doomed.erase()
    with raises_unchanged(f.module, irpy.StaleHandleError):
        variable.get()
    ctx._check_invariants()


def test_a_variable_is_not_used_above_its_last_assignment(ctx, f, b):
    variable, first = b.variable(ctx.i64, 1), b.add(f.args[0], 1)
    variable.set(5)
    last = b.ret(first)
    b.position_before(first)
    for use in (variable.get, lambda: variable.set(2)):
        with raises_unchanged(f.module, irpy.IRValueError, "further down"):
            use()
    b.position_before(last)
    assert variable.get() == ctx.i64.const(5)


def test_an_assignment_that_a_read_has_missed_is_refused(ctx, f, b):
    read, unread, following = b.variable(ctx.i64, 1), b.variable(ctx.i64, 1), f.add_block()
    jump = b.br(following)
    b.position_at_end(following)
    first = read.get()
    b.position_before(jump)
    with raises_unchanged(f.module, irpy.IRValueError, "already read"):
        read.set(5)
    unread.set(5)
    b.position_at_end(following)
    b.ret(b.add(first, unread.get()))
    assert run(f, 0) == 6


@pytest.mark.parametrize("forms_between", [0, 1, 50])
@pytest.mark.parametrize("in_new_form", [False, True])
def test_an_assignment_in_a_closed_form_cannot_reach_a_read(ctx, f, b, forms_between, in_new_form):
    read, unread, test = b.variable(ctx.i64, 1), b.variable(ctx.i64, 1), b.icmp("eq", f.args[0], 0)
    unread.get()
    with b.if_(test):
        unread.get()
        inside = b.block
    for _ in range(forms_between):
        with b.if_(test):
            pass
    first, end = read.get(), b.block
    b.position_before(inside.terminator)
    with b.if_(test) if in_new_form else contextlib.nullcontext():
        with raises_unchanged(f.module, irpy.IRValueError, "already read"):
            read.set(5)
        unread.set(20)
        place = b.freeze(test)
    b.position_at_end(end)
    b.ret(b.add(first, unread.get()))
    assert (run(f, 0), run(f, 1)) == (21, 2)
    b.position_before(place.next)
    with raises_unchanged(f.module, irpy.IRValueError, "already read"):
        unread.set(30)


def test_an_assignment_cannot_reach_a_read_in_its_own_block(ctx, f, b):
    variable, first = b.variable(ctx.i64, 1), b.add(f.args[0], 1)
    b.ret(variable.get())
    b.position_before(first)
    with raises_unchanged(f.module, irpy.IRValueError, "already read"):
        variable.set(2)


def test_a_form_that_opens_above_an_assignment_leaves_it_below(ctx, f, b):
    later, earlier = b.variable(ctx.i64, 1), b.variable(ctx.i64, 100)
    test, first = b.icmp("eq", f.args[0], 0), b.add(f.args[0], 1)
    later.set(5)
    b.position_before(first)
    with b.if_(test):
        for use in (later.get, lambda: later.set(7)):
            with raises_unchanged(f.module, irpy.IRValueError, "further down"):
                use()
        earlier.set(200)
    with b.else_():
        with raises_unchanged(f.module, irpy.IRValueError, "further down"):
            later.set(7)
        earlier.set(300)
    b.position_at_end(first.block)
    b.ret(b.add(later.get(), earlier.get()))
    assert (run(f, 0), run(f, 1)) == (205, 305)


def test_a_form_that_is_put_into_a_closed_loop_may_count_its_turns(ctx, f, b):
    count = b.variable(ctx.i64)
    with b.for_range(0, f.args[0]) as i:
        is_odd, place = b.trunc(i, ctx.i1), b.freeze(i)
    end = b.block
    b.position_before(place)
    with b.if_(is_odd):
        count.set(b.add(count.get(), 1))
    b.position_at_end(end)
    b.ret(count.get())
    assert run(f, 7) == 3


def test_cases_may_be_added_after_their_code(ctx, f, b):
    variable, join = b.variable(ctx.i64, 1), f.add_block()
    switch = b.switch(f.args[0], join)
    for number in (0, 1):
        case = f.add_block()
        b.position_at_end(case)
        variable.set(b.add(variable.get(), 10 + number))
        b.br(join)
        switch.add_case(number, case)
    b.position_at_end(join)
    b.ret(variable.get())
    switch.add_case(2, join)
    assert [run(f, argument) for argument in range(4)] == [11, 12, 1, 1]
