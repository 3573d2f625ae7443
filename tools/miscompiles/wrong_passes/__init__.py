"""Subtly wrong passes, written without sight of the strategies, to measure what `check_pass` catches.

Each is a general rewrite that lacks one side condition, and is right with `fixed=True`.
"""

from . import arithmetic, attributes, calls, control_flow, flags, loops, memory
from .witness import WrongPass

ALL = [
    value
    for theme in (arithmetic, flags, memory, calls, attributes, control_flow, loops)
    for value in vars(theme).values()
    if isinstance(value, WrongPass)
]
