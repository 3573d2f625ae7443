"""Running a pass on one module, and judging what comes out."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, get_args

import irpy
from irpy.testing._changes import unchanged_functions
from irpy.testing._failures import Miscompile, PassFailure, code_in
from irpy.testing._refinement import SolverBudget, SolverSample, Verdict, check_timeout

_Step: TypeAlias = Callable[[irpy.Function], object] | irpy.ModulePass | str
AnyPass: TypeAlias = _Step | Sequence[_Step]
_Tries: TypeAlias = Callable[[irpy.Function, irpy.Function], int]

# More programs find more than more arguments for each.
TRIES = 300
LEVELS = ("O1", "O2")
_DISCARDABLE = ("linkonce", "linkonce_odr", "available_externally")
# A campaign makes a judge for each program.
_PROCESS_BUDGET = SolverSample()
_check_alone = SolverBudget(0).check


class _TimeIsUp(BaseException):
    """Not an `Exception`, so that a pass is unlikely to catch it."""


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    # Only the main thread gets signals.
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise _TimeIsUp

    # A test runner may be using the clock's timer; then processor time has to do.
    is_taken = signal.getitimer(signal.ITIMER_REAL)[0] > 0
    timer, number = (
        (signal.ITIMER_VIRTUAL, signal.SIGVTALRM) if is_taken else (signal.ITIMER_REAL, signal.SIGALRM)
    )
    earlier = signal.signal(number, interrupt)
    signal.setitimer(timer, seconds)
    try:
        yield
    finally:
        signal.setitimer(timer, 0)
        signal.signal(number, earlier)


def run_command(words: Sequence[str], given: bytes, timeout: float) -> subprocess.CompletedProcess[bytes]:
    """As `subprocess.run`, but what the command has started ends with it."""
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as process:
        try:
            output, errors = process.communicate(given, timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            raise
    return subprocess.CompletedProcess(words, process.returncode, output, errors)


class Judge:
    """Checks one pass: a callable, a built-in pass or level, or a command."""

    def __init__(self, pass_: AnyPass, timeout: float, budget: SolverBudget = _PROCESS_BUDGET) -> None:
        check_timeout(timeout)
        self.timeout = timeout
        self.budget = budget
        # How many changed functions were compared, and why the last that could not be was not.
        self.changed_count = 0
        self.obstacle: str | None = None
        # Each function of the last module that the pass had changed, with its tries and its verdict.
        self.last_checked: list[tuple[str, int, Verdict]] = []
        self._passes: Sequence[Any] = ()
        self._command: Sequence[Any] = ()
        steps = [pass_] if isinstance(pass_, str) or not isinstance(pass_, Sequence) else pass_
        if all(callable(step) or step in get_args(irpy.Pass) for step in steps):
            self._passes = steps
        elif pass_ in LEVELS:
            self._passes = irpy.default_passes(int(str(pass_)[1]))
        elif isinstance(pass_, str):
            try:
                self._command = shlex.split(pass_)
            except ValueError as error:
                raise irpy.IRValueError(f"cannot split the command {pass_!r}: {error}") from None
        elif all(isinstance(word, str | os.PathLike) for word in steps):
            self._command = steps
        if not self._passes and not self._command:
            raise irpy.IRTypeError(f"expected a callable, a pass's name or a command, got {pass_!r}")

    @property
    def is_command(self) -> bool:
        return bool(self._command)

    def __call__(self, module: irpy.Module, tries_for: _Tries = lambda *_: TRIES) -> PassFailure | None:
        self.last_checked = []
        try:
            output = self._run_command(module) if self._command else self._run_passes(module)
            output.verify()
        except PassFailure as failure:
            return failure
        except (irpy.ParseError, irpy.VerificationError) as error:
            return PassFailure("invalid", f"the pass left invalid IR: {error}", module)
        except (_TimeIsUp, subprocess.TimeoutExpired):
            return PassFailure("hang", f"the pass did not end in {self.timeout:g} seconds", module)
        before, after = str(module), str(output)
        if before == after or code_in(before) == code_in(after):
            return None
        self.obstacle = self.obstacle or "it changed no function that other modules can call"
        return self._compare(module, output, unchanged_functions(before, after), tries_for)

    def _compare(
        self, module: irpy.Module, output: irpy.Module, unchanged: set[str], tries_for: _Tries
    ) -> PassFailure | None:
        module.verify()
        by_name = {function.name: function for function in output.functions}
        for before in module.functions:
            if before.name in unchanged:
                continue
            if before.is_declaration or before.linkage in ("internal", "private") or not before.name:
                continue
            after = by_name.get(before.name)
            if (after is None or after.is_declaration) and before.linkage in _DISCARDABLE:
                continue
            if after is None or after.is_declaration or str(after.function_type) != str(before.function_type):
                return PassFailure("invalid", f"the pass removed or retyped @{before.name}", module)
            tries = tries_for(before, after)
            verdict = self.budget.check(before, after, tries)
            self.last_checked.append((before.name, tries, verdict))
            if verdict.outcome == "unknown":
                self.obstacle = f"@{before.name}: {verdict.reason}"
                continue
            self.changed_count += 1
            if verdict.counterexample and _agrees_with_itself(before, tries):
                return Miscompile(module, output, before.name, verdict.counterexample)
        return None

    def _run_passes(self, module: irpy.Module) -> irpy.Module:
        output = module.clone()
        try:
            with _time_limit(self.timeout):
                irpy.optimize(output, passes=self._passes)
        except irpy.VerificationError as error:
            raise PassFailure("invalid", str(error), module) from error
        except Exception as error:
            raise PassFailure(
                "exception", f"the pass raised {type(error).__name__}: {error}", module
            ) from error
        return output

    def _run_command(self, module: irpy.Module) -> irpy.Module:
        try:
            done = run_command(self._command, str(module).encode(errors="surrogateescape"), self.timeout)
        except FileNotFoundError:
            known = ", ".join([*get_args(irpy.Pass), *LEVELS])
            raise irpy.IRValueError(
                f"{self._command[0]!r} is neither a command nor a pass ({known})"
            ) from None
        except PermissionError:
            raise irpy.IRValueError(f"{self._command[0]!r} is not executable") from None
        if done.returncode:
            complaint = _gist(done.stderr.decode(errors="replace"))
            raise PassFailure(
                "crash", f"the command ended with status {done.returncode}: {complaint}", module
            )
        return irpy.parse(done.stdout)


def _agrees_with_itself(function: irpy.Function, tries: int) -> bool:
    """The control: among very many functions, a pass is not blamed for one that the search misjudges."""
    return _check_alone(function, function, max(tries, TRIES)).counterexample is None


def _gist(errors: str) -> str:
    """What a command says before any stack dump of LLVM's, or else the function that it crashed in."""
    message, _, dump = errors.partition("PLEASE submit a bug report")
    frames = re.findall(r"\b(?!llvm::sys::|_ZN4llvm3sys)(llvm::[\w:]+|_ZNK?4llvm\w+)", dump)
    return "\n".join(message.strip().splitlines()[:3]) or next((f"in {it}" for it in frames), "no message")


def symptom(failure: PassFailure) -> str:
    """What stays the same while a failure shrinks: its kind, and its first words without names or numbers."""
    if failure.kind in ("miscompile", "hang"):
        return failure.kind
    if frame := re.fullmatch(r"the command ended with status \S+: (in \S+)", failure.cause):
        return f"crash {frame[1]}"
    text = re.sub(r"\b(?:function|block) \S+|^the command ended with status", "", failure.cause)
    return f"{failure.kind}: {first_words(text, 4 if failure.kind == 'exception' else 8)}"


def first_words(text: str, count: int) -> str:
    return " ".join(re.findall(r"(?<!\S)[A-Za-z]+(?=[\s:,]|$)", text)[:count])
