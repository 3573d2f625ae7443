"""A campaign's folder, and the loop that hands out its batches.

`campaign.json` holds the format's version, the plan, and the batches that are done. A finding is
`findings/CAUSE/NUMBER.ll`. Each program follows from the plan and its number, and findings are saved before
their batch is marked done, so a batch that runs twice neither loses nor doubles one.
"""

import contextlib
import fcntl
import hashlib
import itertools
import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self

import irpy
from irpy._extras import require
from irpy._files import replace_file
from irpy.testing._worker import BATCH_SIZE, STOPPING, Finding, Plan, longest_overrun, run_batch

FORMAT = 1
# How often to look at the clock, and at how many workers there are.
_POLL_SECONDS = 1


@contextlib.contextmanager
def pool_of_workers(
    scheduler: str | None, workers: int | None, cores: int
) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """An executor, and how many batches it can run now. A local thread only waits for its child."""
    if scheduler is None:
        with ThreadPoolExecutor(workers or cores) as pool:
            STOPPING.clear()
            try:
                yield pool, lambda: workers or cores
            finally:
                STOPPING.set()
        return
    with require("distributed", "--scheduler").Client(scheduler) as client:

        def capacity() -> int:
            threads: int = sum(client.nthreads().values())
            return (workers or threads) if threads else 0

        yield client.get_executor(pure=False), capacity


class Campaign:
    def __init__(self, folder: Path, choices: dict[str, Any]) -> None:
        """Opens the campaign in `folder`, or begins one. `choices` are fields of a `Plan`."""
        self._folder, self._choices = folder, choices
        self._state = folder / "campaign.json"

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            lock = stack.enter_context((self._folder / ".lock").open("w"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise irpy.IRValueError(f"another campaign is running in {self._folder}") from None
            self._load()
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def _load(self) -> None:
        self._plan, self._checked, self._done_below, self._done = Plan(**self._choices), 0, 0, set[int]()
        if not self._state.exists():
            return
        try:
            state = json.loads(self._state.read_bytes())
            if state["format"] != FORMAT:
                raise irpy.UnsupportedError(
                    f"{self._state} has format {state['format']}; this irpy reads {FORMAT}"
                )
            self._plan, self._checked = Plan(**state["plan"]), state["checked"]
            self._done_below, self._done = state["done_below"], set(state["done"])
        except (ValueError, KeyError, TypeError) as error:
            raise irpy.IRValueError(f"{self._state} is damaged: {error!r}") from None
        for name, value in self._choices.items():
            if value != (stored := getattr(self._plan, name)):
                raise irpy.IRValueError(f"{self._folder} was begun with {name} {stored!r}, not {value!r}")

    def _record(self, batch: int, checked: int, findings: list[Finding]) -> None:
        for number, cause, text in findings:
            if not any(self._folder.glob(f"findings/*/{number}.ll")):
                words = "-".join(re.findall(r"[A-Za-z0-9]+", cause))[-80:]
                group = (
                    self._folder / "findings" / f"{words}-{hashlib.sha256(cause.encode()).hexdigest()[:6]}"
                )
                group.mkdir(parents=True, exist_ok=True)
                replace_file(group / f"{number}.ll", text.encode(errors="surrogateescape"))
        self._checked += checked
        self._done.add(batch)
        while self._done_below in self._done:
            self._done.remove(self._done_below)
            self._done_below += 1
        progress = {"checked": self._checked, "done_below": self._done_below, "done": sorted(self._done)}
        state = {"format": FORMAT, "plan": self._plan._asdict(), **progress}
        replace_file(self._state, json.dumps(state, indent=1).encode() + b"\n")

    def findings(self) -> list[list[Path]]:
        """The files of each cause."""
        groups = (sorted(group.glob("*.ll")) for group in sorted(self._folder.glob("findings/*")))
        return [files for files in groups if files]

    def run(
        self, pool: Executor, capacity: Callable[[], int], seconds: float, programs: int | None
    ) -> Iterator[str]:
        """Gives a line of progress after each batch. One that is given up is not marked done."""
        start, checked_before, done = time.monotonic(), self._checked, set(self._done)
        numbers = itertools.count(self._done_below)
        wanted = itertools.takewhile(lambda batch: programs is None or batch * BATCH_SIZE < programs, numbers)
        batches = (batch for batch in wanted if batch not in done)
        running: dict[Future[tuple[int, list[Finding]]], int] = {}
        while True:
            left, size = start + seconds - time.monotonic(), capacity()
            # With no worker, one batch still waits: a cluster that adapts grows only if it has work.
            room = max(size, 1) - len(running)
            for batch in itertools.islice(batches, room) if left > 0 and room > 0 else ():
                running[pool.submit(run_batch, self._plan, batch, programs, left)] = batch
            if not running:
                return
            finished = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
            if not finished and left <= (-longest_overrun(self._plan) if size else 0):
                why = "its workers are busy" if size else "it has no worker"
                if self._checked == checked_before:
                    raise irpy.IRValueError(f"the time is up, and the cluster has checked nothing: {why}")
                yield f"{self._checked:,} programs; the time is up, and the cluster left work undone: {why}"
                return
            if not finished:
                continue
            for future in finished:
                self._record(running.pop(future), *future.result())
            rate, groups = (self._checked - checked_before) / (time.monotonic() - start), self.findings()
            found = f"findings: {sum(map(len, groups))}, causes: {len(groups)}"
            yield f"{self._checked:,} programs, {rate:.0f} a second; {found}"
