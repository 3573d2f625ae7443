"""The map from which Linux's `perf` learns the names of code that is made at run time."""

import os
import sys
from collections.abc import Callable

_setting = "" if sys.flags.ignore_environment else os.environ.get("PYTHONPERFSUPPORT", "")
_was_asked_for = sys.platform == "linux" and (
    "perf" in sys._xoptions or _setting.isdigit() and int(_setting) > 0
)

# Before version 3.12, Python has no such support of its own, and the options that start it later count.
is_on: Callable[[], bool] = getattr(sys, "is_stack_trampoline_active", lambda: _was_asked_for)


def add_to_map(functions: list[tuple[int, int, bytes]]) -> None:
    """Each is an address, a size and a name. They go in one write, as Python appends to this file too."""
    lines = [
        b"%x %x irpy::%s\n" % (start, size, name.replace(b"\n", b" ")) for start, size, name in functions
    ]
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
    try:
        with open(os.open(f"/tmp/perf-{os.getpid()}.map", flags, 0o600), "wb", buffering=0) as file:
            file.write(b"".join(lines))
    except OSError as error:
        import warnings

        warnings.warn(f"perf was not told of the program: {error}", RuntimeWarning, stacklevel=3)
