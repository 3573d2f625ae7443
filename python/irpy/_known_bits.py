"""The bits of an integer that are the same in every run."""

from typing import NamedTuple

from . import _core
from ._errors import IRTypeError


class KnownBits(NamedTuple):
    """Masks: `zeros` of the bits that are always 0, and `ones` of those that are always 1."""

    zeros: int
    ones: int


KnownBits.__module__ = "irpy"


def known_bits(value: _core.Value) -> KnownBits:
    """What is known of an integer, or of every lane of a vector of them, wherever it is not poison."""
    if not isinstance(value, _core.Value):
        raise IRTypeError(f"known_bits: expected a value, got {type(value).__name__}")
    return KnownBits(*_core._known_bits(value))
