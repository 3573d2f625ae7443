"""The native core of irpy."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, Literal, NoReturn, Self, SupportsFloat, SupportsIndex, TypeAlias, final

from typing_extensions import disjoint_base

from ._files import Path
from ._pictures import Drawing
from ._running import Globals, Run
from ._words import (
    AtomicOperation,
    Backend,
    ComdatKind,
    DLLStorage,
    Flag,
    FloatPredicate,
    IntPredicate,
    Linkage,
    Opcode,
    Ordering,
    TailKind,
    ThreadLocalMode,
    UnnamedAddr,
    Visibility,
)

_Operand: TypeAlias = Value | SupportsIndex | SupportsFloat
_MetadataOperand: TypeAlias = Metadata | Constant | str | None
_FastMath: TypeAlias = bool | Iterable[Flag]
_Bundles: TypeAlias = Iterable[tuple[str, Iterable[Value]]]

def parse(text: str | bytes, *, context: Context | None = None, name: str = "<string>") -> Module:
    """Reads LLVM's text, a `str` or `bytes`, or its bitcode, into `context` or a fresh one. The module is
    not verified.

    A `ParseError` calls the input `name`, and leaves the context as it was.
    """

def _is_bitcode(data: bytes) -> bool: ...
def _locate_faults(text: bytes, name: str) -> list[str]: ...
def _unpickle_module(version: int, state: object) -> Module: ...

@final
class Context:
    """Owns types, constants and modules. Two contexts share nothing, and the last handle frees all of one."""
    def __new__(cls, *, origins: bool = False) -> Self: ...
    @property
    def origins(self) -> bool:
        """Whether each instruction remembers the Python line that built it."""
    def md_string(self, text: str) -> MDString:
        """A metadata string."""
    def md_value(self, value: Value) -> ValueAsMetadata:
        """A value as metadata. One that is no constant can only be the argument of an intrinsic."""
    def md_tuple(self, operands: Iterable[_MetadataOperand], *, distinct: bool = False) -> MDNode:
        """`!{...}`. Each operand is metadata, a constant, a `str` or `None`."""
    def md_node(
        self, kind: str, /, *operands: int | str, distinct: bool = False, **fields: _MetadataOperand | int
    ) -> MDNode:
        """A debug-info node, with LLVM's names for its kind and fields: `md_node("DIFile", filename="a.c",
        directory="")`. Only a `DIExpression` takes `operands`.
        """
    @property
    def void(self) -> Type:
        """The type `void`."""
    @property
    def label(self) -> Type:
        """The type `label`."""
    @property
    def metadata(self) -> Type:
        """The type `metadata`."""
    @property
    def token(self) -> Type:
        """The type `token`."""
    @property
    def x86_amx(self) -> Type:
        """The type `x86_amx`."""
    @property
    def ptr(self) -> PointerType:
        """The type `ptr`."""
    @property
    def i1(self) -> IntegerType:
        """The type `i1`."""
    @property
    def i8(self) -> IntegerType:
        """The type `i8`."""
    @property
    def i16(self) -> IntegerType:
        """The type `i16`."""
    @property
    def i32(self) -> IntegerType:
        """The type `i32`."""
    @property
    def i64(self) -> IntegerType:
        """The type `i64`."""
    @property
    def i128(self) -> IntegerType:
        """The type `i128`."""
    @property
    def half(self) -> FloatingPointType:
        """The type `half`."""
    @property
    def bfloat(self) -> FloatingPointType:
        """The type `bfloat`."""
    @property
    def float(self) -> FloatingPointType:
        """The type `float`."""
    @property
    def double(self) -> FloatingPointType:
        """The type `double`."""
    @property
    def x86_fp80(self) -> FloatingPointType:
        """The type `x86_fp80`."""
    @property
    def fp128(self) -> FloatingPointType:
        """The type `fp128`."""
    @property
    def ppc_fp128(self) -> FloatingPointType:
        """The type `ppc_fp128`."""
    def int_type(self, width: int) -> IntegerType:
        """The integer type of 1 to 2**23 bits."""
    def pointer_type(self, *, address_space: int = 0) -> PointerType:
        """The pointer type of an address space."""
    def array_type(self, element: Type, length: int) -> ArrayType:
        """`[length x element]`."""
    def vector_type(self, element: Type, length: int, *, scalable: bool = False) -> VectorType:
        """`<length x element>`, or `<vscale x length x element>`."""
    def struct_type(self, elements: Iterable[Type], *, packed: bool = False) -> StructType:
        """A literal struct, which is known by its elements."""
    def named_struct(self, name: str) -> StructType:
        """The struct of that name. A new one is opaque until its `set_body`."""
    def ndarray_type(self, element: Type, rank: int) -> StructType:
        """The named struct that stands for an array of this rank: a pointer, the shape, and the strides in
        bytes.
        """
    def function_type(
        self, return_type: Type, params: Iterable[Type], *, vararg: bool = False
    ) -> FunctionType:
        """The type of a function."""
    def target_ext_type(
        self, name: str, *, types: Iterable[Type] | None = None, ints: Iterable[int] | None = None
    ) -> TargetExtType:
        """`target("name", types..., ints...)`."""
    def parse_type(self, text: str) -> Type:
        """The type that LLVM writes so, such as `"<4 x i32>"`. A `%name` is one of this context's structs."""
    def stats(self) -> dict[str, int]:
        """How many objects of each kind are live, and the `bytes` that they take."""
    def collect_constants(self) -> int:
        """Destroys every constant that nothing uses, and returns how many there were."""
    def transaction(self) -> Transaction:
        """Opens a transaction, which can undo every change to this context from here on."""
    def _check_invariants(self) -> None: ...

@final
class Transaction:
    """An open run of changes, to be accepted or reverted. They nest, and end innermost first.

    As a context manager it accepts on leaving and reverts on an exception, unless it was ended inside.
    While it is open, only the thread or asyncio task that opened it may change the context. If that ends
    first, it is reverted.
    """
    @property
    def context(self) -> Context:
        """The context whose changes it records."""
    @property
    def is_open(self) -> bool:
        """Whether it has been neither accepted nor reverted."""
    def accept(self) -> None:
        """Keeps the changes. An outer transaction can still undo them."""
    def revert(self) -> None:
        """Undoes the changes, in time proportional to them."""
    def __enter__(self) -> Self: ...
    def __exit__(self, kind: object, error: object, traceback: object, /) -> None: ...

@disjoint_base
class Type:
    """A type. Equal types of one context are one object."""
    @property
    def context(self) -> Context:
        """The context that owns it."""
    @property
    def is_erased(self) -> bool:
        """Whether it was erased, destroyed or undone. Any other use then raises `StaleHandleError`."""
    @property
    def is_void(self) -> bool:
        """Whether it is `void`."""
    @property
    def is_half(self) -> bool:
        """Whether it is `half`."""
    @property
    def is_bfloat(self) -> bool:
        """Whether it is `bfloat`."""
    @property
    def is_16bit_fp(self) -> bool:
        """Whether it is `half` or `bfloat`."""
    @property
    def is_float(self) -> bool:
        """Whether it is `float`, the 32-bit type."""
    @property
    def is_double(self) -> bool:
        """Whether it is `double`."""
    @property
    def is_x86_fp80(self) -> bool:
        """Whether it is `x86_fp80`."""
    @property
    def is_fp128(self) -> bool:
        """Whether it is `fp128`."""
    @property
    def is_ppc_fp128(self) -> bool:
        """Whether it is `ppc_fp128`."""
    @property
    def is_ieee(self) -> bool:
        """Whether it is a float type other than `ppc_fp128`."""
    @property
    def is_ieee_like_fp(self) -> bool:
        """Whether it is a float type other than `x86_fp80` and `ppc_fp128`."""
    @property
    def is_floating_point(self) -> bool:
        """Whether it is any of the seven float types."""
    @property
    def is_multi_unit_fp(self) -> bool:
        """Whether it is a float type made of several floats, as `ppc_fp128` is."""
    @property
    def is_x86_amx(self) -> bool:
        """Whether it is `x86_amx`."""
    @property
    def is_target_ext(self) -> bool:
        """Whether it is a target extension type."""
    @property
    def is_scalable_target_ext(self) -> bool:
        """Whether it is a target extension type that is laid out as a scalable vector."""
    @property
    def is_scalable(self) -> bool:
        """Whether it is or holds a type whose size is a multiple of `vscale`."""
    @property
    def is_fp_or_fp_vector(self) -> bool:
        """Whether it is a float type or a vector of one."""
    @property
    def is_label(self) -> bool:
        """Whether it is `label`."""
    @property
    def is_metadata(self) -> bool:
        """Whether it is `metadata`."""
    @property
    def is_token(self) -> bool:
        """Whether it is `token`."""
    @property
    def is_integer(self) -> bool:
        """Whether it is an integer type."""
    @property
    def is_int_or_int_vector(self) -> bool:
        """Whether it is an integer type or a vector of one."""
    @property
    def is_int_or_ptr(self) -> bool:
        """Whether it is an integer or pointer type."""
    @property
    def is_function(self) -> bool:
        """Whether it is a function type."""
    @property
    def is_struct(self) -> bool:
        """Whether it is a struct."""
    @property
    def is_array(self) -> bool:
        """Whether it is an array."""
    @property
    def is_pointer(self) -> bool:
        """Whether it is a pointer."""
    @property
    def is_ptr_or_ptr_vector(self) -> bool:
        """Whether it is a pointer or a vector of pointers."""
    @property
    def is_vector(self) -> bool:
        """Whether it is a vector."""
    @property
    def is_empty(self) -> bool:
        """Whether it is an array or struct that holds nothing."""
    @property
    def is_first_class(self) -> bool:
        """Whether a value can have it."""
    @property
    def is_single_value(self) -> bool:
        """Whether one register can hold it."""
    @property
    def is_aggregate(self) -> bool:
        """Whether it is an array or a struct."""
    @property
    def is_sized(self) -> bool:
        """Whether it has a size in memory."""
    @property
    def primitive_size_in_bits(self) -> int:
        """The size that no data layout changes: 0 for pointers and aggregates, the least for a scalable
        vector.
        """
    @property
    def scalar_size_in_bits(self) -> int:
        """The `primitive_size_in_bits` of its `scalar_type`."""
    @property
    def fp_mantissa_width(self) -> int | None:
        """The bits of precision of a float type or a vector of one. `ppc_fp128` has no fixed number."""
    @property
    def float_semantics(self) -> str | None:
        """LLVM's name for the format of a float type, such as `"IEEEdouble"`."""
    @property
    def scalar_type(self) -> Type:
        """A vector's element type; any other type itself."""
    @property
    def address_space(self) -> int | None:
        """Of a pointer or a vector of pointers."""
    @property
    def zero(self) -> Constant:
        """`0`, `0.0`, `null`, `none` or `zeroinitializer`."""
    @property
    def undef(self) -> UndefValue:
        """Its `undef`."""
    @property
    def poison(self) -> PoisonValue:
        """Its `poison`."""
    def const(self, value: object) -> Constant:
        """The constant for a number, nested lists, `bytes` or an array. One number fills a whole vector."""
    def can_losslessly_bitcast_to(self, other: Type) -> bool:
        """Whether a `bitcast` to `other` keeps every value, in LLVM's strict sense."""

@final
class IntegerType(Type):
    """An integer type of any width."""
    @property
    def width(self) -> int:
        """In bits."""

@final
class FloatingPointType(Type):
    """One of LLVM's seven float types."""
    def from_bits(self, bits: int) -> ConstantFP:
        """The constant with exactly these bits, a NaN's payload included."""

@final
class PointerType(Type):
    """An opaque pointer."""

@final
class ArrayType(Type):
    """A fixed number of elements in memory."""
    @property
    def element_type(self) -> Type:
        """The type of each element."""
    @property
    def length(self) -> int:
        """How many elements it has."""

@final
class VectorType(Type):
    """A fixed or scalable vector."""
    @property
    def element_type(self) -> Type:
        """The type of each lane."""
    @property
    def length(self) -> int:
        """How many lanes it has; for a scalable vector, the least."""

@final
class StructType(Type):
    """A literal or named struct."""
    @property
    def name(self) -> str | None:
        """`None` for a literal struct."""
    @property
    def elements(self) -> tuple[Type, ...]:
        """The types of its fields."""
    @property
    def is_packed(self) -> bool:
        """Whether its fields have no padding between them."""
    @property
    def is_opaque(self) -> bool:
        """Whether it is named and has no body yet."""
    @property
    def is_literal(self) -> bool:
        """Whether it is known by its elements, not by a name."""
    def set_body(self, elements: Iterable[Type], *, packed: bool = False) -> None:
        """Gives an opaque struct its fields, once."""

@final
class FunctionType(Type):
    """A return type and parameters."""
    @property
    def return_type(self) -> Type:
        """The type of its result."""
    @property
    def params(self) -> tuple[Type, ...]:
        """The types of its fixed parameters."""
    @property
    def is_vararg(self) -> bool:
        """Whether more arguments may follow the fixed ones."""

@final
class TargetExtType(Type):
    """A type that a target defines."""
    @property
    def name(self) -> str:
        """The name that its target knows it by."""
    @property
    def types(self) -> tuple[Type, ...]:
        """Its type parameters."""
    @property
    def ints(self) -> tuple[int, ...]:
        """Its integer parameters."""

@final
class DataLayout:
    """How a target lays types out in memory. All sizes are in bytes; `str()` gives the layout string."""
    @property
    def context(self) -> Context:
        """The context whose types it measures."""
    @property
    def is_big_endian(self) -> bool:
        """Whether the most significant byte comes first."""
    def size_of(self, type: Type) -> int:
        """The distance between two in an array, as C's `sizeof`; for a scalable type, the least."""
    def store_size_of(self, type: Type) -> int:
        """The bytes that a store writes."""
    def align_of(self, type: Type) -> int:
        """The alignment that the ABI requires."""
    def offset_of(self, struct: StructType, index: int) -> int:
        """Where a struct's field starts."""

@final
class Module:
    """Functions and globals. A new one is for this machine, in `context` or in a fresh one."""
    def __new__(cls, name: str = "", *, context: Context | None = None) -> Self: ...
    @property
    def context(self) -> Context:
        """The context that owns it."""
    @property
    def is_erased(self) -> bool:
        """Whether it was erased, destroyed or undone. Any other use then raises `StaleHandleError`."""
    name: str
    """The `ModuleID` of its text."""
    source_filename: str
    """The file that it was compiled from."""
    triple: str
    """The target triple; empty if it has none."""
    inline_asm: str
    """Its module-level assembly."""
    @property
    def data_layout(self) -> DataLayout:
        """The sizes and alignments of its target. A layout string can be assigned too."""
    @data_layout.setter
    def data_layout(self, value: DataLayout | str) -> None: ...
    @property
    def functions(self) -> tuple[Function, ...]:
        """Its functions and declarations, in order."""
    @property
    def globals(self) -> tuple[GlobalVariable, ...]:
        """Its global variables, in order."""
    @property
    def aliases(self) -> tuple[GlobalAlias, ...]:
        """Its aliases, in order."""
    @property
    def ifuncs(self) -> tuple[GlobalIFunc, ...]:
        """Its indirect functions, in order."""
    def function(self, name: str) -> Function:
        """The function of that name, or `KeyError`."""
    def global_variable(self, name: str) -> GlobalVariable:
        """The global variable of that name, or `KeyError`."""
    def __contains__(self, name: str, /) -> bool: ...
    def add_function(
        self,
        name: str,
        type: FunctionType,
        *,
        linkage: Linkage = "external",
        calling_convention: str = "ccc",
        address_space: int | None = None,
    ) -> Function:
        """A new function, which is a declaration until it has a block. A name that is taken raises."""
    def declare(
        self,
        name: str,
        type: FunctionType,
        *,
        abi: Literal["c"] | None = None,
        unsigned: Iterable[int | Literal["result"]] | None = None,
    ) -> Function:
        """The function of that name and type, or else a new declaration.

        With `abi="c"`, the type is as C states it, and the result is a function of that type which calls
        the C function as clang would. `unsigned` lists the positions of the unsigned integers, and perhaps
        `"result"`.
        """
    def add_global(
        self,
        name: str,
        type: Type,
        *,
        initializer: object = None,
        constant: bool = False,
        linkage: Linkage = "external",
        align: int | None = None,
        address_space: int | None = None,
    ) -> GlobalVariable:
        """A new global variable; a declaration if it has no initializer, which may be anything
        `type.const` takes.
        """
    def add_alias(
        self, name: str, type: Type, aliasee: Constant, *, linkage: Linkage = "external"
    ) -> GlobalAlias:
        """Another name for the address `aliasee`, where there is a `type`."""
    def add_ifunc(
        self, name: str, type: Type, resolver: Constant, *, linkage: Linkage = "external"
    ) -> GlobalIFunc:
        """A function whose address `resolver` returns at load time."""
    @property
    def named_metadata(self) -> dict[str, tuple[MDNode, ...]]:
        """A snapshot of its lists of nodes by name, such as `"llvm.module.flags"`."""
    def set_named_metadata(self, name: str, nodes: Iterable[MDNode] | None) -> None:
        """Sets the list of nodes under `name`; `None` removes it."""
    def verify(self, *, debug_info: bool = False) -> None:
        """Raises `VerificationError`, which lists every problem, unless LLVM would accept the module.

        LLVM accepts faulty debug info, and drops all of it with a warning. With `debug_info`, such faults
        are problems too.
        """
    def clone(self, *, context: Context | None = None) -> Module:
        """A copy, in `context` or else in a fresh one."""
    def extract(self, functions: Iterable[Function], *, context: Context | None = None) -> Module:
        """A module of copies of these functions and of all that they need, in `context` or else in a fresh
        one.

        It exports the functions, even those that were internal. A constructor or destructor comes along if
        it can reach a variable that does.
        """
    def _link_unmarked(self, other: Module) -> None:
        """As `link`, for code that is all to follow LLVM's rule for structs."""
    def link(self, other: Module) -> None:
        """Adds what `other` defines, by LLVM's linkage rules. `other` may be of any context, and is left
        as it was.

        What is internal, private, `linkonce` or only declared there comes along only if something uses it.
        """
    def bitcode(self) -> bytes:
        """Its bitcode, as LLVM 22 reads it. The module need not be valid, but every block must end in a
        terminator.
        """
    def save(self, path: Path) -> None:
        """Writes its text to a file, or its bitcode if the path ends in `.bc`. The file is replaced whole
        or not at all.
        """
    def _repr_html_(self) -> str | None: ...
    def erase(self) -> None:
        """Erases it with all that it holds."""

@final
class Use:
    """One operand of one user."""
    @property
    def context(self) -> Context:
        """The context that owns it."""
    @property
    def user(self) -> Instruction | Constant:
        """The instruction, constant or global that has the operand."""
    @property
    def index(self) -> int:
        """Its place in the user's `operands`."""
    @property
    def value(self) -> Value:
        """What the operand is now."""

@disjoint_base
class Value:
    """Anything that can be an operand."""
    @property
    def context(self) -> Context:
        """The context that owns it."""
    @property
    def type(self) -> Type:
        """Its type; that of a global is a pointer."""
    name: str
    """Empty when it is unnamed. A local name that is taken gets a suffix; a global's raises."""
    @property
    def is_erased(self) -> bool:
        """Whether it was erased, destroyed or undone. Any other use then raises `StaleHandleError`."""
    @property
    def uses(self) -> tuple[Use, ...]:
        """Each place where it is an operand, the latest first."""
    @property
    def users(self) -> tuple[Instruction | Constant, ...]:
        """Whatever has it as an operand, each once, the latest first."""
    def replace_all_uses_with(self, replacement: _Operand) -> None:
        """Makes all that uses or names this value use `replacement`. Constants built on it are rebuilt."""
    def replace_uses_if(self, replacement: _Operand, predicate: Callable[[Use], object]) -> None:
        """Replaces the uses that `predicate` accepts. It is asked about all of them before any is changed."""

@final
class Argument(Value):
    """A function's parameter."""

    buffer_type: Type | None
    """What a buffer passed for this `ptr` must hold, or `None` for any. An array type also fixes the
    buffer's last dimensions. It is no part of the module's text.
    """
    @property
    def attributes(self) -> frozenset[str]:
        """Its attributes, such as `noalias` or `align 8`. Assignable."""
    @attributes.setter
    def attributes(self, value: Iterable[str]) -> None: ...
    @property
    def function(self) -> Function:
        """The function that takes it."""
    @property
    def index(self) -> int:
        """Its place among the function's arguments."""

@final
class Block(Value):
    """A basic block."""
    @property
    def function(self) -> Function | None:
        """`None` while it is detached."""
    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """Its instructions, in order."""
    @property
    def phis(self) -> tuple[Phi, ...]:
        """The phis at its start."""
    @property
    def terminator(self) -> Instruction | None:
        """`None` until it has one."""
    @property
    def predecessors(self) -> tuple[Block, ...]:
        """One for each edge into it, so a block may come twice."""
    @property
    def successors(self) -> tuple[Block, ...]:
        """One for each edge out of it, so a block may come twice."""
    @property
    def address(self) -> BlockAddress:
        """Its `blockaddress`."""
    def insert_before(self, block: Block) -> None:
        """Puts it, or moves it, just before another block."""
    def insert_after(self, block: Block) -> None:
        """Puts it, or moves it, just after another block."""
    def insert_at_end(self, function: Function) -> None:
        """Puts it, or moves it, at the end of a function."""
    def split_before(self, instruction: Instruction, *, name: str = "") -> Block:
        """Moves `instruction` and all after it to a new block, which this one branches to, and returns
        that.
        """
    def split_edge(self, successor: Block, *, name: str = "") -> Block:
        """Leads every edge to `successor` through a new block, and returns that."""
    def remove_edge(self, successor: Block) -> None:
        """Removes every edge to `successor`, and their entries in its phis. Where the terminator can't do
        without the edge, as for a `switch`'s default, it leads to `unreachable`.
        """
    def detach(self) -> None:
        """Takes it out of its function, with its instructions, to be put back later."""
    def erase(self) -> None:
        """Erases it with its instructions and its entries in phis. Raises `InUseError` while anything else
        uses them.
        """

@final
class InlineAsm(Value):
    """Inline assembly, which can only be called."""
    @property
    def assembly(self) -> str:
        """The template of its instructions."""
    @property
    def constraints(self) -> str:
        """The constraints of its operands, separated by commas."""
    @property
    def function_type(self) -> FunctionType:
        """The type that it is called with."""
    @property
    def has_side_effects(self) -> bool:
        """Whether it is marked `sideeffect`."""

class Metadata(Value):
    """Metadata. As a value, it can be the argument of an intrinsic."""

@final
class MDString(Metadata):
    """A metadata string."""
    @property
    def string(self) -> str:
        """Its text."""

@final
class ValueAsMetadata(Metadata):
    """A value as metadata, which follows its replacements."""
    @property
    def value(self) -> Value | None:
        """The value that it follows, or `None` once that is gone."""

@final
class MDNode(Metadata):
    """A metadata tuple, or a debug-info node."""
    @property
    def kind(self) -> str | None:
        """Such as `"DILocation"`; `None` for a tuple."""
    @property
    def is_distinct(self) -> bool:
        """Whether it is its own object, however like another."""
    @property
    def operands(self) -> tuple[Metadata | int | str | None, ...]:
        """All that it holds, in order."""
    @property
    def fields(self) -> dict[str, Metadata | int | str | None]:
        """The fields of a debug-info node by name, as `Context.md_node` takes them."""
    def set_operand(self, index: int | str, operand: _MetadataOperand) -> None:
        """Changes one operand of a distinct node, by index or by field name. This is how cycles are made."""

class Constant(Value):
    """An interned constant, or a global."""
    @property
    def operands(self) -> tuple[Value, ...]:
        """The constants that it is built on. Packed data has none."""
    @property
    def is_zero(self) -> bool:
        """Whether it is its type's `zero`; `-0.0` is not."""
    @property
    def is_one(self) -> bool:
        """Whether it is 1 or 1.0, in every lane if it is a vector."""
    @property
    def is_all_ones(self) -> bool:
        """Whether it is a number, or a vector of numbers, with every bit set."""
    @property
    def elements(self) -> tuple[Constant, ...] | None:
        """The elements of an array, struct or fixed vector, even if it is all zero, `undef` or `poison`."""
    @property
    def splat_value(self) -> Constant | None:
        """The one value in every lane of a vector."""
    def element(self, index: int) -> Constant:
        """One of its `elements`, at no cost for the others."""
    def destroy(self) -> None:
        """Frees it and the constants built on it. Raises `InUseError` while code or a global uses any of
        them.
        """

@final
class ConstantInt(Constant):
    """An integer."""
    @property
    def signed(self) -> int:
        """Its bits, read as two's complement."""
    @property
    def unsigned(self) -> int:
        """Its bits, read as a number that is never negative."""

@final
class ConstantFP(Constant):
    """A float."""
    @property
    def value(self) -> float:
        """The nearest Python float."""
    @property
    def bits(self) -> int:
        """Its exact bits."""

@final
class ConstantAggregateZero(Constant):
    """An array, struct or vector that is all zero."""

@final
class ConstantArray(Constant):
    """An array whose elements are not plain numbers."""

@final
class ConstantStruct(Constant):
    """A struct."""

@final
class ConstantVector(Constant):
    """A vector whose elements are not plain numbers."""

@final
class ConstantDataSequential(Constant):
    """A packed array or vector of 8- to 64-bit numbers."""
    @property
    def data(self) -> bytes:
        """The bytes of its elements, little-endian."""
    @property
    def string(self) -> str | None:
        """An array of `i8` as text, without the NUL that may end it."""

@final
class ConstantPointerNull(Constant):
    """The null pointer."""

@final
class ConstantTokenNone(Constant):
    """The token `none`."""

@final
class ConstantTargetNone(Constant):
    """The zero of a target extension type."""

@final
class ConstantPtrAuth(Constant):
    """A signed pointer."""

@final
class DSOLocalEquivalent(Constant):
    """A function's stand-in within the linkage unit."""

@final
class NoCFIValue(Constant):
    """A function's address, past any control-flow check."""

@final
class BlockAddress(Constant):
    """The address of a block."""
    @property
    def function(self) -> Function:
        """The function that the block is in."""
    @property
    def block(self) -> Block:
        """The block whose address it is."""

@final
class ConstantExpr(Constant):
    """An operation on constants that only the linker can finish."""
    @property
    def opcode(self) -> Opcode:
        """Its operation."""
    @property
    def flags(self) -> frozenset[Flag]:
        """Its optional flags."""
    def as_instruction(self) -> Instruction:
        """A detached instruction that computes the same."""

class UndefValue(Constant):
    """`undef`: any bits."""

@final
class PoisonValue(UndefValue):
    """`poison`."""

class GlobalValue(Constant):
    """A symbol of a module."""
    @property
    def module(self) -> Module | None:
        """`None` while it is detached."""
    @property
    def value_type(self) -> Type:
        """The type of what is at its address."""
    @property
    def is_declaration(self) -> bool:
        """Whether it is defined elsewhere."""
    @property
    def address_space(self) -> int:
        """The address space that it lies in."""
    linkage: Linkage
    """How it links with symbols of the same name."""
    visibility: Visibility
    """Whether other shared objects see it."""
    dll_storage: DLLStorage | None
    """Its DLL storage class."""
    unnamed_addr: UnnamedAddr | None
    """Set where only its content matters, not its address."""
    thread_local: ThreadLocalMode | None
    """Its model, if each thread has its own."""
    dso_local: bool
    """Whether it resolves within its own linkage unit. Local linkage and hidden visibility imply so."""
    align: int | None
    """In bytes; `None` leaves it to the target."""
    section: str | None
    """The section of the object file that it goes in."""
    comdat: tuple[str, ComdatKind] | None
    """The name and the selection kind of its comdat."""
    @property
    def metadata(self) -> dict[str, MDNode]:
        """A snapshot of its attachments by name, such as `"range"`."""
    def set_metadata(self, name: str, node: MDNode | None) -> None:
        """Attaches a node under `name`; `None` removes it."""
    def insert_before(self, other: Self) -> None:
        """Puts it, or moves it, just before another global of its module."""
    def insert_after(self, other: Self) -> None:
        """Puts it, or moves it, just after another global of its module."""
    def insert_at_end(self, module: Module) -> None:
        """Puts it, or moves it, at the end of its module."""
    def detach(self) -> None:
        """Takes it out of its module, to be put back later. Its name is free meanwhile."""
    def erase(self) -> None:
        """Erases it. Raises `InUseError` while other code or another global uses it."""

@final
class Function(GlobalValue):
    """A function, defined or only declared."""
    @property
    def function_type(self) -> FunctionType:
        """Its return type and parameters."""
    @property
    def return_type(self) -> Type:
        """The type of its result."""
    @property
    def args(self) -> tuple[Argument, ...]:
        """Its arguments."""
    @property
    def blocks(self) -> tuple[Block, ...]:
        """Its blocks, in order."""
    @property
    def entry(self) -> Block | None:
        """Its first block; `None` for a declaration."""
    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """The instructions of all its blocks, in order."""
    @property
    def is_intrinsic(self) -> bool:
        """Whether its name starts with `llvm.`."""
    calling_convention: str
    """Such as `"ccc"` or `"fastcc"`. Calls that exist keep their own."""
    personality: Constant | None
    """The routine that handles its exceptions."""
    gc: str | None
    """The name of its garbage collector strategy."""
    @property
    def attributes(self) -> frozenset[str]:
        """Its function attributes, such as `nounwind`. Assignable."""
    @attributes.setter
    def attributes(self, value: Iterable[str]) -> None: ...
    @property
    def return_attributes(self) -> frozenset[str]:
        """The attributes of its result. Assignable."""
    @return_attributes.setter
    def return_attributes(self, value: Iterable[str]) -> None: ...
    def verify(self) -> None:
        """As `Module.verify`, for this function alone."""
    def add_block(self, name: str = "") -> Block:
        """A new block at its end. The first is the entry."""
    def erase_blocks(self, blocks: Iterable[Block]) -> None:
        """Erases blocks together, so they may use each other. Phis elsewhere lose their entries for them."""
    def c_entry(self, name: str, *, unsigned: Iterable[int | Literal["result"]] | None = None) -> Function:
        """A new function of that name for C to call, which calls this one. This one's type is as C states
        it.

        `unsigned` lists the positions of the unsigned integers, and perhaps `"result"`.
        """
    def erase_body(self) -> None:
        """Erases all its blocks, which leaves a declaration."""
    @property
    def calls(self) -> tuple[CallBase, ...]:
        """The calls in its module that name it as their callee, and have its type."""
    @property
    def is_address_taken(self) -> bool:
        """Whether anything but such a call uses it. If so, its signature cannot change."""
    def add_parameter(
        self, type: Type, passed: _Operand, *, index: int | None = None, name: str = ""
    ) -> Argument:
        """Adds a parameter, at `index` or at the end, and returns it. Each call passes the constant
        `passed`.
        """
    def remove_parameters(self, args: Iterable[Argument]) -> None:
        """Erases parameters, and what each call passes for them. Raises `InUseError` while the body uses
        one, other than to pass it on as one of them in a recursive call.
        """
    def reorder_parameters(self, args: Iterable[Argument]) -> None:
        """Puts its parameters, and the arguments of each call, in the order of `args`, which has each
        once.
        """
    def retype_parameter(self, arg: Argument, type: Type, *, signed: bool = False) -> Argument:
        """Puts a parameter of another type in the place of `arg`, and returns it. Each call casts what it
        passes, and the body casts it back. Integers count as unsigned, unless `signed`.
        """
    def retype_result(self, type: Type, *, signed: bool = False) -> None:
        """Gives it another result. Each `ret` casts its value, and each call is replaced by one that is
        cast back.

        `void` needs every call's result to be unused. A function that was `void` returns poison until you
        set the operand of each `ret`.
        """
    def clone_blocks(
        self, blocks: Iterable[Block], *, entered_from: Iterable[Block] | None = None
    ) -> dict[Value, Value]:
        """Copies blocks to the end of the function, and maps each of them and of their instructions to its
        copy.

        The copies leave as the originals do. The edges into the blocks from `entered_from` lead to the
        copies, and phis merge what both define. Without such edges nothing reaches the copies: once you
        have led some there, give the map's items to `repair_ssa`.
        """
    def outline(self, blocks: Iterable[Block], *, name: str | None = None) -> Function:
        """Moves blocks that are entered at one of them to a new internal function, calls that in their
        place, and returns it. By default it is named after this one.
        """
    def repair_ssa(self, variables: Iterable[Iterable[Value]]) -> None:
        """Adds the phis that new definitions need. Each item of `variables` lists the instructions and
        arguments that define one variable, and every use of one of those gets the latest that ran, or
        poison if none has.
        """
    def promote_slots(self, slots: Iterable[Alloca]) -> None:
        """Erases stack slots, each of which `is_promotable`. Their loads become the values that were
        stored.
        """
    def demote_values(self, values: Iterable[Instruction | Argument]) -> tuple[Alloca, ...]:
        """Stores each instruction or argument to a new stack slot, which its uses load, and returns the
        slots.

        A phi is erased: its predecessors store, and one load takes its place.
        """
    def draw(self) -> Drawing:
        """Its control-flow graph as it is now, with loops marked."""
    def _repr_html_(self) -> str | None: ...
    def clone(self, *, name: str | None = None) -> Function:
        """A copy at the end of the module, named `name` or else after this one. Recursive calls still call
        this one.
        """

@final
class GlobalVariable(GlobalValue):
    """A global variable."""
    @property
    def initializer(self) -> Constant | None:
        """`None` for a declaration. Anything that `value_type.const` takes can be assigned."""
    @initializer.setter
    def initializer(self, value: object) -> None: ...
    constant: bool
    """Whether it is never written."""
    externally_initialized: bool
    """Whether something outside the module may write it before the program starts."""
    @property
    def attributes(self) -> frozenset[str]:
        """Its attributes, such as `"key"="value"`. Assignable."""
    @attributes.setter
    def attributes(self, value: Iterable[str]) -> None: ...

@final
class GlobalAlias(GlobalValue):
    """Another name for an address."""

    aliasee: Constant
    """The address that it names."""

@final
class GlobalIFunc(GlobalValue):
    """A function that a resolver picks at load time."""

    resolver: Constant
    """The function that returns its address."""

class Instruction(Value):
    """An instruction, in a block or detached."""
    @property
    def opcode(self) -> Opcode:
        """Its mnemonic."""
    @property
    def operands(self) -> tuple[Value, ...]:
        """The values that it uses."""
    @property
    def block(self) -> Block | None:
        """`None` while it is detached."""
    @property
    def function(self) -> Function | None:
        """`None` while it, or its block, is detached."""
    @property
    def previous(self) -> Instruction | None:
        """The instruction before it in its block."""
    @property
    def next(self) -> Instruction | None:
        """The instruction after it in its block."""
    @property
    def flags(self) -> frozenset[Flag]:
        """Its optional flags, fast-math ones too. `inbounds` implies `nusw`, which is then not listed."""
    @flags.setter
    def flags(self, value: Iterable[Flag]) -> None: ...
    @property
    def successors(self) -> tuple[Block, ...]:
        """The blocks that it may go on to, one for each edge."""
    @property
    def is_terminator(self) -> bool:
        """Whether it ends a block."""
    @property
    def is_commutative(self) -> bool:
        """Whether its first two operands can be exchanged with no other change."""
    @property
    def may_read_memory(self) -> bool:
        """Whether it may read memory."""
    @property
    def may_write_memory(self) -> bool:
        """Whether it may write memory."""
    @property
    def has_side_effects(self) -> bool:
        """Whether it may write memory, throw or never finish."""
    @property
    def is_safe_to_speculate(self) -> bool:
        """Whether it is harmless to run it where it would not have run."""
    location: MDNode | None
    """Its source location, a `DILocation`. Assignable."""
    @property
    def metadata(self) -> dict[str, MDNode]:
        """A snapshot of its attachments by name, such as `"range"`."""
    def set_metadata(self, name: str, node: MDNode | None) -> None:
        """Attaches a node under `name`; `None` removes it."""
    @property
    def debug_records(self) -> tuple[tuple[str, tuple[Metadata, ...]], ...]:
        """The debug records just before it, each as its kind, such as `"value"`, and its operands."""
    @property
    def origin(self) -> tuple[str, int] | None:
        """The Python file and line that built it, in a context with `origins=True`."""
    def set_operand(self, index: int, value: _Operand) -> None:
        """Replaces one of its `operands`."""
    def set_successor(self, index: int, block: Block) -> None:
        """Replaces one of its `successors`. Phis are left as they are."""
    def swap_operands(self) -> None:
        """Exchanges the operands of a commutative operation or a comparison, whose predicate turns with
        them.
        """
    def clone(self) -> Self:
        """A detached, unnamed copy, with the same flags, attributes, bundles and metadata."""
    def is_identical_to(self, other: Instruction) -> bool:
        """Whether the two differ at most in their names and metadata."""
    def is_identical_to_when_defined(self, other: Instruction) -> bool:
        """Whether the two differ at most in their flags, names and metadata."""
    def intersect_flags(self, other: Instruction) -> None:
        """Keeps only the flags and metadata that `other` has too, so that it can stand for both."""
    def comes_before(self, other: Instruction) -> bool:
        """Whether it comes before another instruction of its block. This takes constant time."""
    def insert_before(self, other: Instruction) -> None:
        """Puts it, or moves it, just before another instruction."""
    def insert_after(self, other: Instruction) -> None:
        """Puts it, or moves it, just after another instruction."""
    def insert_at_end(self, block: Block) -> None:
        """Puts it, or moves it, at the end of a block."""
    def detach(self) -> None:
        """Takes it out of its block. It keeps its operands and its uses."""
    def erase(self) -> None:
        """Erases it. Raises `InUseError`, naming the users, while it has any."""

@final
class BinaryOp(Instruction):
    """An arithmetic or bitwise operator."""

    __match_args__ = ("opcode", "lhs", "rhs")
    @property
    def lhs(self) -> Value:
        """Operand 0."""
    @lhs.setter
    def lhs(self, value: _Operand) -> None: ...
    @property
    def rhs(self) -> Value:
        """Operand 1."""
    @rhs.setter
    def rhs(self, value: _Operand) -> None: ...

@final
class UnaryOp(Instruction):
    """`fneg`."""

    __match_args__ = ("opcode", "value")
    @property
    def value(self) -> Value:
        """Operand 0."""
    @value.setter
    def value(self, value: _Operand) -> None: ...

@final
class Cast(Instruction):
    """A conversion."""

    __match_args__ = ("opcode", "value")
    @property
    def value(self) -> Value:
        """Operand 0."""
    @value.setter
    def value(self, value: _Operand) -> None: ...
    @property
    def source_type(self) -> Type:
        """The type that it converts from."""
    @property
    def destination_type(self) -> Type:
        """The type that it converts to."""

@final
class ICmp(Instruction):
    """`icmp`."""

    __match_args__ = ("predicate", "lhs", "rhs")
    predicate: IntPredicate
    """Such as `"slt"`."""
    @property
    def lhs(self) -> Value:
        """Operand 0."""
    @lhs.setter
    def lhs(self, value: _Operand) -> None: ...
    @property
    def rhs(self) -> Value:
        """Operand 1."""
    @rhs.setter
    def rhs(self, value: _Operand) -> None: ...

@final
class FCmp(Instruction):
    """`fcmp`."""

    __match_args__ = ("predicate", "lhs", "rhs")
    predicate: FloatPredicate
    """Such as `"olt"`."""
    @property
    def lhs(self) -> Value:
        """Operand 0."""
    @lhs.setter
    def lhs(self, value: _Operand) -> None: ...
    @property
    def rhs(self) -> Value:
        """Operand 1."""
    @rhs.setter
    def rhs(self, value: _Operand) -> None: ...

@final
class Select(Instruction):
    """`select`."""

    __match_args__ = ("condition", "true_value", "false_value")
    @property
    def condition(self) -> Value:
        """Operand 0."""
    @condition.setter
    def condition(self, value: _Operand) -> None: ...
    @property
    def true_value(self) -> Value:
        """Operand 1."""
    @true_value.setter
    def true_value(self, value: _Operand) -> None: ...
    @property
    def false_value(self) -> Value:
        """Operand 2."""
    @false_value.setter
    def false_value(self, value: _Operand) -> None: ...

@final
class Freeze(Instruction):
    """`freeze`."""

    __match_args__ = ("value",)
    @property
    def value(self) -> Value:
        """Operand 0."""
    @value.setter
    def value(self, value: _Operand) -> None: ...

@final
class Phi(Instruction):
    """`phi`. Its operands are its values; `incoming` has the blocks too."""

    __match_args__ = ("incoming",)
    @property
    def incoming(self) -> tuple[tuple[Value, Block], ...]:
        """A value and a block for each edge."""
    def add_incoming(self, value: _Operand, block: Block) -> None:
        """Adds an entry. A block with several edges comes once for each, with the same value."""
    def remove_incoming(self, block: Block) -> None:
        """Removes the entry of one edge from `block`."""
    def value_for(self, block: Block) -> Value:
        """The value that comes from `block`, or `KeyError`."""
    def set_incoming_value(self, block: Block, value: _Operand) -> None:
        """Sets the value that comes from `block`."""
    def replace_incoming_block(self, old: Block, new: Block) -> None:
        """Makes the entries of `old` those of `new`."""

@final
class Alloca(Instruction):
    """`alloca`."""

    __match_args__ = ("allocated_type", "count")
    allocated_type: Type
    """The type of each element."""
    @property
    def count(self) -> Value:
        """Operand 0."""
    @count.setter
    def count(self, value: _Operand) -> None: ...
    align: int
    """In bytes."""
    inalloca: bool
    """Whether it holds the arguments of a call."""
    @property
    def address_space(self) -> int:
        """The address space of its result."""
    @property
    def is_promotable(self) -> bool:
        """Whether it is only loaded and stored, as its own type and neither volatile nor atomic, or given
        a lifetime.
        """
    @property
    def size(self) -> int | None:
        """The bytes that it takes, if they are a constant and it is in a function."""

@final
class Load(Instruction):
    """`load`."""

    __match_args__ = ("pointer",)
    @property
    def pointer(self) -> Value:
        """Operand 0."""
    @pointer.setter
    def pointer(self, value: _Operand) -> None: ...
    align: int
    """In bytes."""
    volatile: bool
    """Whether it must happen exactly as it is written."""
    ordering: Ordering | None
    """`None` if it is not atomic."""
    syncscope: str | None
    """The threads that it synchronises with; `None` for the whole system."""

@final
class Store(Instruction):
    """`store`."""

    __match_args__ = ("value", "pointer")
    @property
    def value(self) -> Value:
        """Operand 0."""
    @value.setter
    def value(self, value: _Operand) -> None: ...
    @property
    def pointer(self) -> Value:
        """Operand 1."""
    @pointer.setter
    def pointer(self, value: _Operand) -> None: ...
    align: int
    """In bytes."""
    volatile: bool
    """Whether it must happen exactly as it is written."""
    ordering: Ordering | None
    """`None` if it is not atomic."""
    syncscope: str | None
    """The threads that it synchronises with; `None` for the whole system."""

@final
class Fence(Instruction):
    """`fence`."""

    __match_args__ = ("ordering",)
    ordering: Ordering
    """`None` if it is not atomic."""
    syncscope: str | None
    """The threads that it synchronises with; `None` for the whole system."""

@final
class AtomicCmpXchg(Instruction):
    """`cmpxchg`."""

    __match_args__ = ("pointer", "expected", "replacement")
    @property
    def pointer(self) -> Value:
        """Operand 0."""
    @pointer.setter
    def pointer(self, value: _Operand) -> None: ...
    @property
    def expected(self) -> Value:
        """Operand 1."""
    @expected.setter
    def expected(self, value: _Operand) -> None: ...
    @property
    def replacement(self) -> Value:
        """Operand 2."""
    @replacement.setter
    def replacement(self, value: _Operand) -> None: ...
    align: int
    """In bytes."""
    volatile: bool
    """Whether it must happen exactly as it is written."""
    weak: bool
    """Whether it may fail even though the values are equal."""
    ordering: Ordering
    """`None` if it is not atomic."""
    failure_ordering: Ordering
    """Its ordering when the comparison fails."""
    syncscope: str | None
    """The threads that it synchronises with; `None` for the whole system."""

@final
class AtomicRMW(Instruction):
    """`atomicrmw`."""

    __match_args__ = ("operation", "pointer", "value")
    operation: AtomicOperation
    """Such as `"add"` or `"xchg"`."""
    @property
    def pointer(self) -> Value:
        """Operand 0."""
    @pointer.setter
    def pointer(self, value: _Operand) -> None: ...
    @property
    def value(self) -> Value:
        """Operand 1."""
    @value.setter
    def value(self, value: _Operand) -> None: ...
    align: int
    """In bytes."""
    volatile: bool
    """Whether it must happen exactly as it is written."""
    ordering: Ordering
    """`None` if it is not atomic."""
    syncscope: str | None
    """The threads that it synchronises with; `None` for the whole system."""

@final
class GetElementPtr(Instruction):
    """`getelementptr`."""

    __match_args__ = ("source_element_type", "pointer", "indices")
    source_element_type: Type
    """The type that the first index steps over."""
    @property
    def result_element_type(self) -> Type:
        """The type that its result points to."""
    @property
    def pointer_operand_type(self) -> Type:
        """The type of its `pointer`."""
    @property
    def address_space(self) -> int:
        """The address space of its `pointer` and its result."""
    @property
    def pointer(self) -> Value:
        """Operand 0."""
    @pointer.setter
    def pointer(self, value: _Operand) -> None: ...
    @property
    def indices(self) -> tuple[Value, ...]:
        """The operands after its `pointer`."""

@final
class ExtractElement(Instruction):
    """`extractelement`."""

    __match_args__ = ("vector", "index")
    @property
    def vector(self) -> Value:
        """Operand 0."""
    @vector.setter
    def vector(self, value: _Operand) -> None: ...
    @property
    def index(self) -> Value:
        """Operand 1."""
    @index.setter
    def index(self, value: _Operand) -> None: ...
    @property
    def vector_type(self) -> VectorType:
        """The type of its `vector`."""

@final
class InsertElement(Instruction):
    """`insertelement`."""

    __match_args__ = ("vector", "value", "index")
    @property
    def vector(self) -> Value:
        """Operand 0."""
    @vector.setter
    def vector(self, value: _Operand) -> None: ...
    @property
    def value(self) -> Value:
        """Operand 1."""
    @value.setter
    def value(self, value: _Operand) -> None: ...
    @property
    def index(self) -> Value:
        """Operand 2."""
    @index.setter
    def index(self, value: _Operand) -> None: ...

@final
class ShuffleVector(Instruction):
    """`shufflevector`."""

    __match_args__ = ("lhs", "rhs", "mask")
    @property
    def lhs(self) -> Value:
        """Operand 0."""
    @lhs.setter
    def lhs(self, value: _Operand) -> None: ...
    @property
    def rhs(self) -> Value:
        """Operand 1."""
    @rhs.setter
    def rhs(self, value: _Operand) -> None: ...
    @property
    def mask(self) -> tuple[int, ...]:
        """The lane that each lane of the result picks, or -1 for poison."""
    @mask.setter
    def mask(self, value: Iterable[int]) -> None: ...
    mask_constant: Constant
    """The mask as the constant vector of its text."""

@final
class ExtractValue(Instruction):
    """`extractvalue`."""

    __match_args__ = ("aggregate", "indices")
    @property
    def aggregate(self) -> Value:
        """Operand 0."""
    @aggregate.setter
    def aggregate(self, value: _Operand) -> None: ...
    @property
    def indices(self) -> tuple[int, ...]:
        """The path to the member."""

@final
class InsertValue(Instruction):
    """`insertvalue`."""

    __match_args__ = ("aggregate", "value", "indices")
    @property
    def aggregate(self) -> Value:
        """Operand 0."""
    @aggregate.setter
    def aggregate(self, value: _Operand) -> None: ...
    @property
    def value(self) -> Value:
        """Operand 1."""
    @value.setter
    def value(self, value: _Operand) -> None: ...
    @property
    def indices(self) -> tuple[int, ...]:
        """The path to the member."""

@final
class VAArg(Instruction):
    """`va_arg`."""

    __match_args__ = ("pointer",)
    @property
    def pointer(self) -> Value:
        """Operand 0."""
    @pointer.setter
    def pointer(self, value: _Operand) -> None: ...

class CallBase(Instruction):
    """A `call`, `invoke` or `callbr`. The callee is the last operand."""

    __match_args__ = ("callee", "args")
    callee: Value
    """What it calls. Assigning a function takes on that function's type and calling convention."""
    @property
    def args(self) -> tuple[Value, ...]:
        """Its arguments."""
    @property
    def function_type(self) -> FunctionType:
        """The type that it calls its callee with."""
    calling_convention: str
    """Such as `"ccc"` or `"fastcc"`."""
    @property
    def bundles(self) -> tuple[tuple[str, tuple[Value, ...]], ...]:
        """The tag and the operands of each operand bundle."""
    @property
    def attributes(self) -> frozenset[str]:
        """The function attributes on the call itself. Assignable."""
    @attributes.setter
    def attributes(self, value: Iterable[str]) -> None: ...
    @property
    def return_attributes(self) -> frozenset[str]:
        """The attributes of its result. Assignable."""
    @return_attributes.setter
    def return_attributes(self, value: Iterable[str]) -> None: ...
    @property
    def arg_attributes(self) -> tuple[frozenset[str], ...]:
        """The attributes of each argument. Assignable."""
    @arg_attributes.setter
    def arg_attributes(self, value: Iterable[Iterable[str]]) -> None: ...
    def inline(self) -> Value | None:
        """Puts a copy of the callee's body in its place, and returns the value that stands for its result,
        or `None` for `void`. The call is erased. Source locations are kept, with `inlinedAt`.
        """
    def set_arg(self, index: int, value: _Operand) -> None:
        """Replaces one of its `args`."""

@final
class Call(CallBase):
    """`call`."""

    tail: TailKind | None
    """Its tail-call marker."""

@final
class Invoke(CallBase):
    """`invoke`."""

    normal_block: Block
    """Where it goes on after a return."""
    unwind_block: Block
    """Where it goes on after an exception."""

@final
class CallBr(CallBase):
    """`callbr`."""

    default: Block
    """Where it goes on if it does not jump."""
    @property
    def indirect_blocks(self) -> tuple[Block, ...]:
        """Where it may jump."""

@final
class Return(Instruction):
    """`ret`."""

    __match_args__ = ("value",)
    @property
    def value(self) -> Value | None:
        """`None` for `ret void`."""

@final
class Branch(Instruction):
    """`br`. Its operands are in the order of the text."""

    __match_args__ = ("condition", "successors")
    @property
    def condition(self) -> Value | None:
        """`None` if it always jumps."""
    @condition.setter
    def condition(self, value: Value) -> None: ...
    @property
    def is_conditional(self) -> bool:
        """Whether it has a condition and two successors."""
    def swap_successors(self) -> None:
        """Exchanges its two targets, and their weights. The condition stays."""

@final
class Switch(Instruction):
    """`switch`."""

    __match_args__ = ("condition", "default", "cases")
    @property
    def condition(self) -> Value:
        """Operand 0."""
    @condition.setter
    def condition(self, value: _Operand) -> None: ...
    default: Block
    """Operand 1."""
    @property
    def cases(self) -> tuple[tuple[ConstantInt, Block], ...]:
        """The constant and the block of each case, without the default."""
    def add_case(self, value: _Operand, block: Block) -> None:
        """Adds a case. Phis are left as they are, apart from those of a builder's variables."""
    def remove_case(self, value: _Operand) -> None:
        """Removes a case. Phis are left as they are."""

@final
class IndirectBr(Instruction):
    """`indirectbr`."""

    __match_args__ = ("address", "successors")
    @property
    def address(self) -> Value:
        """Operand 0."""
    @address.setter
    def address(self, value: _Operand) -> None: ...
    def add_destination(self, block: Block) -> None:
        """Adds a block that it may jump to."""
    def remove_destination(self, block: Block) -> None:
        """Removes one edge to `block`."""

@final
class Unreachable(Instruction):
    """`unreachable`."""

@final
class Resume(Instruction):
    """`resume`."""

    __match_args__ = ("value",)
    @property
    def value(self) -> Value:
        """Operand 0."""
    @value.setter
    def value(self, value: _Operand) -> None: ...

@final
class LandingPad(Instruction):
    """`landingpad`."""

    __match_args__ = ("clauses",)
    @property
    def clauses(self) -> tuple[Constant, ...]:
        """An array is a `filter`, and any other constant a `catch`."""
    cleanup: bool
    """Whether it is entered for every exception."""
    def add_clause(self, clause: Constant) -> None:
        """Adds one to its `clauses`."""

@final
class CatchSwitch(Instruction):
    """`catchswitch`."""

    __match_args__ = ("parent_pad", "handlers", "unwind_block")
    @property
    def parent_pad(self) -> Value:
        """Operand 0."""
    @parent_pad.setter
    def parent_pad(self, value: _Operand) -> None: ...
    @property
    def handlers(self) -> tuple[Block, ...]:
        """The blocks of its `catchpad`s."""
    @property
    def unwind_block(self) -> Block | None:
        """`None` if it unwinds to the caller."""
    def add_handler(self, block: Block) -> None:
        """Adds one to its `handlers`."""

@final
class CatchPad(Instruction):
    """`catchpad`."""

    __match_args__ = ("parent_pad", "args")
    @property
    def parent_pad(self) -> Value:
        """Operand 0."""
    @parent_pad.setter
    def parent_pad(self, value: _Operand) -> None: ...
    @property
    def args(self) -> tuple[Value, ...]:
        """What it passes to the personality routine."""

@final
class CleanupPad(Instruction):
    """`cleanuppad`."""

    __match_args__ = ("parent_pad", "args")
    @property
    def parent_pad(self) -> Value:
        """Operand 0."""
    @parent_pad.setter
    def parent_pad(self, value: _Operand) -> None: ...
    @property
    def args(self) -> tuple[Value, ...]:
        """What it passes to the personality routine."""

@final
class CatchReturn(Instruction):
    """`catchret`."""

    __match_args__ = ("pad", "successors")
    @property
    def pad(self) -> Value:
        """Operand 0."""
    @pad.setter
    def pad(self, value: _Operand) -> None: ...

@final
class CleanupReturn(Instruction):
    """`cleanupret`."""

    __match_args__ = ("pad", "unwind_block")
    @property
    def pad(self) -> Value:
        """Operand 0."""
    @pad.setter
    def pad(self, value: _Operand) -> None: ...
    @property
    def unwind_block(self) -> Block | None:
        """`None` if it unwinds to the caller."""

@final
class Variable:
    """A value that can be assigned. The builder turns it into SSA, so it takes no stack slot."""
    @property
    def context(self) -> Context:
        """The context that its builder builds in."""
    @property
    def type(self) -> Type:
        """The type of its values."""
    def get(self) -> Value:
        """Its value at the builder's position: the latest `set` on every path there."""
    def set(self, value: _Operand) -> None:
        """Gives it `value` from the builder's position on."""

@final
class Builder:
    """Builds instructions at the end of a block, or before an instruction.

    Each call checks its operands, and one that raises has changed nothing. Python numbers are operands
    wherever their type follows from the call. Constant operands give a constant, unless `fold` is false.
    """
    def __new__(cls, position: Block | Instruction, *, fold: bool = True) -> Self: ...
    @property
    def context(self) -> Context:
        """The context that it builds in."""
    @property
    def block(self) -> Block:
        """The block that it builds in."""
    location: MDNode | None
    """The source location that it gives to what it builds: a `DILocation` or `None`. Assignable."""
    def position_at_end(self, block: Block) -> None:
        """Goes on at the end of `block`."""
    def position_before(self, instruction: Instruction) -> None:
        """Goes on just before `instruction`."""
    def add(
        self, lhs: _Operand, rhs: _Operand, *, nuw: bool = False, nsw: bool = False, name: str = ""
    ) -> Value:
        """The sum of two integers."""
    def sub(
        self, lhs: _Operand, rhs: _Operand, *, nuw: bool = False, nsw: bool = False, name: str = ""
    ) -> Value:
        """The difference of two integers."""
    def mul(
        self, lhs: _Operand, rhs: _Operand, *, nuw: bool = False, nsw: bool = False, name: str = ""
    ) -> Value:
        """The product of two integers."""
    def shl(
        self, lhs: _Operand, rhs: _Operand, *, nuw: bool = False, nsw: bool = False, name: str = ""
    ) -> Value:
        """`lhs` shifted left; poison if `rhs` is the width or more."""
    def udiv(self, lhs: _Operand, rhs: _Operand, *, exact: bool = False, name: str = "") -> Value:
        """The unsigned quotient."""
    def sdiv(self, lhs: _Operand, rhs: _Operand, *, exact: bool = False, name: str = "") -> Value:
        """The signed quotient, rounded towards zero."""
    def lshr(self, lhs: _Operand, rhs: _Operand, *, exact: bool = False, name: str = "") -> Value:
        """`lhs` shifted right, filled with zeros."""
    def ashr(self, lhs: _Operand, rhs: _Operand, *, exact: bool = False, name: str = "") -> Value:
        """`lhs` shifted right, filled with its sign."""
    def urem(self, lhs: _Operand, rhs: _Operand, *, name: str = "") -> Value:
        """The unsigned remainder."""
    def srem(self, lhs: _Operand, rhs: _Operand, *, name: str = "") -> Value:
        """The signed remainder, which has the sign of `lhs`."""
    def and_(self, lhs: _Operand, rhs: _Operand, *, name: str = "") -> Value:
        """The bitwise and."""
    def xor(self, lhs: _Operand, rhs: _Operand, *, name: str = "") -> Value:
        """The bitwise exclusive or."""
    def or_(self, lhs: _Operand, rhs: _Operand, *, disjoint: bool = False, name: str = "") -> Value:
        """The bitwise or."""
    def fadd(
        self, lhs: _Operand, rhs: _Operand, *, fast_math: _FastMath | None = None, name: str = ""
    ) -> Value:
        """The sum of two floats."""
    def fsub(
        self, lhs: _Operand, rhs: _Operand, *, fast_math: _FastMath | None = None, name: str = ""
    ) -> Value:
        """The difference of two floats."""
    def fmul(
        self, lhs: _Operand, rhs: _Operand, *, fast_math: _FastMath | None = None, name: str = ""
    ) -> Value:
        """The product of two floats."""
    def fdiv(
        self, lhs: _Operand, rhs: _Operand, *, fast_math: _FastMath | None = None, name: str = ""
    ) -> Value:
        """The quotient of two floats."""
    def frem(
        self, lhs: _Operand, rhs: _Operand, *, fast_math: _FastMath | None = None, name: str = ""
    ) -> Value:
        """The remainder of two floats, as C's `fmod`."""
    def fneg(self, value: Value, *, fast_math: _FastMath | None = None, name: str = "") -> Value:
        """A float with its sign flipped."""
    def binary(
        self,
        opcode: Opcode,
        lhs: _Operand,
        rhs: _Operand,
        *,
        flags: Iterable[Flag] | None = None,
        name: str = "",
    ) -> Value:
        """Any binary operator, for code where the opcode is data."""
    def icmp(
        self,
        predicate: IntPredicate,
        lhs: _Operand,
        rhs: _Operand,
        *,
        samesign: bool = False,
        name: str = "",
    ) -> Value:
        """Compares two integers or pointers."""
    def fcmp(
        self,
        predicate: FloatPredicate,
        lhs: _Operand,
        rhs: _Operand,
        *,
        fast_math: _FastMath | None = None,
        name: str = "",
    ) -> Value:
        """Compares two floats. A Python number must be exact in their type."""
    def select(
        self,
        condition: Value,
        true_value: _Operand,
        false_value: _Operand,
        *,
        fast_math: _FastMath | None = None,
        name: str = "",
    ) -> Value:
        """One of two values, with no branch."""
    def freeze(self, value: Value, *, name: str = "") -> Value:
        """The value, or some fixed one if it is `undef` or poison."""
    def phi(self, type: Type, *, fast_math: _FastMath | None = None, name: str = "") -> Phi:
        """A phi with no entries yet; add them with `add_incoming`."""
    def trunc(
        self, value: Value, type: Type, *, nuw: bool = False, nsw: bool = False, name: str = ""
    ) -> Value:
        """An integer cut to a narrower type."""
    def zext(self, value: Value, type: Type, *, nneg: bool = False, name: str = "") -> Value:
        """An integer widened with zeros."""
    def uitofp(self, value: Value, type: Type, *, nneg: bool = False, name: str = "") -> Value:
        """An unsigned integer as the nearest float."""
    def fptrunc(
        self, value: Value, type: Type, *, fast_math: _FastMath | None = None, name: str = ""
    ) -> Value:
        """A float rounded to a narrower type."""
    def fpext(self, value: Value, type: Type, *, fast_math: _FastMath | None = None, name: str = "") -> Value:
        """A float in a wider type."""
    def sext(self, value: Value, type: Type, *, name: str = "") -> Value:
        """An integer widened with its sign."""
    def fptoui(self, value: Value, type: Type, *, name: str = "") -> Value:
        """A float cut to an unsigned integer; poison if it does not fit."""
    def fptosi(self, value: Value, type: Type, *, name: str = "") -> Value:
        """A float cut to a signed integer; poison if it does not fit."""
    def sitofp(self, value: Value, type: Type, *, name: str = "") -> Value:
        """A signed integer as the nearest float."""
    def ptrtoint(self, value: Value, type: Type, *, name: str = "") -> Value:
        """A pointer as an integer."""
    def ptrtoaddr(self, value: Value, type: Type, *, name: str = "") -> Value:
        """The address of a pointer, without its provenance."""
    def inttoptr(self, value: Value, type: Type, *, name: str = "") -> Value:
        """An integer as a pointer."""
    def bitcast(self, value: Value, type: Type, *, name: str = "") -> Value:
        """The same bits as another type."""
    def addrspacecast(self, value: Value, type: Type, *, name: str = "") -> Value:
        """A pointer in another address space."""
    def cast(
        self,
        opcode: Opcode,
        value: Value,
        type: Type,
        *,
        flags: Iterable[Flag] | None = None,
        name: str = "",
    ) -> Value:
        """Any cast, for code where the opcode is data."""
    def alloca(
        self,
        type: Type,
        *,
        count: _Operand | None = None,
        align: int | None = None,
        address_space: int | None = None,
        in_entry: bool = False,
        name: str = "",
    ) -> Alloca:
        """A stack slot for `count` values of `type`. With `in_entry` it goes at the start of the function."""
    def load(
        self,
        type: Type,
        pointer: Value,
        *,
        align: int | None = None,
        volatile: bool = False,
        ordering: Ordering | None = None,
        syncscope: str | None = None,
        name: str = "",
    ) -> Load:
        """Reads a value of `type`. It is atomic if it has an `ordering`."""
    def store(
        self,
        value: Value,
        pointer: Value,
        *,
        align: int | None = None,
        volatile: bool = False,
        ordering: Ordering | None = None,
        syncscope: str | None = None,
    ) -> Store:
        """Writes `value`. It is atomic if it has an `ordering`."""
    def gep(
        self,
        type: Type,
        pointer: Value,
        indices: Iterable[_Operand],
        *,
        inbounds: bool = False,
        nusw: bool = False,
        nuw: bool = False,
        name: str = "",
    ) -> Value:
        """`getelementptr`. A Python index is an `i32` into a struct, and otherwise an `i64`."""
    def fence(self, ordering: Ordering, *, syncscope: str | None = None) -> Fence:
        """Orders the memory accesses around it."""
    def cmpxchg(
        self,
        pointer: Value,
        expected: _Operand,
        replacement: _Operand,
        *,
        ordering: Ordering = "seq_cst",
        failure_ordering: Ordering | None = None,
        weak: bool = False,
        align: int | None = None,
        volatile: bool = False,
        syncscope: str | None = None,
        name: str = "",
    ) -> AtomicCmpXchg:
        """Stores `replacement` if memory holds `expected`. Gives the old value and whether it did."""
    def atomicrmw(
        self,
        operation: AtomicOperation,
        pointer: Value,
        value: Value,
        *,
        ordering: Ordering = "seq_cst",
        align: int | None = None,
        volatile: bool = False,
        syncscope: str | None = None,
        name: str = "",
    ) -> AtomicRMW:
        """Combines memory with `value` in one step, and gives what it held."""
    def extractelement(self, vector: Value, index: _Operand, *, name: str = "") -> Value:
        """One lane of a vector."""
    def insertelement(self, vector: Value, value: _Operand, index: _Operand, *, name: str = "") -> Value:
        """A vector with one lane replaced."""
    def shufflevector(
        self, lhs: Value, rhs: Value, mask: Iterable[int] | Constant, *, name: str = ""
    ) -> Value:
        """Lanes picked from two vectors, by a list in which -1 is poison or by a constant vector of `i32`."""
    def extractvalue(self, aggregate: Value, indices: int | Iterable[int], *, name: str = "") -> Value:
        """The member of a struct or array at an index, or at the end of a list of them."""
    def insertvalue(
        self, aggregate: Value, value: _Operand, indices: int | Iterable[int], *, name: str = ""
    ) -> Value:
        """A struct or array with one member replaced."""
    def va_arg(self, pointer: Value, type: Type, *, name: str = "") -> VAArg:
        """The next argument of the `va_list` at `pointer`."""
    def call(
        self,
        callee: Value,
        args: Iterable[_Operand],
        *,
        type: FunctionType | None = None,
        tail: TailKind | None = None,
        fast_math: _FastMath | None = None,
        bundles: _Bundles | None = None,
        name: str = "",
    ) -> Call:
        """Calls a function, inline assembly, or a pointer with the given `type`."""
    def intrinsic(
        self,
        intrinsic: str,
        args: Iterable[_Operand],
        *,
        type: Type | None = None,
        fast_math: _FastMath | None = None,
        name: str = "",
    ) -> Value:
        """Calls a target-independent intrinsic, named without `llvm.` and without types: `"sqrt"`,
        `"sadd.with.overflow"`. It is declared on first use, and takes the arguments that LLVM lists.

        `type` is the type of the result, for those whose arguments leave it open, such as `"fptosi.sat"`.
        """
    def inline(self, function: Function, args: Iterable[_Operand]) -> Any:
        """Copies a function's body here in place of a call, and gives its result, or `None` if that is
        `void`.

        The function is of this module, finished and valid. It may have branches, loops and stack slots.
        """
    def inline_asm(
        self, type: FunctionType, assembly: str, constraints: str, *, side_effects: bool = False
    ) -> InlineAsm:
        """Assembly to pass to `call` or `callbr` as the callee."""
    def ret(self, value: _Operand | None = None) -> Return:
        """Returns `value`, or nothing from a `void` function."""
    def br(self, block: Block) -> Branch:
        """Jumps to `block`."""
    def cond_br(self, condition: Value, then: Block, otherwise: Block) -> Branch:
        """Jumps to `then` if `condition` holds, else to `otherwise`."""
    def switch(
        self, value: Value, default: Block, cases: Iterable[tuple[_Operand, Block]] | None = None
    ) -> Switch:
        """Jumps to the block of the `(constant, block)` case that equals `value`, else to `default`."""
    def indirectbr(self, address: Value, blocks: Iterable[Block]) -> IndirectBr:
        """Jumps to `address`, which is that of one of `blocks`."""
    def unreachable(self) -> Unreachable:
        """Promises that no path comes here."""
    def invoke(
        self,
        callee: Value,
        args: Iterable[_Operand],
        normal: Block,
        unwind: Block,
        *,
        type: FunctionType | None = None,
        bundles: _Bundles | None = None,
        name: str = "",
    ) -> Invoke:
        """A call that goes on in `normal`, or in `unwind` after an exception."""
    def callbr(
        self,
        callee: Value,
        args: Iterable[_Operand],
        default: Block,
        indirect: Iterable[Block],
        *,
        type: FunctionType | None = None,
        bundles: _Bundles | None = None,
        name: str = "",
    ) -> CallBr:
        """A call of inline assembly that goes on in `default`, or jumps to one of `indirect`."""
    def resume(self, value: Value) -> Resume:
        """Lets the exception that a `landingpad` gave go on to the caller."""
    def landingpad(
        self, type: Type, clauses: Iterable[Constant] | None = None, *, cleanup: bool = False, name: str = ""
    ) -> LandingPad:
        """Receives an exception. A clause that is an array is a `filter`, and any other a `catch`."""
    def catchswitch(
        self,
        parent_pad: Value | None,
        handlers: Iterable[Block],
        *,
        unwind: Block | None = None,
        name: str = "",
    ) -> CatchSwitch:
        """Offers an exception to each of `handlers`, then to `unwind` or the caller."""
    def catchpad(self, parent_pad: Value, args: Iterable[Value] | None = None, *, name: str = "") -> CatchPad:
        """Starts a handler of the `catchswitch` that is `parent_pad`."""
    def cleanuppad(
        self, parent_pad: Value | None = None, args: Iterable[Value] | None = None, *, name: str = ""
    ) -> CleanupPad:
        """Starts a cleanup."""
    def catchret(self, pad: Value, block: Block) -> CatchReturn:
        """Ends a handler and goes on in `block`."""
    def cleanupret(self, pad: Value, *, unwind: Block | None = None) -> CleanupReturn:
        """Ends a cleanup and unwinds to `unwind` or the caller."""
    def variable(self, type: Type, initial: _Operand | None = None, *, name: str = "") -> Variable:
        """A new variable, which starts at zero unless `initial` is given. Its phis take `name`."""
    def if_(self, condition: Value) -> AbstractContextManager[None]:
        """`with b.if_(condition):` builds code that runs only if the `i1` value holds."""
    def else_(self) -> AbstractContextManager[None]:
        """`with b.else_():`, directly after an `if_`, builds code that runs only if that one's did not."""
    def for_range(
        self, start: _Operand, stop: _Operand, *, step: _Operand = 1, name: str = ""
    ) -> AbstractContextManager[Value]:
        """`with b.for_range(start, stop) as i:` counts as Python's `range` does, signed and without
        wrapping.

        `i` has the type of whichever bound is a value, else `i64`. A step that is zero at run time gives
        no turn.
        """
    def while_(self, condition: Callable[[], Value]) -> AbstractContextManager[None]:
        """`with b.while_(lambda: ...):` loops while the `i1` value holds that the function builds, once."""
    def break_(self) -> None:
        """Leaves the innermost loop."""
    def continue_(self) -> None:
        """Starts the next turn of the innermost loop."""
    def string(self, text: str | bytes) -> GlobalVariable:
        """A private global constant that holds the text, as UTF-8, and a NUL."""
    def printf(self, format: str | bytes, args: Iterable[_Operand] | None = None) -> Call:
        """Calls C's `printf`. Each argument is checked against the format and converted to the width it
        reads. `%d` and its kin print all of an `i64`.
        """
    def shape(self, array: Value) -> tuple[Value, ...]:
        """The size of each axis of an array, as a tuple of `i64` values."""
    def load_item(self, array: Value, indices: Iterable[Value | SupportsIndex], *, name: str = "") -> Value:
        """Reads an item of an array, with one index for each axis. Checked code traps unless `0 <= index <
        size`.
        """
    def store_item(self, value: _Operand, array: Value, indices: Iterable[Value | SupportsIndex]) -> Store:
        """Writes an item of an array. The indices are as for `load_item`."""
    def new_ndarray(self, element: Type, shape: Iterable[Value | SupportsIndex], *, name: str = "") -> Value:
        """A new array of zeros, in C's order. Unless it is returned, it is freed when the call from Python
        ends.
        """
    def raise_(
        self, exception: type[BaseException], format: str | bytes, args: Iterable[_Operand] | None = None
    ) -> Unreachable:
        """Raises a built-in exception in the Python caller, and ends the block. The message is formatted
        as by `printf`.
        """

@final
class Poison:
    """Stands for poison in the interpreter's arguments and results. `irpy.POISON` is the only one."""
    def __bool__(self) -> NoReturn: ...

POISON: Poison
"""Stands for poison in the interpreter's arguments and results. `irpy.POISON` is the only one."""

@final
class Program:
    """A compiled module. `program["f"]` is a function of it; iterating gives their names."""
    @property
    def backend(self) -> Backend:
        """The backend that runs it."""
    @property
    def globals(self) -> Globals:
        """The exported variables by name. They can be read, and written unless they are constant."""
    def variable(self, name: str) -> CompiledVariable:
        """An exported variable, to give to another program in `symbols=`. The interpreter shares none of
        its own.
        """
    def save(self, path: Path) -> None:
        """Writes it, as it was when new, to a file for `load_program`. The file is replaced whole or not
        at all.

        The file holds neither the symbols nor the libraries.
        """
    def __getitem__(self, name: str, /) -> CompiledFunction: ...
    def __contains__(self, name: object, /) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    def _keep_loaded(self) -> None: ...
    def _address(self, name: str) -> int | None: ...
    def _variables(self) -> tuple[str, ...]: ...
    def _read(self, name: str) -> Any: ...
    def _write(self, name: str, value: object) -> None: ...

@final
class CompiledFunction:
    """A function of a `Program`, which it keeps alive. Call it with positional arguments."""
    @property
    def name(self) -> str:
        """Its name in the module."""
    @property
    def program(self) -> Program:
        """The program that it belongs to."""
    @property
    def pointer(self) -> Any:
        """A ctypes function pointer, which keeps the program alive. A call through it that traps gives its
        C caller zero, and the `Trap` is raised when that returns to Python.
        """
    @property
    def assembly(self) -> str:
        """Its machine code, as text."""
    def __call__(self, *args: object) -> Any: ...
    def run(self, *args: object, choices: int = 0) -> Run:
        """Calls it in the interpreter, and returns a `Run`: the result, and the arbitrary choices behind
        it. `choices` is a seed that decides them: 0 takes zeros, 1 all ones, and any other a mixture.
        """

@final
class CompiledVariable:
    """A variable of a `Program`, which it keeps alive. Give it in `symbols=`, and both programs see one
    variable.
    """
    @property
    def name(self) -> str:
        """Its name in the module."""
    @property
    def program(self) -> Program:
        """The program that it belongs to."""

def _compile(
    module: Module,
    settings: tuple[Backend, int, bool, bool, int | None, bool],
    symbols: dict[str, object],
    libraries: list[str],
    cache: object,
    print_after: list[str],
) -> Program: ...
def _load_program(content: bytes, symbols: dict[str, object], libraries: list[str], name: str) -> Program: ...
def _object_code(
    module: Module,
    backend: str,
    triple: str | None,
    cpu: str,
    features: str,
    opt_level: int,
    print_after: list[str],
) -> bytes: ...
def _lower(module: Module, names: list[str], opt_level: int, checked: bool) -> Module: ...
def _is_main_interpreter() -> bool: ...
def _set_runs_alone(runs_alone: bool) -> bool: ...
def _host_features() -> list[str]: ...
def _usual_layout(triple: str) -> str: ...
def _read_object(
    content: bytes,
) -> tuple[list[tuple[bytes, bool, int, int, bytes]], list[str], list[str]]: ...

@final
class _LoadedObject:
    def __new__(cls, content: bytes, symbols: list[tuple[str, int]]) -> Self: ...
    def _address(self, name: str) -> int | None: ...

def _assume_host_layout(module: Module) -> None: ...

__version__: str
_HAS_DEBUG_CHECKS: bool

def _vectorize_loops(
    module: Module,
) -> tuple[tuple[tuple[Block, int], tuple[str | None, Instruction | None]], ...]: ...
def _level_passes(opt_level: int) -> list[str]: ...
def _is_optimizable(function: Function) -> bool: ...
def _run_passes(target: Module | Function, names: list[str]) -> None: ...
def _known_bits(value: Value) -> tuple[int, int]: ...
def alias(a: Instruction, b: Instruction) -> Literal["no", "may", "partial", "must"]:
    """Whether two loads, stores or atomic updates of one function touch the same bytes, in one iteration
    of any loop around them: `"no"`, `"may"`, `"partial"` or `"must"`.
    """

@final
class DominatorTree:
    """Which blocks of a function lie on every path to which. It follows edits to the function."""
    def __new__(cls, function: Function) -> Self: ...
    @property
    def context(self) -> Context:
        """The context of its function."""
    @property
    def function(self) -> Function:
        """The function that it describes."""
    def dominates(self, a: Value, b: Block | Instruction) -> bool:
        """Whether every path to `b`, a block or an instruction, passes `a`. A block dominates itself, and
        an instruction does not. As in LLVM, everything dominates unreachable code.
        """
    def immediate_dominator(self, block: Block) -> Block | None:
        """The nearest other block that dominates it; `None` for the entry and for an unreachable block."""
    def children(self, block: Block) -> tuple[Block, ...]:
        """The blocks whose immediate dominator it is."""
    def frontier(self, block: Block) -> tuple[Block, ...]:
        """The blocks where its dominance ends: it dominates a predecessor of each, but not strictly the
        block itself.
        """
    def iterated_frontier(self, blocks: Iterable[Block]) -> tuple[Block, ...]:
        """The frontiers of these blocks, of the blocks in those, and so on: where a variable that they set
        needs phis.
        """
    def is_reachable(self, block: Block) -> bool:
        """Whether a path leads to it from the entry."""

@final
class PostDominatorTree:
    """Which blocks of a function lie on every path from which to its end. It follows edits to the
    function.

    A block without successors is an end, and so is the last block of a loop that nothing leaves.
    """
    def __new__(cls, function: Function) -> Self: ...
    @property
    def context(self) -> Context:
        """The context of its function."""
    @property
    def function(self) -> Function:
        """The function that it describes."""
    def post_dominates(self, a: Block, b: Block) -> bool:
        """Whether every path from the block `b` to an end passes the block `a`. A block post-dominates
        itself.
        """
    def immediate_post_dominator(self, block: Block) -> Block | None:
        """The nearest other block that post-dominates it, or `None`."""
    def children(self, block: Block) -> tuple[Block, ...]:
        """The blocks whose immediate post-dominator it is."""
    def frontier(self, block: Block) -> tuple[Block, ...]:
        """The blocks whose branches decide whether it runs: those that it is control-dependent on."""

@final
class CallGraph:
    """Which functions of a module call which, by name or through an alias. It follows edits to the module."""
    def __new__(cls, module: Module) -> Self: ...
    @property
    def context(self) -> Context:
        """The context of its module."""
    @property
    def module(self) -> Module:
        """The module that it describes."""
    @property
    def bottom_up(self) -> tuple[tuple[Function, ...], ...]:
        """Every function, grouped with those that it is in a cycle with. A group comes after the groups
        that it calls.
        """
    @property
    def cycles(self) -> tuple[tuple[Function, ...], ...]:
        """The groups of `bottom_up` that are recursive, in that order."""
    def callees(self, function: Function) -> tuple[Function, ...]:
        """The functions that it calls, each once."""
    def callers(self, function: Function) -> tuple[Function, ...]:
        """The functions that call it, each once."""
    def has_indirect_calls(self, function: Function) -> bool:
        """Whether it calls through a pointer, and so may call more than its `callees`."""

@final
class LoopInfo:
    """The natural loops of a function. A cycle with several entries is none. It follows edits to the
    function.
    """
    def __new__(cls, function: Function) -> Self: ...
    @property
    def context(self) -> Context:
        """The context of its function."""
    @property
    def function(self) -> Function:
        """The function that it describes."""
    @property
    def loops(self) -> tuple[Loop, ...]:
        """All of them, each before those inside it."""
    def loop_of(self, block: Block) -> Loop | None:
        """The innermost loop that holds the block, or `None`."""

@final
class Loop:
    """A loop, known by its header. It raises `StaleHandleError` while that block heads no loop."""
    @property
    def context(self) -> Context:
        """The context that owns its function."""
    @property
    def header(self) -> Block:
        """The one block by which it is entered."""
    @property
    def blocks(self) -> tuple[Block, ...]:
        """Its blocks and those of the loops inside it, the header first."""
    @property
    def depth(self) -> int:
        """1 for an outermost loop."""
    @property
    def preheader(self) -> Block | None:
        """The only block that enters it, if that does nothing else."""
    @property
    def latches(self) -> tuple[Block, ...]:
        """Its blocks that branch back to the header."""
    @property
    def exiting_blocks(self) -> tuple[Block, ...]:
        """Its blocks that can leave it."""
    @property
    def exits(self) -> tuple[Block, ...]:
        """The blocks outside it that it can go to."""
    @property
    def parent(self) -> Loop | None:
        """The loop directly around it, or `None`."""
    @property
    def children(self) -> tuple[Loop, ...]:
        """The loops directly inside it."""
    def clone(self, condition: _Operand) -> dict[Value, Value]:
        """Makes a second version, which runs in its place where the `i1` `condition` holds on the way in.
        Maps each of its blocks and instructions to the copy. Phis merge what both define.
        """
    def __contains__(self, value: Value, /) -> bool: ...

@final
class ScalarEvolution:
    """The integers and pointers of a function, as closed forms of its loops' iteration numbers.

    It follows edits to the function, which make its earlier expressions stale. An expression equals its
    value wherever that is not poison.
    """
    def __new__(cls, function: Function) -> Self: ...
    @property
    def context(self) -> Context:
        """The context of its function."""
    @property
    def function(self) -> Function:
        """The function that it describes."""
    @property
    def loop_info(self) -> LoopInfo:
        """The loops of its function."""
    def of(self, value: Value) -> SCEV:
        """The expression for an integer or a pointer."""
    def backedge_taken_count(self, loop: Loop) -> SCEV:
        """How often the loop goes back to its header before it is left. The count is unsigned, and is a
        `SCEVCouldNotCompute` where it is not known.
        """
    def max_backedge_taken_count(self, loop: Loop) -> SCEV:
        """A constant that the count never exceeds, or a `SCEVCouldNotCompute`."""
    def exit_count(self, loop: Loop, block: Block) -> SCEV:
        """The count if only this exiting block could end the loop."""
    def is_invariant(self, expression: SCEV, loop: Loop) -> bool:
        """Whether the expression has one value throughout a run of the loop."""
    def at_iteration(self, recurrence: SCEV, iteration: SCEV) -> SCEV:
        """A recurrence's value once its loop has gone back `iteration` times."""
    def exit_value(self, expression: SCEV, loop: Loop) -> SCEV:
        """The expression's value in the loop's last iteration, or a `SCEVCouldNotCompute`."""
    def expand(self, expression: SCEV, *, before: Instruction) -> Value:
        """Builds instructions that compute the expression just before `before`, and returns their result.
        Expressions stay valid.
        """
    def constant(self, type: Type, value: SupportsIndex) -> SCEV:
        """A number of an integer type."""
    def unknown(self, value: Value) -> SCEV:
        """A value as a leaf, not looked into."""
    def truncate(self, expression: SCEV, type: Type) -> SCEV:
        """The low bits of an integer."""
    def zero_extend(self, expression: SCEV, type: Type) -> SCEV:
        """An integer widened with zeros."""
    def sign_extend(self, expression: SCEV, type: Type) -> SCEV:
        """An integer widened with its sign."""
    def ptr_to_int(self, expression: SCEV) -> SCEV:
        """The address of a pointer, as an integer of its width."""
    def udiv(self, lhs: SCEV, rhs: SCEV) -> SCEV:
        """The unsigned quotient."""
    def add_rec(self, operands: Iterable[SCEV], loop: Loop) -> SCEV:
        """The recurrence `{start,+,step,+,...}` of a loop. Each operand must be there before the loop
        starts.
        """
    def add(self, operands: Iterable[SCEV]) -> SCEV:
        """The sum of expressions, of which one may be a pointer."""
    def mul(self, operands: Iterable[SCEV]) -> SCEV:
        """The product of expressions."""
    def smax(self, operands: Iterable[SCEV]) -> SCEV:
        """The greatest of expressions, as signed."""
    def umax(self, operands: Iterable[SCEV]) -> SCEV:
        """The greatest of expressions, as unsigned."""
    def smin(self, operands: Iterable[SCEV]) -> SCEV:
        """The least of expressions, as signed."""
    def umin(self, operands: Iterable[SCEV]) -> SCEV:
        """The least of expressions, as unsigned."""
    def could_not_compute(self) -> SCEV:
        """The expression that stands for no answer."""

@disjoint_base
class SCEV:
    """An expression of a `ScalarEvolution`. Equal ones are one node. It goes stale when its function
    changes.
    """
    @property
    def parent(self) -> ScalarEvolution:
        """The analysis that owns it."""
    @property
    def context(self) -> Context:
        """The context that owns its function."""
    @property
    def type(self) -> Type | None:
        """An integer or a pointer type; `None` if it could not be computed."""
    @property
    def operands(self) -> tuple[SCEV, ...]:
        """The expressions that it is made of."""
    @property
    def flags(self) -> frozenset[Flag]:
        """`"nuw"` and `"nsw"`, where a sum, product or recurrence is proven never to wrap."""
    @property
    def signed_range(self) -> tuple[int, int] | None:
        """The least and the greatest that it can be as a signed number, both included."""
    @property
    def unsigned_range(self) -> tuple[int, int] | None:
        """The least and the greatest that it can be as an unsigned number, both included."""
    def evaluate(
        self,
        values: Mapping[Any, SupportsIndex] | None = None,
        *,
        iterations: Mapping[Loop, SupportsIndex] | None = None,
    ) -> int:
        """Its value, unsigned. `values` has a number for each unknown in it, and `iterations` how often
        each of its loops has gone back to its header.
        """
    def __bool__(self) -> bool: ...

@final
class SCEVConstant(SCEV):
    """An integer."""

    __match_args__ = ()
    @property
    def signed(self) -> int:
        """Its value, read as signed."""
    @property
    def unsigned(self) -> int:
        """Its value, read as unsigned."""

@final
class SCEVTruncate(SCEV):
    """The low bits of its operand."""

    __match_args__ = ("operand",)
    @property
    def operand(self) -> SCEV:
        """What is cut."""

@final
class SCEVZeroExtend(SCEV):
    """Its operand, widened with zeros."""

    __match_args__ = ("operand",)
    @property
    def operand(self) -> SCEV:
        """What is widened."""

@final
class SCEVSignExtend(SCEV):
    """Its operand, widened with its sign."""

    __match_args__ = ("operand",)
    @property
    def operand(self) -> SCEV:
        """What is widened."""

@final
class SCEVPtrToInt(SCEV):
    """The address of a pointer."""

    __match_args__ = ("operand",)
    @property
    def operand(self) -> SCEV:
        """The pointer."""

@final
class SCEVAdd(SCEV):
    """A sum. A constant comes first."""

    __match_args__ = ("operands",)

@final
class SCEVMul(SCEV):
    """A product. A constant comes first."""

    __match_args__ = ("operands",)

@final
class SCEVSMax(SCEV):
    """The greatest of its operands, as signed."""

    __match_args__ = ("operands",)

@final
class SCEVUMax(SCEV):
    """The greatest of its operands, as unsigned."""

    __match_args__ = ("operands",)

@final
class SCEVSMin(SCEV):
    """The least of its operands, as signed."""

    __match_args__ = ("operands",)

@final
class SCEVUMin(SCEV):
    """The least of its operands, as unsigned."""

    __match_args__ = ("operands",)

@final
class SCEVUDiv(SCEV):
    """An unsigned quotient."""

    __match_args__ = ("lhs", "rhs")
    @property
    def lhs(self) -> SCEV:
        """The dividend."""
    @property
    def rhs(self) -> SCEV:
        """The divisor."""

@final
class SCEVAddRec(SCEV):
    """A value that gains `step` in each iteration of `loop`."""

    __match_args__ = ("start", "step", "loop")
    @property
    def start(self) -> SCEV:
        """Its value in the first iteration."""
    @property
    def step(self) -> SCEV:
        """What it gains, which is a recurrence too unless it is affine."""
    @property
    def loop(self) -> Loop:
        """The loop whose iterations it counts."""

@final
class SCEVUnknown(SCEV):
    """A value that is not looked into."""

    __match_args__ = ("value",)
    @property
    def value(self) -> Value:
        """The value that it stands for."""

@final
class SCEVCouldNotCompute(SCEV):
    """No answer. It is falsy."""

    __match_args__ = ()

def _check_refinement(
    source: Function, target: Function, options: object, poison: object
) -> tuple[Any, str, tuple[list[Any], str, str, list[str], list[str]] | None, float | None]: ...
