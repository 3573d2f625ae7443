"""The classes that llvmlite has under this name."""

from ._attributes import ArgumentAttributes, AttributeSet, FunctionAttributes
from ._base import NamedValue, Value
from ._blocks import Block, BlockAddress
from ._constants import Constant, FormattedConstant, Undefined
from ._functions import Argument, Function, ReturnValue
from ._globals import GlobalValue, GlobalVariable
from ._metadata import DIToken, DIValue, MDValue, MetaDataArgument, MetaDataString, NamedMetaData

__all__ = [
    "Argument", "ArgumentAttributes", "AttributeSet", "Block", "BlockAddress", "Constant", "DIToken",
    "DIValue", "FormattedConstant", "Function", "FunctionAttributes", "GlobalValue", "GlobalVariable",
    "MDValue", "MetaDataArgument", "MetaDataString", "NamedMetaData", "NamedValue", "ReturnValue",
    "Undefined", "Value",
]  # fmt: skip
