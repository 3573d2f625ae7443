"""The search for arguments on which a target fails to refine its source."""

import ctypes
import functools
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import irpy
from irpy import _core
from irpy.testing._blind_spots import ALIASING_RULES, BlindSpot, check_bundles, check_source
from irpy.testing._models import expand_x86_shifts, loosen

# With no flags, these give poison exactly when an operand is poison.
_TAME = frozenset("ret freeze add sub mul and or xor icmp trunc zext sext".split())
# LLVM knows what these do, as it knows the C library.
_RUNTIME_PREFIXES = ("_Zn", "_Zd", "__cxa_", "__rust_", "llvm.")
# Marks a variable that the module only declared.
_ELSEWHERE = "defined elsewhere"


class Counterexample(NamedTuple):
    """`arguments`, as the interpreter takes them, and in words what `source` and `target` do with them."""

    arguments: tuple[Any, ...]
    source: str
    target: str

    def __str__(self) -> str:
        arguments = ", ".join(map(_show, self.arguments)) + "," * (len(self.arguments) == 1)
        return f"arguments: ({arguments})\nsource {self.source}\ntarget {self.target}"


Counterexample.__module__ = "irpy.testing"


def _show(argument: object) -> str:
    return f"<buffer {argument[:16].hex(' ')} ...>" if isinstance(argument, bytearray) else repr(argument)


class _Search(NamedTuple):
    tries: int
    promises: list[tuple[bool, bool, bool]]
    variables: list[bytes]
    unknown: list[tuple[bytes, bool, bool]]
    is_tame: bool
    is_linear: bool


def find_counterexample(
    source: irpy.Function, target: irpy.Function, *, tries: int = 20_000
) -> Counterexample | None:
    """Search for arguments on which `target` does what `source` cannot. `None` is no proof.

    The functions may be of any contexts. Every input is tried if there are at most four times `tries`.
    Raises `UnsupportedError` or `LinkError` for what the interpreter can't run.
    """
    for function in (source, target):
        if not isinstance(function, irpy.Function):
            raise irpy.IRTypeError(f"find_counterexample: expected a function, got {type(function).__name__}")
    if str(source.function_type) != str(target.function_type):
        raise irpy.IRTypeError(
            f"expected functions of one type, got {source.function_type} and {target.function_type}"
        )
    if not isinstance(tries, int) or not 0 < tries < 2**48:
        raise irpy.IRValueError(f"expected a positive number of tries, got {tries!r}")
    try:
        return search(source, target, tries)
    except BlindSpot:
        return None


def search(source: irpy.Function, target: irpy.Function, tries: int) -> Counterexample | None:
    """As `find_counterexample`, but raises `BlindSpot` where nothing can be concluded."""
    source, target = _isolated(source), _isolated(target)
    assert source.module and target.module
    modules = source.module, target.module
    check_source(source.module, _is_unknown)
    check_bundles(target.module)
    loosen(source.module)
    _share_variables(*modules)
    _share_variables(*reversed(modules))
    code = [inst for function in source.module.functions for inst in function.instructions]
    may_share = not any(
        inst.metadata.keys() & ALIASING_RULES
        for inst in code
        if inst.may_read_memory or inst.may_write_memory
    )
    # Where both declare a function, the source's attributes hold.
    declared = {f.name: f for module in reversed(modules) for f in module.functions}
    options = _Search(
        tries,
        [_promises(parameter, may_share) for parameter in source.args],
        [_encode(name) for name in sorted(_visible(source.module) & _visible(target.module))],
        [
            (_encode(name), _is_call_visible(f), _reads_arguments(f))
            for name, f in declared.items()
            if _is_unknown(f)
        ],
        is_tame=_is_tame(source),
        is_linear=len(source.blocks) == 1 and all(map(_keeps_undef_apart, source.instructions)),
    )
    found = _core._find_counterexample(source, target, options, irpy.POISON)
    if found is None:
        return None
    lanes = iter(found[0])
    return Counterexample(tuple(_gather(parameter.type, lanes) for parameter in source.args), *found[1:])


