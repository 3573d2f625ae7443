"""Three kernels of vectors.c as a DSL would build them, on arrays with strides."""

import irpy


def start(m, name, parameters):
    f = m.add_function(name, m.context.function_type(m.context.void, parameters))
    return irpy.Builder(f.add_block("entry")), f.args


def build():
    m = irpy.Module("arrays")
    ctx = m.context
    pixels, floats, grid = (
        ctx.ndarray_type(ctx.i8, 1),
        ctx.ndarray_type(ctx.float, 1),
        ctx.ndarray_type(ctx.double, 2),
    )

    b, (out, first, second, alpha, n) = start(m, "blend", [pixels, pixels, pixels, ctx.i8, ctx.i64])
    with b.for_range(0, n) as i:
        x, y, weight = (
            b.zext(it, ctx.i32) for it in (b.load_item(first, [i]), b.load_item(second, [i]), alpha)
        )
        total = b.add(b.mul(x, weight), b.mul(y, b.sub(255, weight)))
        b.store_item(b.trunc(b.lshr(total, 8), ctx.i8), out, [i])
    b.ret()

    b, (y, x, a, n) = start(m, "saxpy", [floats, floats, ctx.float, ctx.i64])
    with b.for_range(0, n) as i:
        b.store_item(b.intrinsic("fmuladd", [a, b.load_item(x, [i]), b.load_item(y, [i])]), y, [i])
    b.ret()

    b, (out, old, rows, columns) = start(m, "heat", [grid, grid, ctx.i64, ctx.i64])
    with b.for_range(1, b.sub(rows, 1)) as i, b.for_range(1, b.sub(columns, 1)) as j:
        total = b.load_item(old, [b.sub(i, 1), j])
        for at in ([b.add(i, 1), j], [i, b.sub(j, 1)], [i, b.add(j, 1)]):
            total = b.fadd(total, b.load_item(old, at))
        b.store_item(b.fmul(total, 0.25), out, [i, j])
    b.ret()
    return m
