"""Constants. Like types they belong to no module, and become the core's where they are used."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import irpy

from . import types
from ._base import Value
from ._predicates import predicate, truth_type
from ._utils import quoted, unescaped

if TYPE_CHECKING:
    from .module import Module

_GLOBAL_NAME = re.compile(r'@("[^"]*"|[\w.$-]+)|"[^"]*"')


class _Undefined:
    def __reduce__(self) -> str:
        return "Undefined"


Undefined = _Undefined()


def _operator(opcode: str) -> Callable[[Any, Any], Constant]:
    def method(self: Any, other: Any) -> Constant:
        check_alike(self, other)
        return _Expression(self.type, opcode, (self, other))

    return method


def _comparison(opcode: str, prefix: str) -> Callable[[Any, str, Any], Constant]:
    def method(self: Any, cmpop: str, other: Any) -> Constant:
        words = f"{opcode} {predicate(opcode, prefix, cmpop)}"
        check_alike(self, other)
        return _Expression(truth_type(self.type), words, (self, other))

    return method


def _conversion(opcode: str) -> Callable[[Any, Any], Any]:
    def method(self: Any, typ: Any) -> Any:
        return self if typ == self.type else _Expression(typ, opcode, (self,))

    return method


def check_alike(lhs: Any, rhs: Any) -> None:
    if lhs.type != rhs.type:
        raise ValueError(f"Operands must be the same type, got ({lhs.type}, {rhs.type})")


class _ConstOpMixin(Value):
    """Operations on constants and globals, which give constants."""

    add, sub, mul, udiv, sdiv, urem, srem = map(_operator, "add sub mul udiv sdiv urem srem".split())
    shl, lshr, ashr, and_, or_, xor = map(_operator, "shl lshr ashr and or xor".split())
    fadd, fsub, fmul, fdiv, frem = map(_operator, "fadd fsub fmul fdiv frem".split())
    trunc, zext, sext, fptrunc, fpext, bitcast = map(
        _conversion, "trunc zext sext fptrunc fpext bitcast".split()
    )
    fptoui, fptosi, uitofp, sitofp = map(_conversion, "fptoui fptosi uitofp sitofp".split())
    icmp_signed, icmp_unsigned = _comparison("icmp", "s"), _comparison("icmp", "u")
    fcmp_ordered, fcmp_unordered = _comparison("fcmp", "o"), _comparison("fcmp", "u")

    def not_(self) -> Constant:
        return _Expression(self.type, "xor", (self, Constant(self.type, -1)))

    def neg(self) -> Constant:
        return _Expression(self.type, "sub", (Constant(self.type, 0), self))

    def fneg(self) -> Constant:
        return _Expression(self.type, "fneg", (self,))

    def ptrtoint(self, typ: Any) -> Constant:
        if not isinstance(self.type, types.PointerType):
            raise TypeError(f"can only call ptrtoint() on pointer type, not '{self.type}'")
        if not isinstance(typ, types.IntType):
            raise TypeError(f"can only ptrtoint() to integer type, not '{typ}'")
        return _Expression(typ, "ptrtoint", (self,))

    def inttoptr(self, typ: Any) -> Constant:
        if not isinstance(self.type, types.IntType):
            raise TypeError(f"can only call inttoptr() on integer constants, not '{self.type}'")
        if not isinstance(typ, types.PointerType):
            raise TypeError(f"can only inttoptr() to pointer type, not '{typ}'")
        return _Expression(typ, "inttoptr", (self,))

    def gep(self, indices: Sequence[Any]) -> Constant:
        if not isinstance(self.type, types.PointerType):
            raise TypeError(f"can only call gep() on pointer constants, not '{self.type}'")
        reached: Any = self.type
        for index in indices:
            reached = reached.gep(index)
        return _Expression(reached.as_pointer(self.type.addrspace), "getelementptr", (self, *indices))


class Constant(_ConstOpMixin):
    """Its `_handle` is a Python number that the core's builder reads as this constant, or `None`."""

    __slots__ = ("_value",)

    def __init__(self, typ: Any, constant: Any) -> None:
        self.type, self._value, self._handle = typ, constant, None
        if type(constant) is float and type(typ) is types.DoubleType:
            self._handle = constant
        elif type(constant) is int and type(typ) is types.IntType:
            self._handle = constant if 0 <= constant < typ._signed_limit else None
        else:
            assert isinstance(typ, types.Type), f"expected a type, got {typ!r}"
            assert not isinstance(typ, types.VoidType), "there are no constants of type void"
            self._value = typ.wrap_constant_value(constant)

    @property
    def constant(self) -> Any:
        return self._value

    @constant.setter
    def constant(self, value: Any) -> None:
        self._value, self._handle = value, None

    @classmethod
    def literal_array(cls, elems: Sequence[Any]) -> Constant:
        if not elems:
            raise ValueError("need at least one element")
        if any(it.type != elems[0].type for it in elems):
            raise TypeError("all elements must have the same type")
        return cls(types.ArrayType(elems[0].type, len(elems)), elems)

    @classmethod
    def literal_struct(cls, elems: Sequence[Any], packed: bool = False) -> Constant:
        return cls(types.LiteralStructType([it.type for it in elems], packed), elems)

    @property
    def addrspace(self) -> int:
        if not isinstance(self.type, types.PointerType):
            raise TypeError("Only pointer constant have address spaces")
        return self.type.addrspace

    def get_reference(self) -> str:
        if self.constant is None:
            return str(self.type.null)
        if self.constant is Undefined:
            return "undef"
        if isinstance(self.constant, bytes | bytearray):
            return f"c{quoted(self.constant)}"
        return str(self.type.format_constant(self.constant))

    def __str__(self) -> str:
        return f"{self.type} {self.get_reference()}"

    def __repr__(self) -> str:
        return f"<ir.Constant type='{self.type}' value={self.constant!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def _in(self, module: Module) -> Any:
        if (
            type(self._handle) is int
            and (known := module._integers.get((self.type.width, self._handle))) is not None
        ):
            return known
        value = self._value
        if type(self._handle) is float:
            return self.type._in(module).const(value)
        if value is None:
            return self.type._in(module).zero
        if value is Undefined:
            return self.type._in(module).undef
        lowered = self.type._constant(module, value)
        return self._parsed(module) if lowered is None else lowered

    def _beside(self, module: Module, expected: Any) -> Any:
        own = self.type
        if own is expected or own == expected:
            return self._in(module)
        if isinstance(own, types.IntType) and isinstance(expected, types.IntType):
            return Constant(expected, self._value)._in(module)
        return FormattedConstant(expected, self.get_reference())._in(module)

    def _parsed(self, module: Module) -> Any:
        """The constant that LLVM would read in its text."""
        text = self.get_reference().strip()
        names = {it[1]: unescaped(it[1].strip('"')) for it in _GLOBAL_NAME.finditer(text) if it[1]}
        if text[1:] in names:
            return module._named(names[text[1:]])
        # Linking brings it into the module, where its names mean the module's globals.
        own = module._verbatim.mark("")
        lines = [f"@{own} = global {self.type._in(module)} {text}"]
        lines += [f"@{it} = external global i8" for it, name in names.items() if module._named(name)]
        lines += [it.get_declaration() for it in module._structs.values() if "%" in lines[0]]
        try:
            holder = irpy.parse("\n".join(reversed(lines)), context=module._context, name="<constant>")
        except irpy.ParseError as error:
            # The place and the line are of text that the program never saw.
            reason = str(error).partition("\n")[0].split("error: ", 1)[-1]
            raise irpy.ParseError(f"the constant {self.type} {text}: {reason}") from None
        try:
            module._core.link(holder)
        finally:
            holder.erase()
        variable = module._core.global_variable(own)
        constant = variable.initializer
        variable.erase()
        return constant


