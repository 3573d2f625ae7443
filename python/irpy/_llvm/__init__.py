"""The LLVM tier: optimises and loads a module that is already verified, guarded and given its entry points.

llvmlite ends the process on several mistakes. Each program therefore gets its own LLVM context, target
machine, pass manager and JIT; links through ORC, which reports a missing symbol and keeps imports private;
and is first tried in another process if LLVM might refuse to generate code for it.
"""

import re

from irpy._errors import LinkError
from irpy._extras import require

require("llvmlite", 'backend="llvm"')

import llvmlite.binding as llvm

from irpy._llvm import machine, rehearsal, runtime


class Library:
    """Keeps a program's code and data alive."""

    def __init__(self, text: str, opt_level: int, imports: dict[str, int], export: str) -> None:
        """Compile `text` against `imports`. `address` is then that of the global `export`."""
        if rehearsal.is_needed(text):
            rehearsal.run(text, opt_level)
        self._text = text
        self._opt_level = opt_level
        builder = llvm.JITLibraryBuilder()
        if " thread_local" in text:
            # Only code that the JIT generates itself keeps thread-local data in a way that it can link.
            with machine.optimized(text, opt_level) as (module, _):
                builder.add_ir(str(module))
            imports = runtime.all_helpers() | imports
        else:
            image = machine.object_code(text, opt_level)
            builder.add_object_img(image)
            imports = runtime.helpers_for(image) | imports
        for name, address in imports.items():
            builder.import_symbol(name, address)
        builder.export_symbol(export)
        builder.add_current_process()
        self._jit = machine.new_jit()
        try:
            self._tracker = builder.link(self._jit, "program")
        except RuntimeError as error:
            raise LinkError(f"the LLVM backend can't link the module: {error}") from None
        self.address = int(self._tracker[export])

    def __del__(self) -> None:
        # The tracker refers to the JIT, so it must go first, even when the collector frees a cycle.
        for name in ("_tracker", "_jit"):
            if part := self.__dict__.pop(name, None):
                part.close()

    def assembly(self, name: str) -> str:
        with machine.optimized(self._text, self._opt_level) as (module, target):
            text: str = target.emit_assembly(module)
        found = re.search(
            rf'^"?_?{re.escape(name)}(?:\.own)?"?:.*?(?=^\.?Lfunc_end)', text, re.MULTILINE | re.DOTALL
        )
        return found[0] if found else text
