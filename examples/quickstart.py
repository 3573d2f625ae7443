"""A loop over an array: built, printed and called."""

from array import array

import irpy

m = irpy.Module("demo")
ctx = m.context
f = m.add_function("sum_positive", ctx.function_type(ctx.double, [ctx.ptr, ctx.i64]))
data, n = f.args
data.buffer_type = ctx.double

b = irpy.Builder(f.add_block("entry"))
total = b.variable(ctx.double, 0.0)
with b.for_range(0, n) as i:
    x = b.load(ctx.double, b.gep(ctx.double, data, [i]))
    with b.if_(b.fcmp("ogt", x, 0.0)):
        total.set(b.fadd(total.get(), x))
b.ret(total.get())

print(m)
sum_positive = irpy.compile(m)["sum_positive"]
print(sum_positive(array("d", [1.5, -2.0, 4.0]), 3))  # 5.5
