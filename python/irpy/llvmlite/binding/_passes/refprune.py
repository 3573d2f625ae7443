"""The names of the pass that prunes Numba's reference counts."""

import enum
from typing import NamedTuple


class RefPruneSubpasses(enum.IntFlag):
    PER_BB = 1
    DIAMOND = 2
    FANOUT = 4
    FANOUT_RAISE = 8
    ALL = 15


class PruneStats(NamedTuple):
    basicblock: int
    diamond: int
    fanout: int
    fanout_raise: int


def dump_refprune_stats(printout: bool = False) -> PruneStats:
    """irpy prunes no reference counts."""
    return PruneStats(0, 0, 0, 0)
