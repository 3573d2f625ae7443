"""The mixed workload in xDSL's LLVM dialect. There constants are operations, and phis are block arguments."""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Block, Region

from workloads import GROUPS

LESS = IntegerAttr(list(llvm.ICmpPredicateFlag).index(llvm.ICmpPredicateFlag.SLT), i64)
EXTERNAL = llvm.LinkageAttr("external")


def add(block, operation):
    block.add_op(operation)
    return operation.results[0]


def number(block, value):
    return add(block, llvm.ConstantOp(IntegerAttr(value, i64), i64))


def build(functions):
    ptr = llvm.LLVMPointerType()
    signature = llvm.LLVMFunctionType([ptr, i64], i64)
    operations = [llvm.FuncOp("sink", llvm.LLVMFunctionType([i64, i64], i64), EXTERNAL)]
    for index in range(functions):
        before, loop, after = Block(arg_types=[ptr, i64]), Block(arg_types=[i64, i64]), Block()
        (data, n), (i, value) = before.args, loop.args
        before.add_op(llvm.BrOp(loop, number(before, 0), n))
        for k in range(GROUPS):
            total = add(loop, llvm.AddOp(value, i))
            product = add(loop, llvm.MulOp(total, number(loop, k + 3)))
            chosen = add(loop, llvm.SelectOp(add(loop, llvm.ICmpOp(product, total, LESS)), product, total))
            address = add(loop, llvm.GEPOp(data, [llvm.GEP_USE_SSA_VAL], i64, [i]))
            loaded = add(loop, llvm.LoadOp(address, i64))
            loop.add_op(llvm.StoreOp(chosen, address))
            value = add(loop, llvm.CallOp("sink", loaded, chosen, return_type=i64))
        following = add(loop, llvm.AddOp(i, number(loop, 1)))
        goes_on = add(loop, llvm.ICmpOp(following, n, LESS))
        loop.add_op(llvm.CondBrOp(goes_on, loop, [following, value], after, []))
        after.add_op(llvm.ReturnOp(value))
        operations.append(llvm.FuncOp(f"f{index}", signature, EXTERNAL, body=Region([before, loop, after])))
    return ModuleOp(operations)
