"""Undoes what Python did to its process, so that a program finds it as an executable would."""

import contextlib
import ctypes
import locale
import os
import signal
import threading
from pathlib import Path

# C's library keeps only the bits that stand for exceptions.
_ALL_EXCEPTIONS = -1


def restore_environment() -> None:
    """Take back the `LC_CTYPE` that Python sets when it starts in the "C" locale."""
    if os.environ.get("LC_CTYPE") not in ("C.UTF-8", "C.utf8", "UTF-8"):
        return
    with contextlib.suppress(OSError):
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
        del os.environ["LC_CTYPE"]
        for name, _, value in (entry.partition(b"=") for entry in entries):
            if name == b"LC_CTYPE":
                os.environb[name] = value


def make_fresh() -> None:
    """Give signals their default actions, choose the "C" locale, and clear the floating-point flags."""
    if threading.current_thread() is threading.main_thread():
        # Python installs no handler for a SIGINT that its parent had ignored.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        for name in "SIGPIPE", "SIGXFSZ":
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), signal.SIG_DFL)
    locale.setlocale(locale.LC_ALL, "C")
    if os.name == "posix":
        ctypes.CDLL(None).feclearexcept(_ALL_EXCEPTIONS)
