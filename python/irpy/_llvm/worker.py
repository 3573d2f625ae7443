"""The worker process: it does one task of `machine` at a time, until its parent has gone."""

import os
import sys
import threading
import time
from contextlib import suppress
from typing import Any, cast

from irpy._llvm import messages

_SECONDS_BETWEEN_LOOKS = 0.1


def serve(parent: int) -> None:
    # Whatever LLVM prints must stay out of the replies.
    replies = os.dup(1)
    os.dup2(2, 1)
    # A site's start-up may have called `irpy.llvmlite.install`.
    for name in [
        it for it in sys.modules if it.partition(".")[0] == "llvmlite" and "irpy.llvmlite" in sys.modules
    ]:
        del sys.modules[name]
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        messages.greet(replies)
        while True:
            task, arguments = cast(tuple[str, tuple[Any, ...]], messages.receive(0))
            messages.send(replies, "taken")
            messages.send(replies, _do(task, arguments))


def _end_with(parent: int) -> None:
    # The end of the pipe goes unseen while LLVM works, and the kernel's own signal comes with the death of
    # the thread that started this process.
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(0)


def _do(task: str, arguments: tuple[Any, ...]) -> tuple[str, object]:
    try:
        from irpy._llvm import machine
    except (ImportError, OSError) as error:
        return "missing", str(error.__context__ or error)
    try:
        return "done", getattr(machine, task)(*arguments)
    except RuntimeError as error:
        return "refused", f"the LLVM backend {error}"
