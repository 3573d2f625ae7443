"""The life of a worker's process, for LLVM and for the solvers."""

import signal
import subprocess
import sys
from typing import IO, Self


class WorkerProcess:
    """Another Python, with this one's `sys.path`. It is in `running` until it is stopped or forgotten."""

    def __init__(self, module: str, arguments: str, errors: IO[bytes] | int, running: set[Self]) -> None:
        """It calls the module's `serve` with the arguments, which are source text."""
        start = f"import sys; sys.path[:] = sys.argv[1:]; import {module} as w; w.serve({arguments})"
        # In a session of its own, the terminal's Ctrl-C reaches only this process, which then decides.
        self._process = subprocess.Popen(
            [sys.executable or "", "-P", "-c", start, *(it for it in sys.path if isinstance(it, str))],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._running = running
        running.add(self)

    def ending(self) -> str:
        """Waits for its end, and says what that was."""
        status = self._process.wait()
        return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.forget()

    def forget(self) -> None:
        self._running.discard(self)
        self._requests.close()
        self._replies.close()
        # A forked child must not wait for its parent's worker.
        self._process.returncode = self._process.returncode or 0
