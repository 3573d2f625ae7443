"""Instructions, under llvmlite's names."""

from .._attributes import CallInstrAttributes, FastMathFlags
from ._calls import CallInstr, InlineAsm, InvokeInstr, TailMarkerOptions
from ._computing import (
    CastInstr,
    CompareInstr,
    ExtractElement,
    ExtractValue,
    FCMPInstr,
    ICMPInstr,
    InsertElement,
    InsertValue,
    PhiInstr,
    SelectInstr,
    ShuffleVector,
)
from ._control import (
    Branch,
    CatchClause,
    ConditionalBranch,
    FilterClause,
    IndirectBranch,
    LandingPadInstr,
    PredictableInstr,
    Resume,
    Ret,
    SwitchInstr,
    Terminator,
    Unreachable,
)
from ._instruction import Comment, Instruction
from ._memory import (
    AllocaInstr,
    AtomicRMW,
    CmpXchg,
    Fence,
    GEPInstr,
    LoadAtomicInstr,
    LoadInstr,
    StoreAtomicInstr,
    StoreInstr,
)

__all__ = [
    "AllocaInstr", "AtomicRMW", "Branch", "CallInstr", "CallInstrAttributes", "CastInstr", "CatchClause",
    "CmpXchg", "Comment", "CompareInstr", "ConditionalBranch", "ExtractElement", "ExtractValue", "FCMPInstr",
    "FastMathFlags", "Fence", "FilterClause", "GEPInstr", "ICMPInstr", "IndirectBranch", "InlineAsm",
    "InsertElement", "InsertValue", "Instruction", "InvokeInstr", "LandingPadInstr", "LoadAtomicInstr",
    "LoadInstr", "PhiInstr", "PredictableInstr", "Resume", "Ret", "SelectInstr", "ShuffleVector",
    "StoreAtomicInstr", "StoreInstr", "SwitchInstr", "TailMarkerOptions", "Terminator", "Unreachable",
]  # fmt: skip
