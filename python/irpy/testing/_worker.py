"""One batch of a campaign. Programs are drawn and judged in a child process, whose death is a finding."""

import contextlib
import os
import pickle
import select
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple, Self, get_args

import irpy
from irpy.testing._checking import shrunk
from irpy.testing._engines import ENGINES, judge_engine
from irpy.testing._failures import PassFailure
from irpy.testing._judging import LEVELS, Judge, first_words, symptom

BATCH_SIZE = 500
_SNIPPETS_IN_A_PROGRAM = 16
_SHRINK_SECONDS = 60
# So that a target which fails on everything still gets through its batches.
_FINDINGS_IN_A_BATCH = 5
# For the child to start, and for the search that follows the target's own time.
_GRACE_SECONDS = 30


# Set when a campaign is interrupted, so that the batches of this process end at once.
STOPPING = threading.Event()


class Stopped(Exception):
    pass


class Plan(NamedTuple):
    """All that decides what a campaign checks."""

    targets: Sequence[str] = (*get_args(irpy.Pass), *LEVELS * 4, *("cranelift-O0", "cranelift-O2") * 3)
    without: Sequence[str] = ()
    seed: int = 0
    timeout: float = 10


class Finding(NamedTuple):
    number: int
    cause: str
    text: str


def draw(plan: Plan, number: int) -> tuple[str, irpy.Module]:
    """The program with this number, and its target."""
    from irpy.strategies._options import FEATURES, FOR_PASSES, OPCODES, checked_options
    from irpy.strategies._programs import random_module
    from irpy.strategies._snippets.drawing import random_snippets

    random, without = Random(f"{plan.seed}.{number}"), set(plan.without)
    if unknown := without - FEATURES - OPCODES - set(get_args(irpy.Flag)):
        raise irpy.IRValueError(
            f"{min(unknown)!r} is no feature, opcode or flag; the features are {', '.join(sorted(FEATURES))}"
        )
    target = random.choice(plan.targets)
    allowed: dict[str, Any] = {} if target in ENGINES else FOR_PASSES
    options = checked_options(None, sorted(OPCODES - without), sorted(FEATURES - without), **allowed)
    if allowed and number % 3 == 2:
        module = random_snippets(options, random, _SNIPPETS_IN_A_PROGRAM)
    else:
        module = random_module(options, random)
    for inst in (inst for function in module.functions for inst in function.instructions) if without else ():
        inst.flags = [flag for flag in inst.flags if flag not in without]
    return target, module


def _judge(plan: Plan, target: str, module: irpy.Module) -> PassFailure | None:
    try:
        return judge_engine(target, module) if target in ENGINES else Judge(target, plan.timeout)(module)
    except irpy.InternalError as error:
        return PassFailure("exception", f"irpy itself failed: {error}", module)


def _check(plan: Plan, number: int) -> PassFailure | None:
    return _judge(plan, *draw(plan, number))


def serve() -> None:
    """The child's side: answers calls until its parent goes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Unwinding ends the command that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    while True:
        try:
            answer = pickle.load(sys.stdin.buffer)()
        except EOFError:
            return
        except (irpy.Error, OSError) as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()


class _Child:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.kill()
        process.communicate()
        return process.returncode

    def ask(self, call: Callable[[], Any], module: Callable[[], irpy.Module]) -> PassFailure | None:
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                # Ctrl-C must not look like a crash.
                start_new_session=True,
            )
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump(call, requests)
            requests.flush()
            deadline = time.monotonic() + self._plan.timeout + _GRACE_SECONDS
            # `select.select` takes no descriptor above 1,023.
            poller = select.poll()
            poller.register(answers, select.POLLIN)
            while not STOPPING.is_set() and not poller.poll(100):
                if time.monotonic() > deadline:
                    self._stop()
                    return PassFailure(
                        "hang", f"the target did not end in {self._plan.timeout:g} seconds", module()
                    )
            if STOPPING.is_set():
                raise Stopped
            answer = pickle.load(answers)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            return PassFailure("crash", f"the process ended with status {self._stop()}", module())
        if not isinstance(answer, PassFailure | None):
            raise answer
        return answer

    def judge(self, target: str, module: irpy.Module) -> PassFailure | None:
        return self.ask(partial(_judge, self._plan, target, module), lambda: module)


def replay(module: irpy.Module, plan: Plan) -> list[PassFailure]:
    with _Child(plan) as child:
        return [failure for target in dict.fromkeys(plan.targets) if (failure := child.judge(target, module))]


def longest_overrun(plan: Plan) -> float:
    """The seconds that a batch may need past its time: its last program is judged twice, and shrunk."""
    return _SHRINK_SECONDS + 4 * (plan.timeout + _GRACE_SECONDS)


def run_batch(plan: Plan, batch: int, programs: int | None, seconds: float) -> tuple[int, list[Finding]]:
    """How many were checked, and what was found. It stops at the number `programs`, or after `seconds`."""
    findings: list[Finding] = []
    first, seen = batch * BATCH_SIZE, set[str]()
    deadline, checked = time.monotonic() + seconds, 0
    with _Child(plan) as child:
        for number in range(first, first + BATCH_SIZE)[: None if programs is None else programs - first]:
            if len(findings) == _FINDINGS_IN_A_BATCH or time.monotonic() > deadline:
                break
            checked += 1
            if not (failure := child.ask(partial(_check, plan, number), irpy.Module)):
                continue
            target, module = draw(plan, number)
            # Reducing one common crash again and again would take all of the time.
            if failure.kind not in ("miscompile", "hang") and f"{target} {symptom(failure)}" in seen:
                continue
            judge = partial(child.judge, target)
            # One that does not repeat was the machine's doing, such as a killed process.
            if failure := judge(module):
                seen.add(f"{target} {symptom(failure)}")
                findings.append(_finding(plan, number, target, shrunk(failure, judge, _SHRINK_SECONDS)))
    return checked, findings


def _finding(plan: Plan, number: int, target: str, failure: PassFailure) -> Finding:
    assert failure.module is not None
    opcodes = {inst.opcode for function in failure.module.functions for inst in function.instructions}
    hint: Sequence[str] = sorted(opcodes - {"ret"}) if failure.kind == "miscompile" else []
    if undefined := failure.cause.partition("\ntarget has undefined behaviour: ")[2]:
        hint = [first_words(undefined, 7)]
    command = [
        "irpy",
        "fuzz",
        "--replay",
        f"--target={target}",
        f"--timeout={plan.timeout:g}",
        f"{number}.ll",
    ]
    heading = f"Reproduce, in this folder: {shlex.join(command)}\n\n{failure.cause}"
    comments = "".join(f"; {line}".rstrip() + "\n" for line in heading.splitlines())
    return Finding(number, " ".join([target, symptom(failure), *hint]), f"{comments}\n{failure.module}")
