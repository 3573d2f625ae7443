"""Text that goes through the core unread.

The core checks attributes, metadata and intrinsics when they are given, and takes only LLVM 22's. llvmlite's
programs give older ones, and finish them later. So the core holds a mark in the place of each, and the mark
is exchanged for the program's own words when the module is printed. The parser then upgrades and checks them.
"""

import os
import re

# It is drawn at random, so that no name or string of a user's has it.
_MARK = f"x{os.urandom(12).hex()}_"
_MARKED = re.compile(rf'(?:,? !|!"|"|@|(call [^\n]* asm "))({_MARK}\d+)(?(1)", ""\(\)|(?:"| !\d+)?)')

NO_ALIGNMENT = 1 << 32
"""The core's alignment for an access that states none, and so gets it from the layout when it is parsed."""


class Verbatim:
    def __init__(self) -> None:
        self._marks: dict[str, str] = {}
        self._texts: dict[str, str] = {}

    def mark(self, text: str) -> str:
        """A word for a global's name, a string attribute, a metadata string or kind, or assembly."""
        if text not in self._marks:
            self._marks[text] = mark = f"{_MARK}{len(self._marks)}"
            self._texts[mark] = text
        return self._marks[text]

    def attributes(self, words: list[str]) -> list[str]:
        return [f'"{self.mark(" ".join(words))}"'] if words else []

    def restored(self, text: str) -> str:
        text = text.replace(f", align {NO_ALIGNMENT}\n", "\n")
        if not self._marks:
            return text
        text = text.replace(f", align {NO_ALIGNMENT}, !{_MARK}", f", !{_MARK}")
        lines = text.split("\n")
        return "\n".join([_MARKED.sub(self._text_of, it) if _MARK in it else it for it in lines])

    def _text_of(self, found: re.Match[str]) -> str:
        return self._texts[found[2]]
