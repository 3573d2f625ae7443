"""Starts, asks and ends this process's solver workers."""

import atexit
import functools
import importlib.util
import os
import signal
import subprocess
import sys
import threading
from typing import Literal, TypeAlias, cast, get_args

from irpy._llvm import messages
from irpy._solvers.worker import OUT_OF_TIME, Answer

SolverName: TypeAlias = Literal["bitwuzla", "z3"]

# So that what a solver leaks can't add up.
_QUERIES_PER_WORKER = 5000
# How long a solver has, past its limit, to stop by itself. Starting another worker takes about as long.
_SECONDS_OF_GRACE = 0.2
_START = "import sys; sys.path[:] = sys.argv[1:]; import irpy._solvers.worker as w; w.serve()"


@functools.cache
def installed() -> list[SolverName]:
    """The better one first."""
    return [name for name in get_args(SolverName) if importlib.util.find_spec(name)]


class _Worker:
    def __init__(self) -> None:
        self.queries = 0
        self._is_late = False
        # In a session of its own, the terminal's Ctrl-C reaches only this process, which then decides.
        self._process = subprocess.Popen(
            [sys.executable or "", "-P", "-c", _START, *(it for it in sys.path if isinstance(it, str))],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        _workers.add(self)

    def is_alive(self) -> bool:
        return not self._is_late and self._process.poll() is None

    def ask(self, solver: SolverName, text: str, names: list[str], seconds: float) -> Answer:
        self.queries += 1
        timer = threading.Timer(seconds + _SECONDS_OF_GRACE, self._end_for_lateness)
        timer.daemon = True
        try:
            timer.start()
            if self.queries == 1:
                messages.await_greeting(self._replies.fileno())
            messages.send(self._requests.fileno(), (solver, text, names, seconds))
            return cast(Answer, messages.receive(self._replies.fileno()))
        except (BrokenPipeError, EOFError):
            status = self._process.wait()
            ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return OUT_OF_TIME if self._is_late else f"{solver} crashed ({ending})"
        finally:
            timer.cancel()

    def _end_for_lateness(self) -> None:
        self._is_late = True
        self._process.kill()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.forget()

    def forget(self) -> None:
        _workers.discard(self)
        self._requests.close()
        self._replies.close()
        # A forked child must not wait for its parent's worker.
        self._process.returncode = self._process.returncode or 0


_workers: set[_Worker] = set()
# Each thread that asks takes one, so that none waits for another's query.
_idle: list[_Worker] = []
# A child forked meanwhile would keep open the pipe on which `Popen` waits.
_taking = threading.RLock()


def _take() -> _Worker:
    with _taking:
        while _idle:
            if (worker := _idle.pop()).is_alive():
                return worker
            worker.stop()
        return _Worker()


def solve(solver: SolverName | None, text: str, names: list[str], seconds: float) -> Answer:
    """Returns within little more than `seconds`, whatever the solver does."""
    # Bitwuzla's wheels have no arithmetic on `bfloat`.
    solver = solver or installed()[-1 if "(_ FloatingPoint 8 8)" in text else 0]
    try:
        worker = _take()
    except OSError as error:
        return f"the solver's process did not start: {error}"
    try:
        answer = worker.ask(solver, text, names, seconds)
    except BaseException:
        worker.stop()
        raise
    if worker.is_alive() and worker.queries < _QUERIES_PER_WORKER:
        _idle.append(worker)
    else:
        worker.stop()
    return answer


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop().stop()


def _forget_parents_workers() -> None:
    _taking.release()
    _idle.clear()
    for worker in list(_workers):
        worker.forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_taking.acquire, after_in_parent=_taking.release, after_in_child=_forget_parents_workers
    )
