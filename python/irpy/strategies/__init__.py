"""Hypothesis strategies for IR: valid, well-defined programs that shrink. See docs/fuzzing.md."""

try:
    import hypothesis as _hypothesis  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError("irpy.strategies needs Hypothesis: install irpy with the extra [hypothesis]") from error

from irpy.strategies._drawing import functions, modules
from irpy.strategies._options import FEATURES, Feature
from irpy.strategies._values import arguments, constants, types

__all__ = ["FEATURES", "Feature", "arguments", "constants", "functions", "modules", "types"]