def _encode(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _isolated(function: irpy.Function) -> irpy.Function:
    """A copy in a module that exports no other function, and that defines all its variables."""
    if function.module is None or function.is_declaration:
        raise irpy.IRValueError(
            f"find_counterexample: expected a function of a module, with a body, got {function!r}"
        )
    function.module.verify()
    module = function.module.clone()
    _core._assume_host_layout(module)
    copy = (
        module.function(function.name)
        if function.name
        else module.functions[function.module.functions.index(function)]
    )
    copy.name = copy.name or "unnamed function"
    for other in module.functions:
        if not other.is_declaration:
            other.linkage = "external" if other == copy else "internal"
    for variable in module.globals:
        if (
            variable.is_declaration
            and variable.value_type.is_sized
            and variable.name not in ("stdout", "stderr")
        ):
            variable.linkage = "external"
            variable.initializer = variable.value_type.zero
            variable.section = _ELSEWHERE
    # What another function promises has no bearing on this one.
    _core._run_passes(module, ["globaldce"])
    expand_x86_shifts(module)
    return copy


def _share_variables(module: irpy.Module, other: irpy.Module) -> None:
    """An outside variable is there for both sides, even if only one declares it."""
    for variable in module.globals:
        if variable.section == _ELSEWHERE and variable.name and variable.name not in other:
            ty = other.context.array_type(other.context.i8, module.data_layout.size_of(variable.value_type))
            other.add_global(variable.name, ty, initializer=ty.zero)


def _visible(module: irpy.Module) -> set[str]:
    """Equal constants that are `unnamed_addr` may be one."""
    exported = (g for g in module.globals if g.linkage not in ("internal", "private", "appending"))
    return {g.name for g in exported if g.name and not (g.constant and g.unnamed_addr or g.is_declaration)}


def _is_tame(function: irpy.Function) -> bool:
    """Whether no `freeze` or `undef` has a say in what is poison."""
    chosen: set[irpy.Value] = set()
    for inst in function.instructions:
        is_chosen = [
            it in chosen or isinstance(it, irpy.Constant) and "undef" in str(it) for it in inst.operands
        ]
        match inst:
            case irpy.Select() if not inst.flags:
                is_tame = not is_chosen[0]
            case irpy.BinaryOp("shl" | "lshr" | "ashr" | "udiv" | "urem", _, irpy.ConstantInt()) if (
                not inst.flags
            ):
                is_tame = True
            case irpy.BinaryOp() if inst.type.is_int_or_int_vector and not any(is_chosen):
                is_tame = True
            case _:
                is_tame = inst.opcode in _TAME and not inst.flags
        if not is_tame:
            return False
        if (
            inst.opcode == "freeze"
            or any(is_chosen)
            or any(it.type.is_ptr_or_ptr_vector for it in inst.operands)
        ):
            chosen.add(inst)
    return not function.return_attributes


def _promises(parameter: irpy.Argument, may_share: bool) -> tuple[bool, bool, bool]:
    names = {attribute.partition("(")[0] for attribute in parameter.attributes}
    return (
        not may_share or not names.isdisjoint({"noalias", "sret", "writeonly", "initializes"}),
        not names.isdisjoint({"readonly", "readnone"}),
        not names.isdisjoint({"byval", "dead_on_return"}),
    )


@functools.cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL("msvcrt" if os.name == "nt" else None)


def _calls(function: irpy.Function) -> list[irpy.CallBase]:
    return [user for user in function.users if isinstance(user, irpy.CallBase)]


def _is_unknown(function: irpy.Function) -> bool:
    """Whether it may be any function at all, and so one that returns a constant."""
    name = function.name
    if not function.is_declaration or name.startswith(_RUNTIME_PREFIXES) or not name.isascii():
        return False
    return not hasattr(_c_library(), name) and "returned" not in _parameter_attributes(function)


def _parameter_attributes(function: irpy.Function) -> set[str]:
    lists = [it.attributes for it in function.args] + [
        it for call in _calls(function) for it in call.arg_attributes
    ]
    return {attribute.partition("(")[0] for attributes in lists for attribute in attributes}


def _reads_arguments(function: irpy.Function) -> bool:
    """Whether it may read all of each object that it is given a pointer to."""
    return _parameter_attributes(function) <= {
        "noundef",
        "nonnull",
        "signext",
        "zeroext",
        "align",
        "readonly",
    }


def _is_call_visible(function: irpy.Function) -> bool:
    """A call with limited effects may be moved, merged or removed."""
    attributes = function.attributes.union(*(call.attributes for call in _calls(function)))
    return not any(attribute.startswith(("memory", "allockind", "speculatable")) for attribute in attributes)


def _keeps_undef_apart(inst: irpy.Instruction) -> bool:
    is_pure = not (inst.may_read_memory or inst.may_write_memory or isinstance(inst, irpy.CallBase))
    return is_pure and inst.opcode != "shufflevector" and (inst.opcode == "freeze" or len(inst.uses) <= 1)


def _gather(ty: irpy.Type, lanes: Iterator[Any]) -> Any:
    if isinstance(ty, irpy.StructType):
        return tuple(_gather(element, lanes) for element in ty.elements)
    if isinstance(ty, irpy.ArrayType | irpy.VectorType):
        return tuple(_gather(ty.element_type, lanes) for _ in range(ty.length))
    return next(lanes)
