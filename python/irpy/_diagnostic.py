"""What the verifier reports."""

from typing import NamedTuple


class Diagnostic(NamedTuple):
    """One problem that the verifier found.

    `message` says what is wrong, and `function`, `block` and `instruction` where, as text. `origin` is the
    Python line that built the instruction, in a context that records origins.
    """

    message: str
    function: str | None = None
    block: str | None = None
    instruction: str | None = None
    origin: str | None = None

    def __str__(self) -> str:
        places = (("function", self.function), ("block", self.block))
        where = ", ".join(f"{kind} {name}" for kind, name in places if name is not None)
        text = f"{where}: {self.message}" if where else self.message
        return "\n  ".join(filter(None, [text, self.instruction, self.origin and f"built at {self.origin}"]))


Diagnostic.__module__ = "irpy"
