"""The worker process: it answers one query at a time, until its parent has gone."""

import os
import re
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeAlias, cast

from irpy._llvm import messages

# The values of a model, `None` if there is no model, or why that is not known.
Answer: TypeAlias = list[int] | str | None

OUT_OF_TIME = "the solver ran out of time"
_MOST_BYTES = 8 << 30
# For a solver that ignores its time limit, where the parent's end goes unseen.
_SECONDS_OF_GRACE = 5


def serve() -> None:
    # Whatever a solver prints must stay out of the replies.
    replies = os.dup(1)
    os.dup2(2, 1)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
        for number in signal.SIGALRM, signal.SIGIO:
            signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    with suppress(EOFError, BrokenPipeError):
        messages.greet(replies)
        while True:
            solver, text, names, seconds = cast(tuple[str, str, list[str], float], messages.receive(0))
            _end_after(seconds + _SECONDS_OF_GRACE)
            with _ending_with_reader(replies):
                try:
                    answer = (_bitwuzla if solver == "bitwuzla" else _z3)(text, names, seconds)
                except Exception as error:
                    answer = f"{solver} failed: {error}".splitlines()[0]
            _end_after(0)
            messages.send(replies, answer)


@contextmanager
def _ending_with_reader(replies: int) -> Iterator[None]:
    """Have Linux end this process, by `SIGIO`, when the parent's end of the empty pipe closes.

    A solver may hold the GIL, so no thread could keep watch.
    """
    if sys.platform != "linux":
        yield
        return
    import fcntl

    flags = fcntl.fcntl(replies, fcntl.F_GETFL)
    fcntl.fcntl(replies, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(replies, fcntl.F_SETFL, flags | os.O_ASYNC)
    # The parent sends nothing before it has the answer, so this is its end.
    if select.select([0], [], [], 0)[0]:
        raise EOFError
    yield
    fcntl.fcntl(replies, fcntl.F_SETFL, flags)


def _end_after(seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, seconds)


def _milliseconds_until(deadline: float) -> int:
    return max(1, int(1000 * (deadline - time.monotonic())))


def _bitwuzla(text: str, names: list[str], seconds: float) -> Answer:
    deadline = time.monotonic() + seconds
    import bitwuzla

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    options.set(bitwuzla.Option.TIME_LIMIT_PER, _milliseconds_until(deadline))
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(text, True, False)
    solver = parser.bitwuzla()
    result = solver.check_sat()
    if result == bitwuzla.Result.UNSAT:
        return None
    if result != bitwuzla.Result.SAT:
        return OUT_OF_TIME
    values = (solver.get_value(parser.parse_term(name)).value(16) for name in names)
    return [int(value) if isinstance(value, bool) else int(value, 16) for value in values]


def _z3(text: str, names: list[str], seconds: float) -> Answer:
    deadline = time.monotonic() + seconds
    import z3

    context = z3.Context()

    def run(commands: str) -> str:
        return str(z3.Z3_eval_smtlib2_string(context.ref(), commands)).strip()

    run(text)
    result = run(f"(set-option :timeout {_milliseconds_until(deadline)})(check-sat)")
    if result == "unsat":
        return None
    if result != "sat":
        return OUT_OF_TIME if time.monotonic() > deadline - 0.01 else "z3 gave up"
    listed = run(f"(get-value ({' '.join(names)}))") if names else ""
    values = dict(re.findall(r"\((t\d+)\s+(#[bx]\w+|true|false)\)", listed))
    words = {"true": "#b1", "false": "#b0"}
    return [int("0" + words.get(values[name], values[name])[1:], 0) for name in names]
