"""What a program for llvmlite is told about its usual mistakes."""

import pytest

import irpy
from irpy.llvmlite import binding, ir

I64 = ir.IntType(64)


def module_returning(result):
    module = ir.Module()
    f = ir.Function(module, ir.FunctionType(I64, [I64]), "f")
    b = ir.IRBuilder(f.append_basic_block())
    b.ret(result(b, f.args[0]))
    return module


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (lambda b, x: b.fadd(x, x), "fadd: expected floats, got i64 %.1"),
        (lambda b, x: I64(1.5), "the constant i64 1.5: `1.5` is no constant of type i64"),
    ],
)
def test_a_wrong_instruction_is_all_that_parsing_reports(result, reason):
    with pytest.raises(RuntimeError) as caught:
        binding.parse_assembly(str(module_returning(result)))
    assert str(caught.value) == f'LLVM IR parsing error\n<invalid> in @"f": {reason}'


def test_other_wrong_text_is_shown_with_its_place():
    with pytest.raises(RuntimeError, match=r"<string>:2:1: error: .*\nnonsense\n\^"):
        binding.parse_assembly("; <invalid> in a comment\nnonsense")


@pytest.mark.parametrize("form", [lambda module: module, str], ids=["ir", "text"])
def test_a_module_that_was_not_parsed_is_refused(form):
    given = form(module_returning(lambda b, x: x))
    machine = binding.Target.from_default_triple().create_target_machine()
    for take in (
        lambda it: binding.create_mcjit_compiler(it, machine),
        binding.create_mcjit_compiler(binding.parse_assembly(""), machine).add_module,
        binding.parse_assembly("").link_in,
        binding.create_module_pass_manager().run,
        machine.emit_object,
        machine.emit_assembly,
    ):
        with pytest.raises(irpy.IRTypeError, match=rf"parse_assembly.*got {type(given).__name__}$"):
            take(given)
