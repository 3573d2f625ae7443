"""Visitors over a module that is being built."""

from typing import Any

from .instructions import CallInstr


class Visitor:
    def visit(self, module: Any) -> None:
        self._module = module
        for function in module.functions:
            self.visit_Function(function)

    def visit_Function(self, func: Any) -> None:
        self._function = func
        for block in func.blocks:
            self.visit_BasicBlock(block)

    def visit_BasicBlock(self, bb: Any) -> None:
        self._basic_block = bb
        for instruction in bb.instructions:
            self.visit_Instruction(instruction)

    def visit_Instruction(self, instr: Any) -> None:
        raise NotImplementedError

    @property
    def module(self) -> Any:
        return self._module

    @property
    def function(self) -> Any:
        return self._function

    @property
    def basic_block(self) -> Any:
        return self._basic_block


class CallVisitor(Visitor):
    def visit_Instruction(self, instr: Any) -> None:
        if isinstance(instr, CallInstr):
            self.visit_Call(instr)

    def visit_Call(self, instr: CallInstr) -> None:
        raise NotImplementedError


class ReplaceCalls(CallVisitor):
    def __init__(self, orig: Any, repl: Any) -> None:
        self.orig, self.repl = orig, repl
        self.calls: list[CallInstr] = []

    def visit_Call(self, instr: CallInstr) -> None:
        if instr.callee == self.orig:
            instr.replace_callee(self.repl)
            self.calls.append(instr)


def replace_all_calls(mod: Any, orig: Any, repl: Any) -> list[CallInstr]:
    """Makes every call of `orig` one of `repl`, and returns those calls."""
    replacer = ReplaceCalls(orig, repl)
    replacer.visit(mod)
    return replacer.calls