class FormattedConstant(Constant):
    """A constant that is given as LLVM's text."""

    def __init__(self, typ: Any, constant: str) -> None:
        self.type, self._value, self._handle = typ, constant, None

    def get_reference(self) -> str:
        return str(self.constant)

    def _in(self, module: Module) -> Any:
        return self._parsed(module)

    _beside = Value._beside


class _Expression(FormattedConstant):
    """LLVM 22 has few constant expressions, so the core's constant folder computes the others."""

    def __init__(self, typ: Any, words: str, operands: tuple[Any, ...]) -> None:
        self.type, self._words, self._operands, self._handle = typ, words, operands, None

    @property
    def _is_cast(self) -> bool:
        return len(self._operands) == 1 and self._words not in ("fneg", "getelementptr")

    @property
    def _value(self) -> str:
        parts = [f"{it.type} {it.get_reference()}" for it in self._operands]
        if self._words == "getelementptr":
            parts.insert(0, str(self._operands[0].type.pointee))
        return f"{self._words} ({', '.join(parts)}{f' to {self.type}' * self._is_cast})"

    def __str__(self) -> str:
        return self._value

    def __reduce__(self) -> Any:
        return _Expression, (self.type, self._words, self._operands)

    def _in(self, module: Module) -> Any:
        operands = [it._in(module) for it in self._operands]
        opcode, *condition = self._words.split()
        b: Any = module._constant_folder()
        if self._is_cast:
            folded = b.cast(opcode, operands[0], self.type._in(module))
        elif opcode == "getelementptr":
            folded = b.gep(self._operands[0].type.pointee._in(module), operands[0], operands[1:])
        elif condition or opcode == "fneg":
            folded = getattr(b, opcode)(*condition, *operands)
        else:
            folded = b.binary(opcode, *operands)
        if isinstance(folded, irpy.Instruction):
            folded.erase()
            raise irpy.UnsupportedError(f"LLVM 22 has no constant for {self}; build it with an IRBuilder")
        return folded


class _CoreConstant(FormattedConstant):
    """An operand that was read back from the core."""

    def __init__(self, module: Module, handle: irpy.Value) -> None:
        text = str(handle).removeprefix(f"{handle.type} ")
        super().__init__(types.from_core(handle.type, module.context), module._verbatim.restored(text))
        self._module, self._lowered = module, handle

    def _in(self, module: Module) -> Any:
        return self._lowered if module is self._module else self._parsed(module)

    def __reduce__(self) -> Any:
        return FormattedConstant, (self.type, self.constant)


def constant_from_core(module: Module, handle: irpy.Value) -> Constant:
    ty = types.from_core(handle.type, module.context)
    match handle:
        case irpy.ConstantInt():
            return Constant(ty, handle.unsigned if ty == types.IntType(1) else handle.signed)
        case irpy.ConstantFP():
            return Constant(ty, handle.value)
        case irpy.ConstantPointerNull() | irpy.ConstantAggregateZero():
            return Constant(ty, None)
        case irpy.UndefValue() if not isinstance(handle, irpy.PoisonValue):
            return Constant(ty, Undefined)
        case irpy.ConstantDataSequential() if handle.elements:
            return Constant(ty, [constant_from_core(module, it) for it in handle.elements])
    return _CoreConstant(module, handle)
