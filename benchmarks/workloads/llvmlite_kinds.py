"""The twins of `irpy_kinds.py`, through `llvmlite.ir`."""

from llvmlite import ir

from workloads import GROUPS

i32, i64, double = ir.IntType(32), ir.IntType(64), ir.DoubleType()


def blocks(b, f):
    x, _, _ = f.args
    for k in range(GROUPS):
        taken, rest = f.append_basic_block(f"case{k}"), f.append_basic_block(f"next{k}")
        b.cbranch(b.fcmp_ordered("<", x, double(k + 0.5)), taken, rest)
        b.position_at_end(taken)
        b.ret(x)
        b.position_at_end(rest)
    return x


def structs(b, f):
    x, data, i = f.args
    record = ir.LiteralStructType([i32, double, i64])
    for _ in range(GROUPS):
        count = b.load(b.gep(data, [i, i32(0)], inbounds=True, source_etype=record), typ=i32, align=4)
        whole = b.load(
            b.gep(data, [b.sext(count, i64)], inbounds=True, source_etype=record), typ=record, align=8
        )
        x = b.fadd(b.extract_value(whole, 1), b.sitofp(count, double))
        b.store(b.trunc(b.extract_value(whole, 2), i32), data, align=4)
    return x


def variables(b, f):
    x, _, i = f.args
    total, count = b.alloca(i64), b.alloca(i64)
    b.store(i, total)
    b.store(i64(0), count)
    for k in range(GROUPS):
        test = b.icmp_signed("<", b.load(total), i64(k))
        if k % 2:
            with b.if_else(test) as (then, otherwise):
                with then:
                    b.store(b.add(b.load(total), i), total)
                with otherwise:
                    b.store(b.add(b.load(count), b.load(total)), count)
        else:
            with b.if_then(test):
                b.store(b.add(b.load(total), i), total)
    return b.fadd(x, b.sitofp(b.load(count), double))


def floats(b, f):
    x = y = f.args[0]
    for k in range(GROUPS):
        y = b.fadd(b.fmul(y, x, flags=["fast"]), double(1 / (k + 1)), flags=["fast"])
        y = b.fdiv(b.fsub(y, double(0.25 * k)), b.fmul(x, double(1.5), flags=["nnan", "ninf"]))
    return y


def intrinsics(b, f):
    x = y = f.args[0]
    declare = f.module.declare_intrinsic
    for _ in range(GROUPS):
        sine = b.call(declare("llvm.sin", [double]), [y])
        power = b.call(declare("llvm.pow", [double]), [sine, x])
        y = b.fadd(b.call(declare("llvm.sqrt", [double]), [power]), y)
    return y


def build(functions, kind):
    add_groups = globals()[kind]
    m = ir.Module("bench")
    signature = ir.FunctionType(double, [double, ir.PointerType(), i64])
    for index in range(functions):
        f = ir.Function(m, signature, f"f{index}")
        b = ir.IRBuilder(f.append_basic_block("entry"))
        b.ret(add_groups(b, f))
    return m
