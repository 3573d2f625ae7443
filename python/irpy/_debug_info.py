"""Source locations, with the debug info that LLVM asks for around them."""

import os

from ._core import Function, MDNode, MDString
from ._errors import IRTypeError, IRValueError

_VERSION_FLAG = "Debug Info Version"


def source_location(function: Function, file: str | os.PathLike[str], line: int, column: int = 0) -> MDNode:
    """A location in `function`, to assign to `Builder.location` or `Instruction.location`.

    On first use it gives the function a `DISubprogram`, and its module a compile unit.
    """
    if not isinstance(function, Function) or not isinstance(file, str | os.PathLike):
        raise IRTypeError("source_location: expected a function and a path")
    ctx, module = function.context, function.module
    if module is None or function.is_declaration:
        raise IRValueError("source_location: expected a function of a module, with a block")
    with ctx.transaction():
        source = ctx.md_node("DIFile", filename=os.fsdecode(file), directory="")
        scope = function.metadata.get("dbg")
        if scope is None:
            named = module.named_metadata
            flags = named.get("llvm.module.flags", ())
            keys = [key.string for flag in flags for key in flag.operands[1:2] if isinstance(key, MDString)]
            if _VERSION_FLAG not in keys:
                version = ctx.md_tuple([ctx.i32.const(2), _VERSION_FLAG, ctx.i32.const(3)])
                module.set_named_metadata("llvm.module.flags", [*flags, version])
            units = named.get("llvm.dbg.cu") or (
                ctx.md_node(
                    "DICompileUnit",
                    distinct=True,
                    language="DW_LANG_C",
                    file=source,
                    emissionKind="LineTablesOnly",
                ),
            )
            module.set_named_metadata("llvm.dbg.cu", units)
            scope = ctx.md_node(
                "DISubprogram",
                distinct=True,
                name=function.name,
                scope=source,
                file=source,
                line=line,
                type=ctx.md_node("DISubroutineType", types=ctx.md_tuple([])),
                spFlags="DISPFlagDefinition",
                unit=units[0],
            )
            function.set_metadata("dbg", scope)
        if scope.fields.get("file") != source:
            scope = ctx.md_node("DILexicalBlockFile", scope=scope, file=source, discriminator=0)
        return ctx.md_node("DILocation", line=line, column=column, scope=scope)
