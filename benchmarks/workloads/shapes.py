"""Shapes of generated code that are apt to make a compiler quadratic.

`SHAPES[name](n)` is a module with `i64 @f(i64 %x, ptr %p)`, of a size linear in `n`: as text, or made
with the builder. `%p` points to `n + 8` words, and every shape stops for a small `%x`.
"""

import irpy

SHAPES = {}

OPAQUE = "define i64 @opaque(i64 %x) noinline {\n%y = add i64 %x, 3\nret i64 %y\n}\n"


def shape(make):
    SHAPES[make.__name__] = make
    return make


def each(numbers, template):
    """A copy of `template` for each number `{i}`. `{h}` is the number before it, and `{j}` the one after."""
    return "".join(template.format(h=i - 1, i=i, j=i + 1, odd=2 * i + 3) + "\n" for i in numbers)


def listed(numbers, template, separator=", "):
    return separator.join(each(numbers, template).splitlines())


def function(*parts):
    """Within a part, `;` ends a line."""
    return "define i64 @f(i64 %x, ptr %p) {\nentry:\n" + "\n".join(parts).replace(";", "\n") + "\n}\n"


def loads(n):
    return each(range(n), "%g{i} = getelementptr i64, ptr %p, i64 {i}; %l{i} = load i64, ptr %g{i}")


def total(n, name):
    """Returns a hash of `%{name}0` and the `n - 1` values after it."""
    steps = each(range(n), "%hm{i} = mul i64 %hs{i}, 31; %hs{j} = xor i64 %hm{i}, %" + name + "{i}")
    return f"%hs0 = add i64 %x, 0; {steps} ret i64 %hs{n}"


# Straight lines


@shape
def arithmetic(n):
    step = "%a{i} = mul i64 %v{i}, %x; %b{i} = lshr i64 %a{i}, 7; %v{j} = xor i64 %a{i}, %b{i}"
    return function("%v0 = add i64 %x, 5", each(range(n), step), f"ret i64 %v{n}")


@shape
def select_chain(n):
    step = "%c{i} = icmp eq i64 %x, {i}; %v{j} = select i1 %c{i}, i64 {odd}, i64 %v{i}"
    return function("%v0 = load i64, ptr %p", each(range(n), step), f"ret i64 %v{n}")


@shape
def address_chain(n):
    step = "%g{j} = getelementptr i64, ptr %g{i}, i64 %one; store i64 {i}, ptr %g{j}"
    return function(
        "%one = and i64 %x, 1; %g0 = getelementptr i8, ptr %p, i64 8", each(range(n), step), "ret i64 0"
    )


@shape
def array_updates(n):
    step = (
        "%g{i} = getelementptr i64, ptr %p, i64 {i}; %l{i} = load i64, ptr %g{i}; %s{i} = add i64 %l{i}, %x"
    )
    return function(each(range(n), step + "; store i64 %s{i}, ptr %g{i}"), "ret i64 0")


@shape
def guarded_divisions(n):
    step = "%d{i} = or i64 %x, {odd}; %q{i} = srem i64 %v{i}, %d{i}; %v{j} = add i64 %q{i}, 1000003"
    return function("%v0 = mul i64 %x, %x", each(range(n), step), f"ret i64 %v{n}")


@shape
def wide_arithmetic(n):
    step = "%a{i} = mul i128 %v{i}, %v0; %v{j} = add i128 %a{i}, {odd}"
    return function(
        "%v0 = sext i64 %x to i128", each(range(n), step), f"%r = trunc i128 %v{n} to i64; ret i64 %r"
    )


# Many values alive at once


@shape
def live_in_one_block(n):
    return function(loads(n), "store volatile i64 1, ptr %p", total(n, "l"))


@shape
def live_across_calls(n):
    return OPAQUE + function(each(range(n), "%l{i} = call i64 @opaque(i64 {i})"), total(n, "l"))


@shape
def live_across_branches(n):
    step = "%c{i} = icmp eq i64 %x, {i}; br i1 %c{i}, label %t{i}, label %j{i}"
    step += "; t{i}:; store i64 {i}, ptr %p; br label %j{i}; j{i}:"
    return function(loads(n), each(range(n), step), total(n, "l"))


@shape
def many_phis(n):
    """One loop that turns `n` variables round."""
    return function(
        "br label %loop; loop:; %k = phi i64 [0, %entry], [%next, %loop]",
        each(range(n), "%v{i} = phi i64 [{i}, %entry], [%w{i}, %loop]"),
        f"%v{n} = add i64 %v0, %k",
        each(range(n), "%w{i} = add i64 %v{i}, %v{j}"),
        "%next = add i64 %k, 1; %more = icmp slt i64 %k, %x; br i1 %more, label %loop, label %done; done:",
        total(n, "w"),
    )


