"""A module with every opcode and kind of constant, and a walk that finds every handle in it."""

from pathlib import Path

import irpy

TEXT = Path(__file__).with_suffix(".ll").read_text()


def load(context=None):
    return irpy.parse(TEXT, context=context)


def instructions(module):
    return [inst for f in module.functions for inst in f.instructions]


def find(module, opcode):
    """The instruction that is named after the opcode, or else the first that has it."""
    having = [inst for inst in instructions(module) if inst.opcode == opcode]
    return next((inst for inst in having if inst.name == opcode), having[0])


def parts(handle):
    match handle:
        case irpy.Module():
            return (*handle.globals, *handle.aliases, *handle.ifuncs, *handle.functions)
        case irpy.Function():
            return (*handle.args, *handle.blocks, *handle.operands, handle.value_type)
        case irpy.Block():
            return handle.instructions
        case irpy.Instruction() | irpy.Constant():
            return (*handle.operands, handle.type)
    return ()


def reachable(roots):
    """The roots and all that the live ones hold or use, in a fixed order."""
    found = dict.fromkeys(roots)
    pending = list(found)
    while pending:
        handle = pending.pop()
        for part in () if handle.is_erased else parts(handle):
            if part not in found:
                found[part] = None
                pending.append(part)
    return list(found)
