"""A folder of compiled programs, which any number of processes may share.

An entry is named by the SHA-256 of its key. It holds a checksum of that name and of the artifact, then the
artifact. It is written whole under another name first, and one that fails its checksum is as good as absent.
"""

import contextlib
import hashlib
import os
import re
import time
import warnings

from ._errors import IRValueError
from ._files import DRAFT_PREFIX, replace_file

LARGEST_FOLDER = 256 << 20
# What a file takes on a disk at the least.
_BLOCK = 4096
_OURS = re.compile(rf"[0-9a-f]{{64}}\.irpy|{re.escape(DRAFT_PREFIX)}[0-9a-f]{{16}}")
# A draft of this age was left by a process that died.
_DRAFT_SECONDS = 3600

# For each folder, what this process may still add before it looks at the folder's size again.
_allowances: dict[str, int] = {}


class Cache:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if not os.fspath(folder):
            raise IRValueError("expected a folder as cache, got an empty path")
        self._folder = os.path.abspath(os.path.expanduser(os.fsdecode(folder)))
        if os.path.exists(self._folder) and not os.path.isdir(self._folder):
            raise NotADirectoryError(f"expected a folder as cache, got the file {self._folder!r}")

    def entry(self, key: bytes) -> "Entry":
        return Entry(self._folder, hashlib.sha256(key).hexdigest())


class Entry:
    def __init__(self, folder: str, name: str) -> None:
        self._folder = folder
        self._name = name
        self._path = os.path.join(folder, f"{name}.irpy")

    def _checksum(self, artifact: bytes) -> bytes:
        digest = hashlib.sha256(self._name.encode())
        digest.update(artifact)
        return digest.digest()

    def read(self) -> bytes | None:
        try:
            with open(self._path, "rb") as file:
                checksum, artifact = file.read(hashlib.sha256().digest_size), file.read()
        except OSError:
            return None
        if checksum != self._checksum(artifact):
            return None
        # Its age is that of its last use. A folder that is read-only serves all the same.
        with contextlib.suppress(OSError):
            os.utime(self._path)
        return artifact

    def write(self, artifact: bytes) -> None:
        """A failure costs only the time to compile again, so it is a warning."""
        content = self._checksum(artifact) + artifact
        try:
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            _make_room(self._folder, _on_disk(len(content)))
            replace_file(self._path, content, is_durable=False)
        except OSError as error:
            warnings.warn(f"the program was not cached: {error}", RuntimeWarning, stacklevel=3)


def _on_disk(size: int) -> int:
    return max(1, -(-size // _BLOCK)) * _BLOCK


def _make_room(folder: str, size: int) -> None:
    # Listing the folder for every entry would take quadratic time, so each look makes room for many.
    allowance = LARGEST_FOLDER // 64
    if size > LARGEST_FOLDER // 2:
        raise OSError(f"its {size} bytes are over half of all that a cache holds")
    if _allowances.get(folder, 0) < size:
        _shrink(folder, LARGEST_FOLDER - size - 8 * allowance)
        _allowances[folder] = size + allowance
    _allowances[folder] -= size


def _shrink(folder: str, limit: int) -> None:
    """Removes abandoned drafts, and the entries that have gone unused longest. No other file is touched."""
    files = []
    with os.scandir(folder) as listing:
        for file in listing:
            with contextlib.suppress(FileNotFoundError):
                if _OURS.fullmatch(file.name) and file.is_file():
                    files.append((file.stat().st_mtime, _on_disk(file.stat().st_size), file.name))
    total, abandoned = sum(size for _, size, _ in files), time.time() - _DRAFT_SECONDS
    for used, size, name in sorted(files):
        if total > limit or (name.startswith(DRAFT_PREFIX) and used < abandoned):
            total -= size
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))