# Branches


@shape
def branches(n):
    step = "%c{i} = icmp sgt i64 %v{i}, {odd}; br i1 %c{i}, label %t{i}, label %e{i}"
    step += (
        "; t{i}:; store i64 %v{i}, ptr %p; br label %j{i}; e{i}:; %m{i} = mul i64 %v{i}, 5; br label %j{i}"
    )
    step += "; j{i}:; %v{j} = phi i64 [%x, %t{i}], [%m{i}, %e{i}]"
    return function("%v0 = load i64, ptr %p", each(range(n), step), f"ret i64 %v{n}")


@shape
def nested_branches(n):
    enter = (
        "%c{i} = icmp ne i64 %x, {i}; br i1 %c{i}, label %in{i}, label %e{i}; e{i}:; store i64 {i}, ptr %p"
    )
    leave = "br label %out{i}; out{i}:; %v{i} = phi i64 [{odd}, %e{i}], [%v{j}, %out{j}]"
    return function(
        each(range(n), enter + "; br label %out{i}; in{i}:"),
        f"br label %out{n}; out{n}:; %v{n} = load i64, ptr %p",
        each(reversed(range(n)), leave),
        "ret i64 %v0",
    )


@shape
def shared_failure(n):
    step = "%c{i} = icmp slt i64 {i}, %x; br i1 %c{i}, label %ok{i}, label %fail; ok{i}:"
    step += "; %g{i} = getelementptr i64, ptr %p, i64 {i}; %l{i} = load i64, ptr %g{i}"
    step += "; %v{j} = xor i64 %v{i}, %l{i}"
    return function("%v0 = add i64 %x, 9", each(range(n), step), f"ret i64 %v{n}; fail:; ret i64 -1")


@shape
def lookup_switch(n):
    return function(
        "switch i64 %x, label %done [" + listed(range(n), "i64 {i}, label %c{i}", " ") + "]",
        each(range(n), "c{i}:; br label %done"),
        "done:; %r = phi i64 [-1, %entry], " + listed(range(n), "[{odd}, %c{i}]"),
        "ret i64 %r",
    )


@shape
def dispatch_loop(n):
    case = "c{i}:; %m{i} = mul i64 %sum, {odd}; %a{i} = xor i64 %m{i}, %x"
    case += "; %s{i} = add i64 %state, 7; br label %loop"
    return function(
        "br label %loop; loop:",
        "%state = phi i64 [%x, %entry], " + listed(range(n), "[%s{i}, %c{i}]"),
        "%sum = phi i64 [1, %entry], " + listed(range(n), "[%a{i}, %c{i}]"),
        "switch i64 %state, label %done [" + listed(range(n), "i64 {i}, label %c{i}", " ") + "]",
        each(range(n), case),
        "done:; ret i64 %sum",
    )


@shape
def switch_of_branches(n):
    case = "c{i}:; %l{i} = load i64, ptr %p; %b{i} = icmp ult i64 %l{i}, {odd}"
    case += "; br i1 %b{i}, label %t{i}, label %j{i}"
    case += "; t{i}:; %m{i} = mul i64 %l{i}, %x; br label %j{i}"
    case += "; j{i}:; %v{i} = phi i64 [%m{i}, %t{i}], [{i}, %c{i}]; store i64 %v{i}, ptr %p; br label %done"
    cases = listed(range(n), "i64 {odd}, label %c{i}", " ")
    return function(f"switch i64 %x, label %done [{cases}]", each(range(n), case), "done:; ret i64 %x")


@shape
def irreducible(n):
    """A row of blocks, entered at both ends, each of which may go to either neighbour."""
    step = "b{i}:; %l{i} = load i64, ptr %p; %s{i} = add i64 %l{i}, 1; store i64 %s{i}, ptr %p"
    step += "; %c{i} = icmp slt i64 %s{i}, %x; br i1 %c{i}, label %b{h}, label %b{j}"
    return function(
        f"%odd = trunc i64 %x to i1; br i1 %odd, label %b1, label %b{n}",
        each(range(1, n + 1), step),
        f"b0:; ret i64 0; b{n + 1}:; ret i64 1",
    )


# Loops


@shape
def many_loops(n):
    loop = "br label %h{j}; h{j}:; %k{i} = phi i64 [0, %h{i}.end], [%n{i}, %h{j}]"
    loop += "; %s{i} = phi i64 [%v{i}, %h{i}.end], [%v{j}, %h{j}]; %l{i} = load i64, ptr %p"
    loop += "; %v{j} = add i64 %s{i}, %l{i}; store i64 %v{j}, ptr %p; %n{i} = add nsw i64 %k{i}, 1"
    loop += "; %c{i} = icmp slt i64 %n{i}, %x; br i1 %c{i}, label %h{j}, label %h{j}.end; h{j}.end:"
    return function("%v0 = add i64 %x, 1; br label %h0.end; h0.end:", each(range(n), loop), f"ret i64 %v{n}")


