"""The bytes that Hypothesis draws for one statement, read as a series of small choices."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

RECORD_SIZE = 16


class Record:
    """Any bytes are a valid record, and a smaller byte always means a simpler choice.

    Records have one size, so deleting or changing one never shifts the meaning of the next.
    """

    __slots__ = ("_bytes", "_position")

    def __init__(self, data: bytes) -> None:
        self._bytes = data
        self._position = 0

    @property
    def has_fresh_bytes(self) -> bool:
        return self._position < len(self._bytes)

    def byte(self) -> int:
        lap, index = divmod(self._position, len(self._bytes))
        self._position += 1
        # A long statement reads its bytes again, scrambled so that zero stays zero.
        return self._bytes[index] * (1 + 74 * lap) & 255

    def below(self, count: int) -> int:
        return self.byte() * count >> 8

    def chance(self, probability: float) -> bool:
        return self.byte() >= 256 * (1 - probability)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.byte() * len(options) >> 8]
