"""What passes through the pipes between a process and its worker."""

import marshal
import os

_LENGTH_BYTES = 8
_LARGEST_READ = 1 << 20
_GREETING = b"\0irpy worker\0"


def greet(descriptor: int) -> None:
    os.write(descriptor, _GREETING)


def await_greeting(descriptor: int) -> None:
    """Skips whatever a site's Python prints as it starts."""
    seen = bytearray()
    while not seen.endswith(_GREETING):
        seen += _read(descriptor, 1)


def send(descriptor: int, message: object) -> None:
    content = marshal.dumps(message)  # type: ignore[arg-type]
    rest = memoryview(len(content).to_bytes(_LENGTH_BYTES, "little") + content)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def receive(descriptor: int) -> object:
    """Raises `EOFError` if the other end has gone."""
    return marshal.loads(_read(descriptor, int.from_bytes(_read(descriptor, _LENGTH_BYTES), "little")))


def _read(descriptor: int, count: int) -> bytearray:
    content = bytearray()
    while len(content) < count:
        if not (part := os.read(descriptor, min(count - len(content), _LARGEST_READ))):
            raise EOFError
        content += part
    return content
