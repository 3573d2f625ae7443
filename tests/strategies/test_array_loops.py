"""`array_loops`: they are defined for any arguments, and LLVM vectorises most."""

import llvmlite.binding as llvm
from hypothesis import given, settings
from hypothesis import strategies as st

import irpy
from irpy import strategies
from oracle import llvm_module


@settings(max_examples=60)
@given(strategies.array_loops(), st.data())
def test_an_array_loop_is_defined_for_any_arguments(f, data):
    llvm_module(f.module)
    memory, *rest = data.draw(strategies.arguments(f))
    result = irpy.compile(f.module, backend="interpreter")["f"](memory, *rest)
    assert irpy.POISON not in (result or ())


def test_llvm_vectorises_most_array_loops():
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    outcomes = []

    @settings(max_examples=40)
    @given(strategies.array_loops())
    def optimize(f):
        module = llvm.parse_assembly(str(f.module), llvm.create_context())
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
        builder.getModulePassManager().run(module, builder)
        outcomes.append("vector.body" in str(module))

    optimize()
    assert sum(outcomes) > len(outcomes) / 2
