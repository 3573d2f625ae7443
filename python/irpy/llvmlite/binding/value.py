"""The values of a parsed module."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import irpy

from .ffi import ObjectRef
from .typeref import TypeRef

if TYPE_CHECKING:
    from .module import ModuleRef


def _enumeration(name: str, members: str) -> Any:
    return enum.IntEnum(name, members, start=0, module=__name__)


Linkage = _enumeration(
    "Linkage",
    "external available_externally linkonce_any linkonce_odr linkonce_odr_autohide weak_any weak_odr"
    " appending internal private dllimport dllexport external_weak ghost common linker_private"
    " linker_private_weak",
)
Visibility = _enumeration("Visibility", "default hidden protected")
StorageClass = _enumeration("StorageClass", "default dllimport dllexport")
ValueKind = _enumeration(
    "ValueKind",
    "argument basic_block memory_use memory_def memory_phi function global_alias global_ifunc global_variable"
    " block_address constant_expr constant_array constant_struct constant_vector undef_value"
    " constant_aggregate_zero constant_data_array constant_data_vector constant_int constant_fp"
    " constant_pointer_null constant_token_none metadata_as_value inline_asm instruction poison_value",
)

_LINKAGE_WORDS = {"linkonce_any": "linkonce", "weak_any": "weak", "external_weak": "extern_weak"}
_LINKAGE_NAMES = {word: name for name, word in _LINKAGE_WORDS.items()}
_LINKAGE_WORDS |= {"linker_private": "private", "linker_private_weak": "private"}
_MEMORY_WORDS = (
    "readnone readonly writeonly argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly".split()
)
# A subclass comes before its base.
_KINDS = {
    irpy.Instruction: "instruction",
    irpy.Argument: "argument",
    irpy.Block: "basic_block",
    irpy.ConstantInt: "constant_int",
    irpy.ConstantFP: "constant_fp",
    irpy.Function: "function",
    irpy.GlobalVariable: "global_variable",
    irpy.GlobalAlias: "global_alias",
    irpy.GlobalIFunc: "global_ifunc",
    irpy.BlockAddress: "block_address",
    irpy.ConstantArray: "constant_array",
    irpy.ConstantStruct: "constant_struct",
    irpy.ConstantVector: "constant_vector",
    irpy.PoisonValue: "poison_value",
    irpy.UndefValue: "undef_value",
    irpy.ConstantAggregateZero: "constant_aggregate_zero",
    irpy.ConstantPointerNull: "constant_pointer_null",
    irpy.ConstantTokenNone: "constant_token_none",
    irpy.Constant: "constant_expr",
    irpy.Metadata: "metadata_as_value",
    irpy.InlineAsm: "inline_asm",
}


def _member(enumeration: Any, value: Any) -> str:
    return str((enumeration[value] if isinstance(value, str) else enumeration(value)).name)


def _is_kind(kind: str) -> Any:
    return property(lambda self: self._kind == kind)


def _parent(kind: str) -> Any:
    return property(lambda self: self._parents.get(kind))


def _in_order(attributes: Iterable[str]) -> list[str]:
    """As LLVM lists them: plain words, then those with a value, then strings."""
    return sorted(attributes, key=lambda it: (it.startswith('"'), not it.isidentifier(), it))


class ValueRef(ObjectRef):
    """Its kind says how it was reached: a function that is an operand is not `is_function`."""

    is_global, is_function, is_block = map(_is_kind, ["global", "function", "block"])
    is_argument, is_instruction, is_operand = map(_is_kind, ["argument", "instruction", "operand"])
    function, block, instruction = map(_parent, ["function", "block", "instruction"])

    def __init__(self, handle: irpy.Value, kind: str, parents: dict[str, Any]) -> None:
        self._handle: Any = handle
        self._kind, self._parents = kind, parents

    @property
    def module(self) -> ModuleRef:
        module: ModuleRef = self._parents["module"]
        return module

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ValueRef) and self._handle == other._handle

    def __hash__(self) -> int:
        return hash(self._handle)

    def _optimized(self) -> Any:
        self.module._run_waiting_passes()
        return self._handle

    def __str__(self) -> str:
        handle = self._optimized()
        text = str(handle)
        if isinstance(handle, irpy.Instruction):
            return f"  {text}"
        if isinstance(handle, irpy.Block):
            return f"\n{text.strip(chr(10))}\n"
        return f"{text.strip()}\n" if isinstance(handle, irpy.Function) else text.strip()

    def _expect(self, *kinds: str) -> Any:
        if self._kind not in kinds:
            raise ValueError(f"expected {' or '.join(kinds)} value, got {self._kind}")
        return self._handle

    def _children(self, handles: Iterable[irpy.Value], kind: str) -> Iterator[ValueRef]:
        parents = {**self._parents, self._kind: self}
        return iter([ValueRef(it, kind, parents) for it in handles])

    @property
    def is_constant(self) -> bool:
        return isinstance(self._handle, irpy.Constant)

    @property
    def value_kind(self) -> Any:
        if isinstance(self._handle, irpy.ConstantDataSequential):
            return ValueKind["constant_data_vector" if self._handle.type.is_vector else "constant_data_array"]
        return ValueKind[next(name for cls, name in _KINDS.items() if isinstance(self._handle, cls))]

    @property
    def name(self) -> str:
        return str(self._handle.name)

    @name.setter
    def name(self, name: str) -> None:
        handle, stem, suffix = self._handle, name, 0
        while isinstance(handle, irpy.GlobalValue) and name != handle.name and name in self.module._core:
            suffix += 1
            name = f"{stem}.{suffix}"
        handle.name = name

    @property
    def type(self) -> TypeRef:
        return TypeRef(self._handle.type)

    @property
    def global_value_type(self) -> TypeRef:
        return TypeRef(self._expect("global", "function").value_type)

    @property
    def is_declaration(self) -> bool:
        return bool(self._expect("global", "function").is_declaration)

    @property
    def linkage(self) -> Any:
        return Linkage[_LINKAGE_NAMES.get(self._handle.linkage, self._handle.linkage)]

    @linkage.setter
    def linkage(self, value: Any) -> None:
        name = _member(Linkage, value)
        # A waiting pipeline must not see the new linkage.
        self._optimized().linkage = _LINKAGE_WORDS.get(name, name)

    @property
    def visibility(self) -> Any:
        return Visibility[self._handle.visibility]

    @visibility.setter
    def visibility(self, value: Any) -> None:
        self._handle.visibility = _member(Visibility, value)

    @property
    def storage_class(self) -> Any:
        return StorageClass[self._handle.dll_storage or "default"]

    @storage_class.setter
    def storage_class(self, value: Any) -> None:
        name = _member(StorageClass, value)
        self._handle.dll_storage = None if name == "default" else name

    def add_function_attribute(self, attr: str) -> None:
        function = self._expect("function")
        if attr in _MEMORY_WORDS:
            # The parser turns it into `memory(...)`. A second word would only promise more.
            if not any(it.startswith("memory(") for it in function.attributes):
                function.attributes |= irpy.parse(f"declare void @f() {attr}").function("f").attributes
            return
        # The core takes `optnone` only together with `noinline`, which a program may add next.
        function.attributes = {*function.attributes, attr, *["noinline"] * (attr == "optnone")}

    @property
    def attributes(self) -> Iterator[bytes]:
        handle = self._handle
        if self.is_function:
            sets = [handle.attributes, handle.return_attributes, *(it.attributes for it in handle.args)]
        elif self.is_instruction and isinstance(handle, irpy.CallBase):
            sets = [handle.attributes, handle.return_attributes, *handle.arg_attributes]
        else:
            sets = [[it] for it in _in_order(handle.attributes)] if self.is_global or self.is_argument else []
        return iter([" ".join(_in_order(it)).encode() for it in sets if it])

    @property
    def blocks(self) -> Iterator[ValueRef]:
        self._expect("function")
        return self._children(self._optimized().blocks, "block")

    @property
    def arguments(self) -> Iterator[ValueRef]:
        return self._children(self._expect("function").args, "argument")

    @property
    def instructions(self) -> Iterator[ValueRef]:
        self._expect("block")
        return self._children(self._optimized().instructions, "instruction")

    @property
    def operands(self) -> Iterator[ValueRef]:
        handle = self._expect("instruction")
        if isinstance(handle, irpy.Branch) and handle.condition is not None:
            return self._children([handle.condition, *reversed(handle.successors)], "operand")
        if isinstance(handle, irpy.Switch):
            return self._children([handle.condition, *handle.successors], "operand")
        return self._children(handle.operands, "operand")

    @property
    def opcode(self) -> str:
        return str(self._expect("instruction").opcode)

    @property
    def incoming_blocks(self) -> Iterator[ValueRef]:
        if not self.is_instruction or self.opcode != "phi":
            raise ValueError(f"expected phi instruction value, got {self._kind}")
        return self._children([block for _, block in self._handle.incoming], "block")

    def get_constant_value(self, signed_int: bool = False, round_fp: bool = False) -> int | float | str:
        handle = self._handle
        if not self.is_constant:
            raise ValueError(f"expected constant value, got {self._kind}")
        if isinstance(handle, irpy.ConstantInt):
            return handle.signed if signed_int else handle.unsigned
        if not isinstance(handle, irpy.ConstantFP):
            return str(self)
        value = handle.value
        if not round_fp and value == value and handle.type.const(value) != handle:
            raise ValueError(f"Accuracy loss encountered in conversion of constant value {self}")
        return value
