"""Starts, asks and ends this process's solver workers."""

import atexit
import functools
import importlib.util
import os
import subprocess
import threading
from typing import Literal, TypeAlias, cast, get_args

from irpy._llvm import messages
from irpy._llvm.process import WorkerProcess
from irpy._solvers.worker import OUT_OF_TIME, Answer

SolverName: TypeAlias = Literal["bitwuzla", "z3"]

# So that what a solver leaks can't add up.
_QUERIES_PER_WORKER = 5000
# How long a solver has, past its limit, to stop by itself. Starting another worker takes about as long.
_SECONDS_OF_GRACE = 0.2


@functools.cache
def installed() -> list[SolverName]:
    """The better one first."""
    return [name for name in get_args(SolverName) if importlib.util.find_spec(name)]


class _Worker(WorkerProcess):
    def __init__(self) -> None:
        self.queries = 0
        self._is_late = False
        super().__init__("irpy._solvers.worker", "", subprocess.DEVNULL, _workers)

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
            ending = self.ending()
            return OUT_OF_TIME if self._is_late else f"{solver} crashed ({ending})"
        finally:
            timer.cancel()

    def _end_for_lateness(self) -> None:
        self._is_late = True
        self._process.kill()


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
