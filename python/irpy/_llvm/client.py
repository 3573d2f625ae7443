"""Starts, uses and stops this process's LLVM worker."""

import atexit
import os
import re
import sys
import tempfile
import threading
from typing import IO, cast

from irpy._errors import UnsupportedError
from irpy._extras import missing
from irpy._llvm import messages
from irpy._llvm.process import WorkerProcess

# llvmlite leaks a little in each compile.
_TASKS_PER_WORKER = 2000
_LINES_QUOTED = 8


def _scratch_file() -> IO[bytes]:
    if sys.platform == "linux":
        # It needs no room on any disk.
        return open(os.memfd_create("llvm-errors"), "r+b", buffering=0)
    return tempfile.TemporaryFile(buffering=0)


def _unknown_to_llvm(output: str) -> UnsupportedError | None:
    """LLVM only warns of a processor, a feature or an ABI that it does not know."""
    found = re.search(r"(?m)^(.*) \(ignoring (processor|feature|target-abi)\)", output)
    advice = 'it comes from cpu=, features=, or a function\'s "target-cpu" or "target-features"'
    return UnsupportedError(f"the LLVM backend refuses the target: {found[1]}; {advice}") if found else None


class _Worker(WorkerProcess):
    def __init__(self) -> None:
        self.tasks = 0
        self._errors = _scratch_file()
        try:
            super().__init__("irpy._llvm.worker", str(os.getpid()), self._errors, _workers)
        except OSError as error:
            self._errors.close()
            raise UnsupportedError(
                f"the LLVM backend can't start sys.executable as its worker: {error}"
            ) from None

    def offer(self, task: str, arguments: tuple[object, ...]) -> bool:
        """Whether it was alive to take the task."""
        self.tasks += 1
        try:
            if self.tasks == 1:
                messages.await_greeting(self._replies.fileno())
            if self._process.poll() is None:
                messages.send(self._requests.fileno(), (task, arguments))
                return bool(messages.receive(self._replies.fileno()))
        except (BrokenPipeError, EOFError):
            pass
        return False

    def reply(self) -> tuple[str, object]:
        """The kind of its answer, and the content."""
        try:
            return cast(tuple[str, object], messages.receive(self._replies.fileno()))
        except EOFError:
            raise self.last_words() from None

    def take_output(self) -> str:
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        self._errors.seek(0)
        self._errors.truncate()
        return "\n".join(lines[-_LINES_QUOTED:])

    def last_words(self) -> UnsupportedError:
        ending, output = self.ending(), self.take_output()
        message = f"LLVM failed, and its process ended ({ending}): {output}".rstrip(": ")
        return _unknown_to_llvm(output) or UnsupportedError(message)

    def forget(self) -> None:
        super().forget()
        self._errors.close()


_workers: set[_Worker] = set()
_idle: list[_Worker] = []
# A signal handler or a finaliser may compile while its thread waits. It then gets a second worker.
_turn = threading.RLock()
# A child forked meanwhile would keep open the pipe on which `Popen` waits.
_starting = threading.RLock()


def _start() -> _Worker:
    with _starting:
        return _Worker()


def ask(task: str, arguments: tuple[object, ...]) -> object:
    with _turn:
        worker = _idle.pop() if _idle else _start()
        try:
            while not worker.offer(task, arguments):
                if worker.tasks == 1:
                    raise worker.last_words()
                worker.stop()
                worker = _start()
            kind, content = worker.reply()
            warnings = worker.take_output()
        except BaseException:
            worker.stop()
            raise
        if _idle or kind == "missing" or worker.tasks >= _TASKS_PER_WORKER:
            worker.stop()
        else:
            _idle.append(worker)
    if kind == "missing":
        raise missing("llvmlite", f'The worker could not load LLVM ({content}), and backend="llvm"')
    if kind == "refused":
        raise UnsupportedError(content)
    if refusal := _unknown_to_llvm(warnings):
        raise refusal
    return content


@atexit.register
def _stop_idle() -> None:
    # One that is busy for a daemon thread ends by itself, once this process has.
    while _idle:
        _idle.pop().stop()


def _forget_parents_workers() -> None:
    global _turn
    _starting.release()
    _turn = threading.RLock()
    _idle.clear()
    for worker in list(_workers):
        worker.forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_forget_parents_workers
    )
