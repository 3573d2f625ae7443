"""What LLVM 22 makes of a module's text, cached on disk by the text's hash."""

import hashlib
import os
import re
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

CANONICAL = ("opt-22", "-S", "-disable-debug-info-type-map")
MODULE_ID = re.compile(rb"\A; ModuleID = .*\n")


@dataclass(frozen=True)
class Answer:
    """The canonical text of a module that LLVM accepts, or else its complaint."""

    accepted: bool
    text: bytes


def without_module_id(text: bytes) -> bytes:
    return MODULE_ID.sub(b"", text, count=1)


class LLVM:
    """Runs LLVM's tools, each at most once for a given text and tool version."""

    def __init__(self, cache: Path) -> None:
        version = subprocess.run([CANONICAL[0], "--version"], check=True, capture_output=True)
        release = re.search(rb"version (\S+)", version.stdout)
        self._cache = cache / (release[1].decode() if release else "unknown")
        self._cache.mkdir(parents=True, exist_ok=True)

    def canonical(self, text: bytes) -> Answer:
        return self._ask(CANONICAL, text)

    def verdict(self, text: bytes) -> str:
        """`accepted`, or the stage that rejects the text: `parser` or `verifier`."""
        if self._ask(("llvm-as-22", "-disable-output"), text).accepted:
            return "accepted"
        parsed = self._ask(("llvm-as-22", "-disable-output", "-disable-verify"), text)
        return "verifier" if parsed.accepted else "parser"

    def _ask(self, command: tuple[str, ...], text: bytes) -> Answer:
        entry = self._cache / hashlib.sha256(" ".join(command).encode() + b"\0" + text).hexdigest()
        if not entry.exists():
            run = subprocess.run(command, input=text, capture_output=True, check=False)
            partial = entry.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
            partial.write_bytes(b"-" + run.stderr if run.returncode else b"+" + run.stdout)
            partial.replace(entry)
        stored = entry.read_bytes()
        return Answer(stored.startswith(b"+"), stored[1:])
