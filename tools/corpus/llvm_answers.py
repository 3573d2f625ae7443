"""What LLVM 22 makes of a module's text or bitcode, cached on disk by its hash."""

import hashlib
import os
import re
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

CANONICAL = ("opt-22", "-S", "-disable-debug-info-type-map")
DISASSEMBLE = ("llvm-dis-22",)
MODULE_ID = re.compile(rb"\A; ModuleID = .*\n")


@dataclass(frozen=True)
class Answer:
    """What a tool writes for a module that it accepts, or else its complaint."""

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

    def assembled(self, text: bytes) -> Answer:
        return self._ask(("llvm-as-22",), text)

    def disassembled(self, bitcode: bytes) -> Answer:
        return self._ask(DISASSEMBLE, bitcode)

    def prepare_disassembled(self, modules: list[bytes]) -> None:
        """Fill the cache in one run of `llvm-dis`, which takes longer to start than to read most modules.

        It stops at one that it rejects, and leaves the rest to `disassembled`.
        """
        unknown = [module for module in modules if not self._entry(DISASSEMBLE, module).exists()]
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{index}.bc") for index in range(len(unknown))]
            for path, module in zip(paths, unknown, strict=True):
                path.write_bytes(module)
            if paths:
                subprocess.run([*DISASSEMBLE, *paths], capture_output=True, check=False)
            for path, module in zip(paths, unknown, strict=True):
                if (text := path.with_suffix(".ll")).exists():
                    _store(self._entry(DISASSEMBLE, module), b"+" + text.read_bytes())

    def verdict(self, text: bytes) -> str:
        """`accepted`, or the stage that rejects the text: `parser` or `verifier`."""
        if self._ask(("llvm-as-22", "-disable-output"), text).accepted:
            return "accepted"
        parsed = self._ask(("llvm-as-22", "-disable-output", "-disable-verify"), text)
        return "verifier" if parsed.accepted else "parser"

    def _entry(self, command: tuple[str, ...], text: bytes) -> Path:
        return self._cache / hashlib.sha256(" ".join(command).encode() + b"\0" + text).hexdigest()

    def _ask(self, command: tuple[str, ...], text: bytes) -> Answer:
        entry = self._entry(command, text)
        if not entry.exists():
            run = subprocess.run(command, input=text, capture_output=True, check=False)
            _store(entry, b"-" + run.stderr if run.returncode else b"+" + run.stdout)
        stored = entry.read_bytes()
        return Answer(stored.startswith(b"+"), stored[1:])


def _store(entry: Path, content: bytes) -> None:
    partial = entry.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
    partial.write_bytes(content)
    partial.replace(entry)
