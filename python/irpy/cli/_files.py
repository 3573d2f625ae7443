"""How every subcommand reads its input, writes its output and reports an error."""

import argparse
import errno
import os
import re
import stat
import sys

import irpy
from irpy import _core
from irpy._files import names_bitcode, replace_file

_PRINTED_COMMENTS = (b"; ModuleID = ", b"; preds = ", b"; No predecessors!", b"; Function Attrs: ")


class BadInput(Exception):
    """The input is at fault. The message is whole: each diagnostic starts with its place."""


def add_input(parser: argparse.ArgumentParser) -> None:
    """Add the argument `file`, for `read_module`."""
    parser.add_argument("file", metavar="FILE", help="LLVM text or bitcode; - is standard input")


def add_output(parser: argparse.ArgumentParser) -> None:
    """Add the option `output`, for `write_output`."""
    parser.add_argument(
        "-o", "--output", default="-", metavar="FILE", help="write here, not to standard output"
    )


def add_module_output(parser: argparse.ArgumentParser) -> None:
    """Add the options `output` and `bitcode`, for `write_module`."""
    add_output(parser)
    parser.add_argument(
        "--bitcode", action="store_true", help="write bitcode, as for a FILE that ends in .bc"
    )


def refuse_to_replace_input(args: argparse.Namespace) -> None:
    """For a command whose output is not the same module, under any of the input's names."""
    if args.output != "-" and _is_same_file(args.file, args.output):
        args.usage_error(f"-o {args.output} would destroy the input; give another file")


def write_module(args: argparse.Namespace, module: irpy.Module, *, source: str) -> None:
    """For a command that may rewrite its input in place, unless that would lose comments."""
    output, wants_bitcode = args.output, args.bitcode or names_bitcode(args.output)
    if output != "-" and _is_same_file(source, output):
        with open(output, "rb") as file:
            old = file.read()
        if not _core._is_bitcode(old) and _has_comments(old):
            raise BadInput(f"{output}: error: writing it in place would drop its comments; give another file")
        # Such as an object from `-flto`, which a linker reads.
        wants_bitcode |= _core._is_bitcode(old)
    write_output(output, module.bitcode() if wants_bitcode else str(module))


def _is_same_file(source: str, output: str) -> bool:
    try:
        written = os.stat(output)
        return stat.S_ISREG(written.st_mode) and os.path.samestat(
            os.stat(0 if source == "-" else source), written
        )
    except OSError:
        return False


def _has_comments(text: bytes) -> bool:
    """Beside those that LLVM's printer writes."""
    found = (match[1] for match in re.finditer(rb'"[^"]*"|(;.*|/\*(?s:.*?)\*/)', text) if match[1])
    return any(not comment.startswith(_PRINTED_COMMENTS) for comment in found)


def read_module(path: str, *, verify: bool = True) -> irpy.Module:
    """Parse the file at `path`, or standard input for `-`; raise `BadInput` if it is at fault."""
    if path != "-":
        with open(path, "rb") as file:
            name, text = path, file.read()
    elif sys.stdin is None:
        raise OSError(errno.EBADF, "standard input is closed")
    else:
        name, text = "<stdin>", sys.stdin.buffer.read()
    try:
        module = irpy.parse(text, name=name)
    except irpy.ParseError as error:
        raise BadInput(str(error)) from None
    if verify:
        try:
            module.verify()
        except irpy.VerificationError as error:
            if _core._is_bitcode(text):
                raise BadInput("\n".join(f"{name}: error: {it}" for it in error.diagnostics)) from None
            raise BadInput("\n".join(_core._locate_faults(text, name))) from None
    return module


def write_output(path: str, content: str | bytes) -> None:
    """Write to standard output for `-`, or else replace the file at `path` atomically."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    if path != "-":
        replace_file(path, data)
    elif sys.stdout is None:
        raise OSError(errno.EBADF, "standard output is closed")
    else:
        sys.stdout.flush()
        # Unbuffered output (`python -u`) may take only a part at a time.
        rest = memoryview(data)
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()


def report(error: Exception) -> None:
    """Print `error` on standard error."""
    if isinstance(error, BadInput):
        message = str(error)
    elif isinstance(error, OSError):
        place = "irpy" if error.filename is None else os.fsdecode(error.filename)
        message = f"{place}: error: {error.strerror or error}"
    else:
        message = f"irpy: error: {error}"
    print(message, file=sys.stderr)
