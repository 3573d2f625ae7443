"""The LLVM tier: text goes to a worker process, and an object comes back.

Only the worker imports llvmlite, so LLVM's aborts end no user's process and its library meets no other copy.
"""

import importlib.util
import sys
from pathlib import Path
from typing import cast

from irpy._errors import MissingExtraError, UnsupportedError
from irpy._extras import missing
from irpy._llvm import client


def version() -> bytes:
    """What tells the installed llvmlite from any other; empty if there is none. It is not imported."""
    try:
        spec = importlib.util.find_spec("llvmlite")
        if spec is not None and spec.name != "llvmlite":
            # `irpy.llvmlite.install` has taken the name in this process.
            spec = next(filter(None, (it.find_spec("llvmlite", None) for it in sys.meta_path)), None)
    except (ImportError, ValueError):
        return b""
    if spec is None or spec.origin is None:
        return b""
    numbers = Path(spec.origin).with_name("_version.py")
    return numbers.read_bytes() if numbers.is_file() else spec.origin.encode(errors="surrogateescape")


def _ask(task: str, *arguments: object) -> object:
    if not version():
        raise missing("llvmlite", 'backend="llvm"')
    return client.ask(task, arguments)


def is_usable() -> bool:
    try:
        data_layout("x86_64-unknown-linux-gnu", "", "")
    except MissingExtraError:
        return False
    return True


def explain_refusal(error: Exception) -> Exception:
    """The error for a saved program that Cranelift could not compile in LLVM's place."""
    if not isinstance(error, UnsupportedError):
        return error
    return missing("llvmlite", f"This program must be compiled again, and {error}. That")


def program_object(text: bytes, opt_level: int) -> bytes:
    """For irpy's loader, on this processor."""
    return cast(bytes, _ask("program_object", text, opt_level))


def program_assembly(text: bytes, opt_level: int, functions: list[str]) -> list[str]:
    return cast(list[str], _ask("program_assembly", text, opt_level, functions))


def data_layout(triple: str, cpu: str, features: str) -> str:
    """Raises for a target that LLVM writes no objects for."""
    return cast(str, _ask("data_layout", triple, cpu, features))


def machine_layout(triple: str, cpu: str, features: str, abi: str) -> str:
    """For any target, as `machine_code` sets it up."""
    return cast(str, _ask("machine_layout", triple, cpu, features, abi))


def machine_code(
    text: bytes, opt_level: int, triple: str, cpu: str, features: str, abi: str, form: str
) -> bytes:
    """With LLVM's defaults for the target, where `file_object` has a C compiler's.

    `form` is `"object"`, or for assembly the syntax that it has on x86: `"att"` or `"intel"`.
    """
    return cast(bytes, _ask("machine_code", text, opt_level, triple, cpu, features, abi, form))


def file_object(text: bytes, opt_level: int, triple: str, cpu: str, features: str) -> bytes:
    return cast(bytes, _ask("file_object", text, opt_level, triple, cpu, features))
