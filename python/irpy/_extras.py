"""Optional dependencies."""

import importlib
from types import ModuleType

from ._errors import MissingExtraError

# For each module, the extra that brings it and what to ask pip for.
_EXTRAS = {
    "bitwuzla": ("prove", "bitwuzla"),
    "distributed": ("dask", "distributed"),
    "graphviz": ("graphviz", "graphviz"),
    "hypothesis": ("hypothesis", "hypothesis"),
    "llvmlite": ("llvm", "'llvmlite==0.50.*'"),
    "pygments": ("jupyter", "pygments"),
    "z3": ("prove", "z3-solver"),
}


def require(module: str, feature: str) -> ModuleType:
    """Import `module`, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise missing(module, feature) from error


def missing(module: str, feature: str) -> MissingExtraError:
    extra, requirement = _EXTRAS[module]
    return MissingExtraError(
        f"{feature} needs {module}: run `pip install {requirement}`, or install irpy with the extra [{extra}]"
    )
