"""The structured forms: random programs give Python's results, in clean SSA."""

import random

import pytest

import irpy
from oracle import assert_round_trip, raises_unchanged

VARIABLES = ("a", "b", "c", "d")
OPERATORS = {"+": "add", "-": "sub", "*": "mul", "^": "xor", "&": "and"}
RELATIONS = {"<": "slt", ">=": "sge", "==": "eq", "!=": "ne"}


class Twins:
    """Writes one random program twice: as Python source and through a builder."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.module = irpy.Module()
        self.i64 = i64 = self.module.context.i64
        self.function = self.module.add_function("f", self.module.context.function_type(i64, [i64] * 4))
        self.b = irpy.Builder(self.function.add_block("entry"))
        self.variables = {
            n: self.b.variable(i64, x) for n, x in zip(VARIABLES, self.function.args, strict=True)
        }
        self.counters = {}
        self.lines = ["def f(a, b, c, d):"]
        for _ in range(4):
            self.statement(1, in_loop=False)
        self.lines.append(" return a ^ wrap(b * 3) ^ wrap(c * 5) ^ wrap(d * 7)")
        total = self.i64.zero
        for factor, name in zip((1, 3, 5, 7), VARIABLES, strict=True):
            total = self.b.xor(total, self.b.mul(self.variables[name].get(), factor))
        self.b.ret(total)

    def expression(self, depth=2):
        if depth and self.rng.random() < 0.6:
            (left, x), (right, y) = self.expression(depth - 1), self.expression(depth - 1)
            operator = self.rng.choice(list(OPERATORS))
            return f"wrap({left} {operator} {right})", self.b.binary(OPERATORS[operator], x, y)
        if self.rng.random() < 0.25:
            number = self.rng.randint(-3, 9)
            return str(number), self.i64.const(number)
        name = self.rng.choice([*self.variables, *self.counters])
        return name, self.counters[name] if name in self.counters else self.variables[name].get()

    def condition(self):
        (left, x), (right, y) = self.expression(1), self.expression(0)
        relation = self.rng.choice(list(RELATIONS))
        return f"{left} {relation} {right}", self.b.icmp(RELATIONS[relation], x, y)

    def small(self):
        text, value = self.expression(1)
        return f"({text} & 7) - 3", self.b.sub(self.b.and_(value, 7), 3)

    def write(self, depth, line):
        self.lines.append(" " * depth + line)

    def block(self, depth, in_loop):
        self.write(depth, "pass")
        outer = dict(self.variables)
        for _ in range(self.rng.randrange(4)):
            self.statement(depth, in_loop)
        self.variables = outer

    def statement(self, depth, in_loop):
        b, rng = self.b, self.rng
        kinds = ["set"] * 5 + ["declare"] + ["if", "if", "if", "for", "while"] * (depth < 5)
        kinds += ["return"] * (depth > 1) + ["break", "continue"] * in_loop
        fresh = f"v{len(self.lines)}"
        match rng.choice(kinds):
            case "set":
                name, (text, value) = rng.choice(list(self.variables)), self.expression()
                self.write(depth, f"{name} = {text}")
                self.variables[name].set(value)
            case "declare":
                text, value = self.expression()
                self.write(depth, f"{fresh} = {text}")
                self.variables[fresh] = b.variable(self.i64, value)
            case "if":
                text, value = self.condition()
                self.write(depth, f"if {text}:")
                with b.if_(value):
                    self.block(depth + 1, in_loop)
                # Outside any form, the rest of the program needs a way in.
                if rng.random() < 0.5:
                    self.write(depth, "else:")
                    with b.else_():
                        self.block(depth + 1, in_loop) if depth > 1 else self.assignment(depth + 1)
            case "for":
                (first, start), (last, stop), step = self.small(), self.small(), rng.choice((1, 1, 2, -1, -3))
                self.write(depth, f"for {fresh} in range({first}, {last}, {step}):")
                with b.for_range(start, stop, step=step) as self.counters[fresh]:
                    self.block(depth + 1, in_loop=True)
                del self.counters[fresh]
            case "while":
                text, value = self.small()
                left = b.variable(self.i64, value)
                self.write(depth, f"{fresh} = {text}")
                self.write(depth, f"while {fresh} > 0:")
                self.write(depth + 1, f"{fresh} -= 1")
                with b.while_(lambda: b.icmp("sgt", left.get(), 0)):
                    left.set(b.sub(left.get(), 1))
                    self.block(depth + 1, in_loop=True)
            case "return":
                text, value = self.expression()
                self.write(depth, f"return {text}")
                b.ret(value)
            case jump:
                self.write(depth, jump)
                b.break_() if jump == "break" else b.continue_()

    def assignment(self, depth):
        text, value = self.expression()
        self.write(depth, f"a = {text}")
        self.variables["a"].set(value)

    def in_python(self):
        scope = {"wrap": lambda n: (n + 2**63) % 2**64 - 2**63}
        exec("\n".join(self.lines), scope)
        return scope["f"]


def assert_tidy(f):
    """Valid SSA, with no stack slot and no block that can't be reached."""
    f.module.verify()
    assert_round_trip(f.module)
    assert not any(isinstance(inst, irpy.Alloca) for inst in f.instructions)
    reached, pending = set(), [f.entry]
    while pending:
        if (block := pending.pop()) not in reached:
            reached.add(block)
            pending += block.successors
    assert reached == set(f.blocks), str(f)
    f.context._check_invariants()


