"""`llvmlite.ir`, on irpy's builder."""

# isort: off
from .. import ir_layer_typed_pointers_enabled, opaque_pointers_enabled
from .types import (
    Aggregate,
    ArrayType,
    BaseStructType,
    DoubleType,
    FloatType,
    FunctionType,
    HalfType,
    IdentifiedStructType,
    IntType,
    LabelType,
    LiteralStructType,
    MetaDataType,
    PointerType,
    Type,
    VectorType,
    VoidType,
)
from .values import *  # noqa: F403
from .instructions import *  # noqa: F403
from .builder import IRBuilder
from .context import Context, global_context
from .module import Module
from .transforms import CallVisitor, ReplaceCalls, Visitor, replace_all_calls
