"""`IRBuilder`. A method that starts with `self._core` tries the short way that `Position` describes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import irpy

from . import instructions as inst
from ._base import Value
from ._blocks import Block
from ._conditionals import _IfElse, _IfThen
from ._constants import Constant, check_alike
from ._functions import Function
from ._position import Position
from ._predicates import PREDICATES, predicate
from ._verbatim import NO_ALIGNMENT
from .instructions import Instruction
from .instructions._instruction import VOID
from .instructions._memory import address_type, loaded_type
from .types import (
    BaseStructType,
    DoubleType,
    FloatType,
    FunctionType,
    HalfType,
    IntType,
    LiteralStructType,
    PointerType,
    VectorType,
    VoidType,
)

_new = object.__new__
_BIT, _I32, _I64 = IntType(1), IntType(32), IntType(64)
_SEQUENCES = (list, tuple)
# The short way is also left at a type that the module has not seen yet, and at a value that has no handle.
# But where the core knows an operand to be a pointer, it reads `None` as null.
_REFUSALS = (irpy.Error, KeyError)


def _expect(value: Any, kinds: Any, what: str) -> None:
    if not isinstance(value.type, kinds):
        raise TypeError(f"expected {what}, got {value.type}")


def _operator(opcode: str) -> Callable[..., Instruction]:
    build = getattr(irpy.Builder, opcode + "_" * (opcode in ("and", "or")))

    def method(self: IRBuilder, lhs: Any, rhs: Any, name: str = "", flags: Any = ()) -> Instruction:
        ty = lhs.type
        if ty is not rhs.type:
            check_alike(lhs, rhs)
        if b := self._core or self._take_hold():
            try:
                left, right = lhs._handle, rhs._handle
                if left is None:
                    left = lhs._in(self._module)
                if right is None:
                    right = rhs._in(self._module)
                handle = b.binary(opcode, left, right, flags=flags) if flags else build(b, left, right)
                made = _new(Instruction)
                made.parent, made.type, made._handle = self._block, ty, handle
                self._items.append(made)
                return made._named(name) if name else made
            except _REFUSALS:
                pass
        return self._insert(Instruction(self._block, ty, opcode, (lhs, rhs), name, flags))

    return method


def _checked_operator(opcode: str) -> Callable[..., inst.CallInstr]:
    def method(self: IRBuilder, lhs: Any, rhs: Any, name: str = "") -> inst.CallInstr:
        check_alike(lhs, rhs)
        _expect(lhs, IntType, "an integer type")
        signature = FunctionType(LiteralStructType([lhs.type, IntType(1)]), [lhs.type, lhs.type])
        callee = self.module.declare_intrinsic(f"llvm.{opcode}.with.overflow", [lhs.type], signature)
        return self.call(callee, [lhs, rhs], name)

    return method


def _comparison(opcode: str, prefix: str) -> Callable[..., inst.CompareInstr]:
    words, build = PREDICATES[opcode, prefix], getattr(irpy.Builder, opcode)
    cls = inst.ICMPInstr if opcode == "icmp" else inst.FCMPInstr

    def method(
        self: IRBuilder, cmpop: str, lhs: Any, rhs: Any, name: str = "", flags: Any = ()
    ) -> inst.CompareInstr:
        op, ty = words.get(cmpop) or predicate(opcode, prefix, cmpop), lhs.type
        if (b := self._core or self._take_hold()) and type(ty) is not VectorType and not flags:
            try:
                left, right = lhs._handle, rhs._handle
                if left is None:
                    left = lhs._in(self._module)
                if right is None or rhs.type is not ty:
                    right = rhs._beside(self._module, ty)
                made = _new(cls)
                made.parent, made.type, made._handle = self._block, _BIT, build(b, op, left, right)
                self._items.append(made)
                return made._named(name) if name else made
            except _REFUSALS:
                pass
        return self._insert(cls(self._block, op, lhs, rhs, name, flags))

    return method


def _conversion(opcode: str) -> Callable[..., Any]:
    build = getattr(irpy.Builder, opcode)
    # An opaque pointer equals a typed one.
    may_be_opaque = opcode in ("inttoptr", "bitcast", "addrspacecast")

    def method(self: IRBuilder, value: Any, typ: Any, name: str = "") -> Any:
        text = typ._text
        if value.type._text == text or (may_be_opaque and value.type == typ):
            return value
        if b := self._core or self._take_hold():
            try:
                operand = value._in(self._module) if type(value) is Constant else value._handle
                handle = build(b, operand, self._types[text])
                made = _new(inst.CastInstr)
                made.parent, made.type, made._handle = self._block, typ, handle
                self._items.append(made)
                return made._named(name) if name else made
            except _REFUSALS:
                pass
        return self._insert(inst.CastInstr(self._block, opcode, value, typ, name))

    return method


def _bit_function(intrinsic: str) -> Callable[..., inst.CallInstr]:
    def method(self: IRBuilder, cond: Any, name: str = "") -> inst.CallInstr:
        _expect(cond, IntType, "an integer type")
        return self.call(self.module.declare_intrinsic(intrinsic, [cond.type]), [cond], name)

    return method


def _zero_count(intrinsic: str) -> Callable[..., inst.CallInstr]:
    def method(self: IRBuilder, cond: Any, flag: Any, name: str = "") -> inst.CallInstr:
        _expect(cond, IntType, "an integer type")
        if flag.type != IntType(1):
            raise TypeError(f"expected an i1 type, got {flag.type}")
        return self.call(self.module.declare_intrinsic(intrinsic, [cond.type, flag.type]), [cond, flag], name)

    return method


class IRBuilder(Position):
    def if_then(self, pred: Any, likely: bool | None = None) -> _IfThen:
        return _IfThen(self, pred, likely)

    def if_else(self, pred: Any, likely: bool | None = None) -> _IfElse:
        return _IfElse(self, pred, likely)

    # Arithmetic

    add, sub, mul, udiv, sdiv, urem, srem = map(_operator, "add sub mul udiv sdiv urem srem".split())
    shl, lshr, ashr, and_, or_, xor = map(_operator, "shl lshr ashr and or xor".split())
    fadd, fsub, fmul, fdiv, frem = map(_operator, "fadd fsub fmul fdiv frem".split())
    sadd_with_overflow, ssub_with_overflow, smul_with_overflow = map(
        _checked_operator, ["sadd", "ssub", "smul"]
    )
    uadd_with_overflow, usub_with_overflow, umul_with_overflow = map(
        _checked_operator, ["uadd", "usub", "umul"]
    )
    trunc, zext, sext, fptrunc, fpext = map(_conversion, "trunc zext sext fptrunc fpext".split())
    fptoui, fptosi, uitofp, sitofp = map(_conversion, "fptoui fptosi uitofp sitofp".split())
    ptrtoint, inttoptr, bitcast, addrspacecast = map(
        _conversion, "ptrtoint inttoptr bitcast addrspacecast".split()
    )
    bswap, bitreverse, ctpop = map(_bit_function, ["llvm.bswap", "llvm.bitreverse", "llvm.ctpop"])
    icmp_signed, icmp_unsigned = _comparison("icmp", "s"), _comparison("icmp", "u")
    fcmp_ordered, fcmp_unordered = _comparison("fcmp", "o"), _comparison("fcmp", "u")
    ctlz, cttz = map(_zero_count, ["llvm.ctlz", "llvm.cttz"])

    def not_(self, value: Any, name: str = "") -> Instruction:
        return self.xor(value, Constant(value.type, -1), name)

    def neg(self, value: Any, name: str = "") -> Instruction:
        return self.sub(Constant(value.type, 0), value, name)

    def fneg(self, arg: Any, name: str = "", flags: Any = ()) -> Instruction:
        return self._insert(Instruction(self._block, arg.type, "fneg", (arg,), name, flags))

    def select(self, cond: Any, lhs: Any, rhs: Any, name: str = "", flags: Any = ()) -> inst.SelectInstr:
        if (b := self._core or self._take_hold()) and lhs.type is rhs.type and not flags:
            try:
                left, right = lhs._handle, rhs._handle
                if left is None or type(lhs) is Constant:
                    left = lhs._in(self._module)
                if right is None:
                    right = rhs._in(self._module)
                handle = b.select(cond._handle, left, right)
                made = _new(inst.SelectInstr)
                made.parent, made.type, made._handle = self._block, lhs.type, handle
                self._items.append(made)
                return made._named(name) if name else made
            except _REFUSALS:
                pass
        return self._insert(inst.SelectInstr(self._block, cond, lhs, rhs, name, flags))

    def phi(self, typ: Any, name: str = "", flags: Any = ()) -> inst.PhiInstr:
        return self._insert(inst.PhiInstr(self._block, typ, name, flags))

    def fma(self, a: Any, b: Any, c: Any, name: str = "") -> inst.CallInstr:
        if not a.type == b.type == c.type:
            raise TypeError(f"expected types to be the same, got {a.type}, {b.type}, {c.type}")
        _expect(a, (HalfType, FloatType, DoubleType), "an floating point type")
        return self.call(self.module.declare_intrinsic("llvm.fma", [a.type] * 3), [a, b, c], name)

    def convert_from_fp16(self, a: Any, to: Any = None, name: str = "") -> inst.CallInstr:
        if not isinstance(to, FloatType | DoubleType):
            raise TypeError("expected a float return type" + f", got {to}" * (to is not None))
        if a.type != IntType(16):
            raise TypeError(f"expected an i16 type, got {a.type}")
        return self.call(self.module.declare_intrinsic("llvm.convert.from.fp16", [to]), [a], name)

    def convert_to_fp16(self, a: Any, name: str = "") -> inst.CallInstr:
        _expect(a, (FloatType, DoubleType), "a float type")
        return self.call(self.module.declare_intrinsic("llvm.convert.to.fp16", [a.type]), [a], name)

    # Vectors and aggregates

    def extract_element(self, vector: Any, idx: Any, name: str = "") -> inst.ExtractElement:
        if (b := self._core or self._take_hold()) and type(vector.type) is VectorType:
            try:
                handle = b.extractelement(vector._in(self._module), idx._in(self._module))
                made = _new(inst.ExtractElement)
                made.parent, made.type, made._handle = self._block, vector.type.element, handle
                self._items.append(made)
                return made._named(name) if name else made
            except _REFUSALS:
                pass
        return self._insert(inst.ExtractElement(self._block, vector, idx, name))

    def insert_element(self, vector: Any, value: Any, idx: Any, name: str = "") -> inst.InsertElement:
        return self._insert(inst.InsertElement(self._block, vector, value, idx, name))

    def shuffle_vector(self, vector1: Any, vector2: Any, mask: Any, name: str = "") -> inst.ShuffleVector:
        return self._insert(inst.ShuffleVector(self._block, vector1, vector2, mask, name))

    def extract_value(self, agg: Any, idx: Any, name: str = "") -> inst.ExtractValue:
        if type(idx) is int and (b := self._core or self._take_hold()):
            try:
                handle = b.extractvalue(agg._handle, idx)
                made = _new(inst.ExtractValue)
                made.parent, made.type, made._handle = self._block, agg.type.elements[idx], handle
                self._items.append(made)
                return made._named(name) if name else made
            except _REFUSALS:
                pass
        indices = idx if isinstance(idx, (list, tuple)) else (idx,)
        return self._insert(inst.ExtractValue(self._block, agg, indices, name))

    def insert_value(self, agg: Any, value: Any, idx: Any, name: str = "") -> inst.InsertValue:
        indices = idx if isinstance(idx, (list, tuple)) else (idx,)
        return self._insert(inst.InsertValue(self._block, agg, value, indices, name))

    # Memory

    def alloca(self, typ: Any, size: Any = None, name: str = "") -> inst.AllocaInstr:
        if isinstance(size, Value):
            assert isinstance(size.type, IntType), f"expected an integer as a size, got {size.type}"
        elif size is not None:
            size = Constant(_I32, size)
        return self._insert(inst.AllocaInstr(self._block, typ, size, name))

    def load(self, ptr: Any, name: str = "", align: int | None = None, typ: Any = None) -> inst.LoadInstr:
        if not isinstance(ptr.type, PointerType):
            raise _not_a_pointer("load from", ptr)
        if b := self._core or self._take_hold():
            try:
                ty = loaded_type(ptr) if typ is None else typ
                handle = b.load(self._types[ty._text], ptr._handle, align=align or NO_ALIGNMENT)
                made = _new(inst.LoadInstr)
                made.parent, made.type, made._handle = self._block, ty, handle
                self._items.append(made)
                return made._named(name) if name else made
            except _REFUSALS:
                pass
        return self._insert(inst.LoadInstr(self._block, ptr, name, typ, align))

    def store(self, value: Any, ptr: Any, align: int | None = None) -> inst.StoreInstr:
        ty = ptr.type
        if type(ty) is not PointerType or not (ty.is_opaque or ty.pointee is value.type):
            _check_store(value, ptr)
        if b := self._core or self._take_hold():
            try:
                stored = value._in(self._module) if type(value) is Constant else value._handle
                handle = b.store(stored, ptr._handle, align=align or NO_ALIGNMENT)
                made = _new(inst.StoreInstr)
                made.parent, made.type, made._handle = self._block, VOID, handle
                self._items.append(made)
                return made
            except _REFUSALS:
                pass
        return self._insert(inst.StoreInstr(self._block, value, ptr, align))

    def load_atomic(
        self, ptr: Any, ordering: str, align: int, name: str = "", typ: Any = None
    ) -> inst.LoadAtomicInstr:
        if not isinstance(ptr.type, PointerType):
            raise _not_a_pointer("load from", ptr)
        return self._insert(inst.LoadAtomicInstr(self._block, ptr, ordering, align, name, typ))

    def store_atomic(self, value: Any, ptr: Any, ordering: str, align: int) -> inst.StoreAtomicInstr:
        _check_store(value, ptr)
        return self._insert(inst.StoreAtomicInstr(self._block, value, ptr, ordering, align))

    def gep(
        self,
        ptr: Any,
        indices: Sequence[Any],
        inbounds: bool = False,
        name: str = "",
        source_etype: Any = None,
    ) -> inst.GEPInstr:
        if (b := self._core or self._take_hold()) and type(indices) in _SEQUENCES:
            try:
                ty, stepped = ptr.type, source_etype
                steps: list[Any] = []
                if stepped is None:
                    ty, stepped = address_type(ptr, indices), ty.pointee
                # The type that the core gives a bare number in each place, where that is evident.
                implied: Any = _I64
                for index in indices:
                    is_ready = type(index) is not Constant or (
                        index.type is implied and index._handle is not None
                    )
                    implied = _I32 if not steps and isinstance(stepped, BaseStructType) else None
                    steps.append(index._handle if is_ready else index._in(self._module))
                handle = b.gep(self._types[stepped._text], ptr._handle, steps, inbounds=inbounds)
                made = _new(inst.GEPInstr)
                made.parent, made.type, made._handle = self._block, ty, handle
                made._stepped = stepped
                self._items.append(made)
                return made._named(name) if name else made
            except _REFUSALS:
                pass
        return self._insert(inst.GEPInstr(self._block, ptr, indices, inbounds, name, source_etype))

    def atomic_rmw(self, op: str, ptr: Any, val: Any, ordering: str, name: str = "") -> inst.AtomicRMW:
        return self._insert(inst.AtomicRMW(self._block, op, ptr, val, ordering, name))

    def cmpxchg(
        self, ptr: Any, cmp: Any, val: Any, ordering: str, failordering: str | None = None, name: str = ""
    ) -> inst.CmpXchg:
        return self._insert(
            inst.CmpXchg(self._block, ptr, cmp, val, ordering, failordering or ordering, name)
        )

    def fence(self, ordering: str, targetscope: str | None = None, name: str = "") -> inst.Fence:
        return self._insert(inst.Fence(self._block, ordering, targetscope, name))

    # Terminators

    def branch(self, target: Block) -> inst.Branch:
        if (b := self._core or self._take_hold()) and self._block.terminator is None:
            try:
                handle = b.br(target._handle)
                self._block.terminator = made = _new(inst.Branch)
                made.parent, made.type, made._handle = self._block, VOID, handle
                self._items.append(made)
                return made
            except _REFUSALS:
                pass
        return self._set_terminator(inst.Branch(self._block, "br", (target,)))

    def cbranch(self, cond: Any, truebr: Block, falsebr: Block) -> inst.ConditionalBranch:
        if (b := self._core or self._take_hold()) and self._block.terminator is None:
            try:
                handle = b.cond_br(cond._handle, truebr._handle, falsebr._handle)
                self._block.terminator = made = _new(inst.ConditionalBranch)
                made.parent, made.type, made._handle = self._block, VOID, handle
                self._items.append(made)
                return made
            except _REFUSALS:
                pass
        return self._set_terminator(inst.ConditionalBranch(self._block, "br", (cond, truebr, falsebr)))

    def switch(self, value: Any, default: Block) -> inst.SwitchInstr:
        return self._set_terminator(inst.SwitchInstr(self._block, "switch", value, default))

    def branch_indirect(self, addr: Any) -> inst.IndirectBranch:
        return self._set_terminator(inst.IndirectBranch(self._block, "indirectbr", addr))

    def ret_void(self) -> inst.Ret:
        return self._set_terminator(inst.Ret(self._block, "ret void"))

    def ret(self, value: Any) -> inst.Ret:
        if (b := self._core or self._take_hold()) and self._block.terminator is None and value is not None:
            try:
                result = value._handle
                if result is None or value.type is not self._block.parent._return_type:
                    result = value._in(self._module)
                handle = b.ret(result)
                self._block.terminator = made = _new(inst.Ret)
                made.parent, made.type, made._handle = self._block, VOID, handle
                self._items.append(made)
                return made
            except _REFUSALS:
                pass
        return self._set_terminator(inst.Ret(self._block, "ret", value))

    def resume(self, landingpad: Any) -> inst.Branch:
        return self._set_terminator(inst.Branch(self._block, "resume", (landingpad,)))

    def unreachable(self) -> inst.Unreachable:
        return self._set_terminator(inst.Unreachable(self._block))

    # Calls

    def call(
        self,
        fn: Any,
        args: Iterable[Any],
        name: str = "",
        cconv: str | None = None,
        tail: object = False,
        fastmath: Any = (),
        attrs: Any = (),
        arg_attrs: Mapping[int, Any] | None = None,
    ) -> inst.CallInstr:
        is_plain = type(fn) is Function and not (
            fn.calling_convention or cconv or tail or fastmath or attrs or arg_attrs
        )
        if is_plain and type(args) in _SEQUENCES and (b := self._core or self._take_hold()):
            signature = fn.type.pointee
            arguments: list[Any] = []
            try:
                for argument in args:
                    expected = signature.args[len(arguments)]
                    if argument.type is not expected and argument.type != expected:
                        break
                    given = argument._handle
                    arguments.append(argument._in(self._module) if given is None else given)
                else:
                    handle = b.call(fn._handle, arguments)
                    made = _new(inst.CallInstr)
                    made.parent, made.type, made._handle = self._block, signature.return_type, handle
                    self._items.append(made)
                    return made._named(name) if name else made
            except (*_REFUSALS, IndexError):
                pass
        return self._insert(
            inst.CallInstr(self._block, fn, args, name, cconv, tail, fastmath, attrs, arg_attrs)
        )

    def invoke(
        self, fn: Any, args: Iterable[Any], normal_to: Block, unwind_to: Block, *options: Any, **named: Any
    ) -> inst.InvokeInstr:
        """The options are those of `call` from `name` on, without `tail`."""
        made = inst.InvokeInstr(self._block, fn, args, normal_to, unwind_to, *options, **named)
        return self._set_terminator(made)

    def landingpad(self, typ: Any, name: str = "", cleanup: bool = False) -> inst.LandingPadInstr:
        return self._insert(inst.LandingPadInstr(self._block, typ, name, cleanup))

    def asm(
        self, ftype: Any, asm: str, constraint: str, args: Iterable[Any], side_effect: bool, name: str = ""
    ) -> inst.CallInstr:
        return self.call(inst.InlineAsm(ftype, asm, constraint, side_effect), args, name)

    def load_reg(self, reg_type: Any, reg_name: str, name: str = "") -> inst.CallInstr:
        return self.asm(FunctionType(reg_type, []), "", f"={{{reg_name}}}", [], False, name)

    def store_reg(self, value: Any, reg_type: Any, reg_name: str, name: str = "") -> inst.CallInstr:
        return self.asm(FunctionType(VoidType(), [reg_type]), "", f"{{{reg_name}}}", [value], True, name)

    def assume(self, cond: Any) -> inst.CallInstr:
        return self.call(self.module.declare_intrinsic("llvm.assume"), [cond])

    def comment(self, text: str) -> inst.Comment:
        return self._insert(inst.Comment(self._block, text))


def _not_a_pointer(access: str, value: Any) -> TypeError:
    return TypeError(f"cannot {access} value of type {value.type} ({str(value)!r}): not a pointer")


def _check_store(value: Any, pointer: Any) -> None:
    ty = pointer.type
    if not isinstance(ty, PointerType):
        raise _not_a_pointer("store to", pointer)
    if not ty.is_opaque and ty.pointee is not value.type and ty.pointee != value.type:
        raise TypeError(f"cannot store {value.type} to {ty}: mismatching types")