@pytest.mark.parametrize(("backend", "count"), [("interpreter", 500), ("cranelift", 150)])
def test_random_programs_give_pythons_results(backend, count):
    for seed in range(count):
        twins = Twins(seed)
        assert_tidy(twins.function)
        compiled, expected = irpy.compile(twins.module, backend=backend, opt_level=0)["f"], twins.in_python()
        for _ in range(8):
            arguments = [twins.rng.randint(-6, 6) for _ in VARIABLES]
            assert compiled(*arguments) == expected(*arguments), "\n".join([f"seed {seed}", *twins.lines])


@pytest.fixture
def f(m, ctx):
    return m.add_function("f", ctx.function_type(ctx.i32, [ctx.i32]))


@pytest.fixture
def b(f):
    return irpy.Builder(f.add_block("entry"))


def run(f, *arguments):
    assert_tidy(f)
    return irpy.compile(f.module, backend="interpreter", fuel=10_000_000)["f"](*arguments)


@pytest.mark.parametrize("step", [1, 2, 7, 100, 127, -1, -2, -100, -128])
@pytest.mark.parametrize("step_is_value", [False, True])
def test_for_range_counts_like_range_up_to_the_limits(m, ctx, step, step_is_value):
    f = m.add_function("f", ctx.function_type(ctx.i32, [ctx.i8] * 3))
    b = irpy.Builder(f.add_block())
    total = b.variable(ctx.i32, 0)
    with b.for_range(*f.args[:2], step=f.args[2] if step_is_value else step) as i:
        assert i.type == ctx.i8
        total.set(b.add(b.add(total.get(), 1000), b.sext(i, ctx.i32)))
    b.ret(total.get())
    count = irpy.compile(m, backend="interpreter", fuel=100_000)["f"]
    limits = (-128, -127, -1, 0, 1, 126, 127)
    for start, stop in ((start, stop) for start in limits for stop in limits):
        assert count(start, stop, step) == sum(1000 + i for i in range(start, stop, step)), (start, stop)


def test_for_range_over_plain_numbers_counts_in_i64(ctx, b):
    with b.for_range(0, 3) as i:
        assert i.type == ctx.i64


def test_a_variable_that_a_loop_never_touches_needs_no_phi(ctx, f, b):
    kept = b.variable(ctx.i32, f.args[0])
    with b.for_range(0, 3), b.for_range(0, 3), b.if_(b.icmp("eq", f.args[0], 0)):
        b.break_()
    b.ret(kept.get())
    assert run(f, 4) == 4
    assert [phi.type for block in f.blocks for phi in block.phis] == [ctx.i64] * 2


def test_a_value_read_inside_a_loop_stays_usable_after_it(ctx, f, b):
    kept = b.variable(ctx.i32, f.args[0])
    seen = []
    with b.while_(lambda: seen.append(kept.get()) or b.icmp("slt", seen[0], 0)):
        b.break_()
    b.ret(b.add(seen[0], 1))
    assert run(f, 4) == 5


def test_code_after_a_jump_is_dropped_with_all_it_holds(ctx, f, b):
    total = b.variable(ctx.i32, 1)
    with b.for_range(0, f.args[0]):
        total.set(b.add(total.get(), 1))
        b.continue_()
        with b.for_range(0, 5), b.if_(b.icmp("eq", b.mul(total.get(), 12345), 0)):
            total.set(12345)
            b.ret(12345)
        b.break_()
    b.ret(total.get())
    assert run(f, 3) == 4
    assert "12345" not in str(f)


def test_an_endless_loop_is_left_by_break_or_ret(ctx, f, b):
    k = b.variable(ctx.i32, f.args[0])
    with b.while_(lambda: ctx.i1.const(True)):
        with b.if_(b.icmp("eq", k.get(), 7)):
            b.ret(-1)
        with b.if_(b.icmp("sgt", k.get(), 10)):
            b.break_()
        k.set(b.add(k.get(), 2))
    b.ret(k.get())
    assert (run(f, 1), run(f, 2)) == (-1, 12)