@shape
def deep_loops(n):
    """The loops share one count of turns, so that the nest ends soon."""
    enter = "br label %h{j}; h{j}:; %k{j} = phi i64 [0, %h{i}], [%n{j}, %l{j}]"
    leave = "br label %l{j}; l{j}:; %n{j} = add i64 %k{j}, 1; %t{j} = load i64, ptr %p"
    leave += "; %u{j} = add i64 %t{j}, %n{j}"
    leave += "; store i64 %u{j}, ptr %p; %c{j} = icmp ult i64 %u{j}, %x"
    leave += "; br i1 %c{j}, label %h{j}, label %e{j}; e{j}:"
    return function(
        "br label %h0; h0:", each(range(n), enter), each(reversed(range(n)), leave), "ret i64 %u1"
    )


@shape
def loop_exits(n):
    step = "%a{i} = add i64 %k, {odd}; %c{i} = icmp eq i64 %a{i}, %x; br i1 %c{i}, label %e{i}, label %b{i}"
    step += "; e{i}:; store i64 %a{i}, ptr %p; ret i64 %k; b{i}:"
    return function(
        "br label %loop; loop:; %k = phi i64 [0, %entry], [%next, %latch]",
        each(range(n), step),
        "br label %latch; latch:; %next = add i64 %k, 1; %more = icmp slt i64 %next, 99",
        "br i1 %more, label %loop, label %done; done:; ret i64 -1",
    )


@shape
def long_loop_body(n):
    step = (
        "%g{i} = getelementptr i64, ptr %p, i64 {i}; %l{i} = load i64, ptr %g{i}; %f{i} = mul i64 %x, {odd}"
    )
    step += "; %m{i} = mul i64 %k, %f{i}; %s{i} = add i64 %l{i}, %m{i}; store i64 %s{i}, ptr %g{i}"
    return function(
        "br label %loop; loop:; %k = phi i64 [0, %entry], [%next, %loop]",
        each(range(n), step),
        "%next = add nsw i64 %k, 1; %more = icmp slt i64 %next, %x",
        "br i1 %more, label %loop, label %done; done:; ret i64 0",
    )


@shape
def loop_results(n):
    """A loop with another inside it, and `n` sums that are read after it."""
    return function(
        "br label %loop; loop:; %k = phi i64 [0, %entry], [%next, %body]",
        each(range(n), "%v{i} = phi i64 [{i}, %entry], [%w{i}, %body]"),
        "br label %inner; inner:; %m = phi i64 [0, %loop], [%m1, %inner]; store volatile i64 %m, ptr %p",
        "%m1 = add i64 %m, 1; %again = icmp slt i64 %m1, %k; br i1 %again, label %inner, label %body; body:",
        each(range(n), "%w{i} = add i64 %v{i}, %x"),
        "%next = add i64 %k, 1; %more = icmp slt i64 %k, %x; br i1 %more, label %loop, label %done; done:",
        total(n, "w"),
    )


# Memory


@shape
def locals_in_slots(n):
    """As clang writes them at -O0: all are set first, changed under a branch each, and read at the end."""
    step = "%c{i} = icmp ugt i64 %x, {i}; br i1 %c{i}, label %t{i}, label %j{i}"
    step += "; t{i}:; store i64 %x, ptr %s{i}; br label %j{i}; j{i}:"
    return function(
        each(range(n), "%s{i} = alloca i64"),
        each(range(n), "store i64 {i}, ptr %s{i}"),
        each(range(n), step),
        each(range(n), "%l{i} = load i64, ptr %s{i}"),
        total(n, "l"),
    )


@shape
def locals_with_one_exit(n):
    """Each local lives only into the next block, but any block may leave for the shared exit."""
    step = "%l{i} = load i64, ptr %s{i}; %m{i} = add i64 %l{i}, {odd}; store i64 %m{i}, ptr %s{j}"
    step += (
        "; %c{i} = icmp eq i64 %x, {i}; br i1 %c{i}, label %out, label %b{i}; b{i}:; store i64 %m{i}, ptr %p"
    )
    slots = each(range(n + 1), "%s{i} = alloca i64")
    return function(slots, "store i64 %x, ptr %s0", each(range(n), step), "br label %out; out:; ret i64 0")


