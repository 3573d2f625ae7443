"""LLVM's command-line options."""

import re

from .ffi import Lacking

# These tune the optimiser, and change no result.
_HARMLESS = re.compile(
    r"--?(force-vector-|vectorize|vectorizer-|slp-|unroll-|inline-|inlinehint-|opaque-pointers"
    r"|vector-library|non-global-value-max-name-size)\S*"
)
_SYNTAX = re.compile(r"--?x86-asm-syntax=(att|intel)")

assembly_syntax = "att"


def set_option(name: str, option: str) -> None:
    global assembly_syntax
    for word in option.split():
        if syntax := _SYNTAX.fullmatch(word):
            assembly_syntax = syntax[1]
        elif not _HARMLESS.fullmatch(word):
            raise Lacking(f"irpy.llvmlite lacks LLVM's option {word}")