def test_a_loop_condition_may_branch(ctx, f, b):
    k = b.variable(ctx.i32, f.args[0])

    def positive_and_odd():
        answer = b.variable(ctx.i1, False)
        with b.if_(b.icmp("sgt", k.get(), 0)):
            answer.set(b.trunc(k.get(), ctx.i1))
        return answer.get()

    with b.while_(positive_and_odd):
        k.set(b.ashr(k.get(), 1))
    b.ret(k.get())
    assert (run(f, 0b10111), run(f, -1)) == (0b10, -1)


def test_variables_of_every_kind_of_type(ctx, f, b):
    types = [ctx.parse_type(text) for text in ("ptr", "half", "<2 x i8>", "{ i8, [2 x float] }")]
    variables = [b.variable(ty, ty.poison) for ty in types]
    with b.if_(b.icmp("eq", f.args[0], 0)):
        for variable in variables:
            variable.set(variable.type.zero)
    assert [variable.get().type for variable in variables] == types
    b.ret(0)
    assert_tidy(f)


def test_long_and_deep_programs(ctx, f, b):
    untouched, count = b.variable(ctx.i32, f.args[0]), b.variable(ctx.i32, 0)
    test = b.icmp("sgt", f.args[0], 0)
    for _ in range(20_000):
        with b.if_(test):
            pass
    forms = []
    for _ in range(2_000):
        forms.append(b.for_range(0, 1))
        forms[-1].__enter__()
    count.set(b.add(count.get(), 1))
    while forms:
        forms.pop().__exit__(None, None, None)
    b.ret(b.add(untouched.get(), count.get()))
    assert irpy.compile(f.module, backend="interpreter", opt_level=0)["f"](5) == 6


def test_an_exception_inside_a_form_passes_through_and_closes_it(f, b):
    with pytest.raises(ZeroDivisionError), b.for_range(0, f.args[0]), b.if_(b.icmp("eq", f.args[0], 1)):
        raise ZeroDivisionError
    with raises_unchanged(f.module, irpy.IRValueError):
        b.break_()
    b.ret(3)
    assert run(f, 2) == 3


def test_a_condition_that_raises_leaves_nothing(f, b):
    for condition, error in (
        (lambda: b.add(f.args[0], 1), irpy.IRTypeError),
        (lambda: 1 / 0, ZeroDivisionError),
    ):
        with raises_unchanged(f.module, error), b.while_(condition):
            pass
    b.ret(3)
    assert run(f, 2) == 3


def test_else_belongs_directly_after_its_if(f, b):
    test = b.icmp("eq", f.args[0], 0)

    def refuses_else():
        with raises_unchanged(f.module, irpy.IRValueError, "if_"), b.else_():
            pass

    refuses_else()
    with b.if_(test):
        refuses_else()
    with b.else_():
        refuses_else()
    refuses_else()
    with b.if_(test):
        pass
    b.add(f.args[0], 1)
    refuses_else()
    with b.for_range(0, 2), b.if_(test):
        pass
    refuses_else()


def test_strings_and_printf(m, ctx, f, b, capfd):
    text = b.string('a "b"\n\xe9')
    assert text.initializer.data == 'a "b"\n\xe9\0'.encode()
    narrow = [ctx.i8.const(-3), ctx.float.const(0.5), ctx.i1.const(True)]
    b.printf("%s %d %d %.1f %d %d %.2f 100%%\n", [text, f.args[0], *narrow, 7, 0.25])
    b.printf("again\n")
    b.ret(0)
    run(f, 9)
    assert capfd.readouterr().out == 'a "b"\n\xe9 9 -3 0.5 1 7 0.25 100%\nagain\n'


def test_printf_cuts_no_integer_unless_the_format_asks(m, ctx, f, b, capfd):
    large = 5 << 40 | 65
    wide, odd = ctx.i64.const(large), ctx.int_type(48).const(-large)
    with pytest.raises(irpy.IRTypeError, match="at most 64 bits"):
        b.printf("%ld", [ctx.int_type(128).const(1)])
    b.printf("%d %%d %#x %*i %ld %u %hhd %c %d", [wide, wide, 16, odd, wide, wide, wide, wide, -1])
    b.ret(0)
    run(f, 0)
    assert capfd.readouterr().out == f"{large} %d {large:#x} {-large:16} {large} {large} 65 A -1"


def test_a_variable_is_zero_on_a_path_that_never_set_it(m, ctx):
    f = m.add_function("unset", ctx.function_type(ctx.i64, [ctx.i1]))
    b = irpy.Builder(f.add_block("entry"))
    outer = b.variable(ctx.i64)
    with b.if_(f.args[0]):
        outer.set(40)
        inner = b.variable(ctx.i64, 2)
    b.ret(b.add(outer.get(), inner.get()))
    run = irpy.compile(m, backend="interpreter")["unset"]
    assert (run(False), run(True)) == (0, 42)
