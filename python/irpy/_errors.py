"""The exceptions that irpy raises. They hold plain data, never handles, so all of them pickle."""

# Importing irpy does not wait for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ._diagnostic import Diagnostic


class Error(Exception):
    """The base of every irpy exception."""


class IRTypeError(Error, TypeError):
    """An operand or argument of the wrong type."""


class IRValueError(Error, ValueError):
    """An operand or argument of the right type that is not valid here."""


class ContextMismatchError(IRValueError):
    """A handle that belongs to another context."""


class StaleHandleError(Error):
    """A handle whose object was erased, destroyed or undone."""


class InUseError(Error):
    """An attempt to erase or destroy something that is still used."""


class ParseError(Error):
    """Text or bitcode that is not LLVM IR. `line` and `column` count from 1; for bitcode they are 0."""

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


class VerificationError(Error):
    """IR that breaks LLVM's rules. `diagnostics` lists every problem."""

    def __init__(self, message: str, diagnostics: "Iterable[Diagnostic]" = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class UnsupportedError(Error):
    """Valid IR that the chosen backend cannot run."""


class MissingExtraError(UnsupportedError, ImportError):
    """An optional dependency that is not installed. The message says how to install it."""


class LinkError(Error):
    """A symbol that is missing, or defined twice."""


class Trap(Error):
    """Running code stopped.

    `kind` names the mistake, such as `"division"` or `"bounds"`. `location` is the instruction's place in the
    source, if it has one. `stack` names the compiled functions that were running, innermost first.
    """

    def __init__(
        self,
        message: str = "",
        kind: str = "other",
        location: "tuple[str, int, int] | None" = None,
        stack: "Iterable[str]" = (),
    ) -> None:
        from ._location import Location

        super().__init__(message)
        self.kind = kind
        self.location: Location | None = None if location is None else Location(*location)
        self.stack = list(stack)


class UndefinedBehavior(Trap):
    """Running code did something that LLVM leaves undefined."""


class OutOfFuel(Trap):
    """An interpreted call reached its limit of instructions."""


class InternalError(Error):
    """A bug in irpy, such as a caught panic."""


# Tracebacks and pickles name the public home of each class.
for _class in list(globals().values()):
    if isinstance(_class, type) and _class.__module__ == __name__:
        _class.__module__ = "irpy"