@shape
def locals_set_in_a_nest(n):
    """All are set under the innermost of `n` branches and read at the end, so SSA form has `n * n` phis."""
    enter = "%c{i} = icmp ne i64 %x, {odd}; br i1 %c{i}, label %in{i}, label %out{i}; in{i}:"
    return function(
        each(range(n), "%s{i} = alloca i64"),
        each(range(n), "store i64 {i}, ptr %s{i}"),
        each(range(n), enter),
        each(range(n), "store i64 %x, ptr %s{i}"),
        each(reversed(range(n)), "br label %out{i}; out{i}:; store i64 {i}, ptr %p"),
        each(range(n), "%l{i} = load i64, ptr %s{i}"),
        total(n, "l"),
    )


@shape
def big_struct(n):
    field = "%g{i} = getelementptr %big, ptr %s, i32 0, i32 {i}; %a{i} = add i64 %x, {i}"
    field += "; store i64 %a{i}, ptr %g{i}"
    body = function(
        "%s = alloca %big",
        each(range(n), field),
        each(range(n), "%l{i} = load i64, ptr %g{i}"),
        total(n, "l"),
    )
    return "%big = type {" + listed(range(n), "i64") + "}\n" + body


@shape
def aggregate_updates(n):
    step = "%e{i} = extractvalue [8 x i64] %v{i}, 3; %m{i} = mul i64 %e{i}, %x"
    step += "; %u{i} = insertvalue [8 x i64] %v{i}, i64 %m{i}, 5"
    step += "; %v{j} = insertvalue [8 x i64] %u{i}, i64 %m{i}, 3"
    return function(
        "%v0 = load [8 x i64], ptr %p", each(range(n), step), f"store [8 x i64] %v{n}, ptr %p; ret i64 0"
    )


@shape
def variables_of_the_module(n):
    step = "%l{i} = load i64, ptr @v{i}; %s{j} = xor i64 %s{i}, %l{i}; store i64 %s{i}, ptr @v{i}"
    body = function("%s0 = add i64 %x, 1", each(range(n), step), f"ret i64 %s{n}")
    return each(range(n), "@v{i} = global i64 {odd}") + body


# Calls


@shape
def deep_calls(n):
    link = "define internal i64 @g{j}(i64 %x) {{\n%a = add i64 %x, {odd}\n%b = call i64 @g{i}(i64 %a)\n"
    link += "%c = mul i64 %b, %a\nret i64 %c\n}}"
    first = "define internal i64 @g0(i64 %x) {\nret i64 %x\n}\n"
    return first + each(range(n), link) + function(f"%r = call i64 @g{n}(i64 %x); ret i64 %r")


@shape
def one_callee(n):
    callee = (
        "define internal i64 @g(i64 %x, ptr %p) {\n%c = trunc i64 %x to i1\nbr i1 %c, label %t, label %e\n"
    )
    callee += "t:\nstore i64 %x, ptr %p\nret i64 6\ne:\n%y = add i64 %x, 3\nret i64 %y\n}\n"
    calls = each(range(n), "%v{j} = call i64 @g(i64 %v{i}, ptr %p)")
    return callee + function("%v0 = add i64 %x, 1", calls, f"ret i64 %v{n}")


# Made with the builder


def start():
    module = irpy.Module("shape")
    ctx = module.context
    f = module.add_function("f", ctx.function_type(ctx.i64, [ctx.i64, ctx.ptr]))
    return module, irpy.Builder(f.add_block("entry")), f.args[0]


@shape
def built_variables(n):
    module, b, x = start()
    variables = [b.variable(x.type, i) for i in range(n)]
    with b.for_range(0, x) as turn:
        for i, variable in enumerate(variables):
            with b.if_(b.icmp("slt", turn, i)):
                variable.set(b.mul(variable.get(), 3))
    for variable in variables:
        x = b.add(x, variable.get())
    b.ret(x)
    return module


@shape
def built_dispatch(n):
    module, b, x = start()
    variables, state = [b.variable(x.type, i) for i in range(n)], b.variable(x.type, x)
    with b.while_(lambda: b.icmp("ne", state.get(), 0)):
        for i, variable in enumerate(variables):
            with b.if_(b.icmp("eq", state.get(), i + 1)):
                state.set(variable.get())
                b.continue_()
        b.break_()
    b.ret(state.get())
    return module


@shape
def built_out_of_order(n):
    """A form goes into a finished block, before the variables are read."""
    module, b, x = start()
    variables, test = [b.variable(x.type, i) for i in range(n)], b.icmp("eq", x, 0)
    for _ in range(n):
        with b.if_(test):
            inside = b.block
    end = b.block
    b.position_before(inside.terminator)
    with b.if_(test):
        variables[0].set(x)
    b.position_at_end(end)
    for variable in variables:
        x = b.add(x, variable.get())
    b.ret(x)
    return module


@shape
def built_loops(n):
    module, b, x = start()
    value = b.variable(x.type, x)
    for i in range(n):
        with b.for_range(0, x) as turn:
            value.set(b.xor(b.mul(value.get(), 2 * i + 3), turn))
    b.ret(value.get())
    return module
