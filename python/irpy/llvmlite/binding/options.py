"""LLVM's command-line options."""

import re

from .ffi import Lacking

# These tune the optimiser or the listing's style, and change no result.
_HARMLESS = re.compile(
    r"--?(force-vector-|vectorize|vectorizer-|slp-|unroll-|inline-|inlinehint-|x86-asm-syntax|opaque-pointers"
    r"|vector-library|non-global-value-max-name-size)\S*"
)


def set_option(name: str, option: str) -> None:
    for word in option.split():
        if not _HARMLESS.fullmatch(word):
            raise Lacking(f"irpy.llvmlite lacks LLVM's option {word}")
