"""One function of 2,000 instructions through llvmlite, from the first call to its result."""

import ctypes

import llvmlite.binding as llvm
from llvmlite import ir

GROUPS = 250


def first_result(level, data):
    m = ir.Module("kernel")
    i64 = ir.IntType(64)
    f = ir.Function(m, ir.FunctionType(i64, [ir.PointerType(), i64]), "kernel")
    cells, value = f.args
    b = ir.IRBuilder(f.append_basic_block("entry"))
    for k in range(GROUPS):
        address = b.gep(cells, [i64(k % 64)], source_etype=i64)
        total = b.add(value, b.load(address, typ=i64))
        product = b.mul(total, i64(k + 3))
        chosen = b.select(b.icmp_signed("<", product, total), product, total)
        b.store(chosen, address)
        value = b.xor(chosen, value)
    b.ret(value)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=level)
    parsed = llvm.parse_assembly(str(m))
    parsed.verify()
    if level:
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=level))
        passes.getModulePassManager().run(parsed, passes)
    with llvm.create_mcjit_compiler(parsed, machine) as engine:
        engine.finalize_object()
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)
        return prototype(engine.get_function_address("kernel"))(data.ctypes.data, 1)
