"""The passes over code that llvmlite has and irpy's optimiser has not."""

from contextlib import suppress
from typing import Any, cast

import irpy

from .._symbols import LOCAL


def functions_of(target: irpy.Module | irpy.Function) -> tuple[irpy.Function, ...]:
    return target.functions if isinstance(target, irpy.Module) else (target,)


def split_critical_edges(target: Any) -> None:
    for block in (it for function in functions_of(target) for it in function.blocks):
        if isinstance(block.terminator, irpy.Branch | irpy.Switch) and len(block.successors) > 1:
            for successor in dict.fromkeys(block.successors):
                if len(successor.predecessors) > 1:
                    block.split_edge(successor)


def _always_inlines(call: irpy.Instruction) -> bool:
    if not isinstance(call, irpy.CallBase) or not isinstance(callee := call.callee, irpy.Function):
        return False
    return (
        "alwaysinline" in (*call.attributes, *callee.attributes)
        and "noinline" not in call.attributes
        and not callee.is_declaration
        and callee.linkage not in ("weak", "linkonce")
    )


def inline_always(target: Any) -> None:
    """Inlines the calls that ask for it and no others, and erases the functions that this leaves unused."""
    graph = irpy.CallGraph(target if isinstance(target, irpy.Module) else target.module)
    callers = set(functions_of(target))
    order = [it for group in graph.bottom_up for it in group if it in callers]
    recursive = {it for it in graph.module.functions if it in graph.callees(it)}
    for function in order:
        for call in [it for it in function.instructions if _always_inlines(it)]:
            call = cast(irpy.CallBase, call)
            if call.callee not in recursive:
                # LLVM too leaves a call whose callee can't be copied.
                with suppress(irpy.IRValueError, irpy.UnsupportedError):
                    call.inline()
    for function in reversed(order if isinstance(target, irpy.Module) else ()):
        is_spare = function.linkage in (*LOCAL, "linkonce_odr", "available_externally")
        if is_spare and "alwaysinline" in function.attributes and not function.users:
            function.erase()


def run_level(target: irpy.Module | irpy.Function, level: int) -> None:
    """Each of LLVM's pipelines heeds `alwaysinline`, and irpy's level 1 inlines nothing."""
    if level == 1 and isinstance(target, irpy.Module):
        target.verify()
        inline_always(target)
    irpy.optimize(target, opt_level=level)
