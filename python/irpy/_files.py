"""Reading a module from a file, and replacing a file atomically."""

import contextlib
import os
import stat
from typing import TypeAlias

from ._core import Context, Module, parse

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

DRAFT_PREFIX = ".irpy-"


def load(path: Path, *, context: Context | None = None) -> Module:
    """Read a file of LLVM text or bitcode into `context`, or a fresh one. The module is not verified."""
    name = os.fsdecode(path)
    with open(name, "rb") as file:
        return parse(file.read(), context=context, name=name)


def names_bitcode(path: Path) -> bool:
    """Whether a module that is written here is bitcode and not text."""
    return os.fsdecode(path).endswith(".bc")


def replace_file(path: Path, content: bytes, *, is_durable: bool = True) -> None:
    """Give a file this content, or else leave it as it was. Its mode stays, and so does a link to it.

    With `is_durable`, that holds across a power cut too.
    """
    name = os.fsdecode(path)
    try:
        mode = os.stat(name).st_mode
    except FileNotFoundError:
        mode = None
    try:
        if mode is None or stat.S_ISREG(mode):
            # Renaming asks only the folder's leave, so this asks the file's.
            with contextlib.suppress(FileNotFoundError):
                os.close(os.open(name, os.O_WRONLY))
            _swap_in(os.path.realpath(name), content, mode, is_durable)
        else:
            # A device or a pipe must not be replaced.
            with open(name, "wb") as file:
                file.write(content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None


def _swap_in(target: str, content: bytes, mode: int | None, is_durable: bool) -> None:
    draft = os.path.join(os.path.dirname(target), DRAFT_PREFIX + os.urandom(8).hex())
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.chmod(draft, stat.S_IMODE(mode))
            file.write(content)
            file.flush()
            if is_durable:
                os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise
