"""Hypothesis strategies for IR: valid, well-defined programs that shrink."""

from irpy._extras import require as _require

_require("hypothesis", "irpy.strategies")

from irpy.strategies._drawing import array_loops, functions, modules
from irpy.strategies._options import FEATURES, Feature
from irpy.strategies._values import arguments, constants, types

__all__ = ["FEATURES", "Feature", "arguments", "array_loops", "constants", "functions", "modules", "types"]
