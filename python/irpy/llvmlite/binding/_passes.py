"""What irpy does for each of llvmlite's `add_..._pass` methods, by the words between."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import irpy

_LOCAL = ("internal", "private")


def _functions(target: irpy.Module | irpy.Function) -> tuple[irpy.Function, ...]:
    return target.functions if isinstance(target, irpy.Module) else (target,)


def _locals(function: irpy.Function) -> list[irpy.Value]:
    return [*function.args, *function.blocks, *(it for it in function.instructions if not it.type.is_void)]


def _name_values(target: Any) -> None:
    for value in (it for function in _functions(target) for it in _locals(function) if not it.name):
        value.name = (
            "arg" if isinstance(value, irpy.Argument) else "bb" if isinstance(value, irpy.Block) else "i"
        )


def _strip_names(module: irpy.Module) -> None:
    hidden = [it for it in (*module.functions, *module.globals) if it.linkage in _LOCAL]
    for value in [*hidden, *(it for function in module.functions for it in _locals(function))]:
        value.name = ""


def _erase_unused_declarations(module: irpy.Module) -> None:
    for value in (*module.functions, *module.globals):
        if value.is_declaration and not value.users:
            value.erase()


def _internalize(module: irpy.Module) -> None:
    for value in (*module.functions, *module.globals, *module.aliases):
        if not value.is_declaration and not value.name.startswith("llvm.") and value.linkage not in _LOCAL:
            value.visibility, value.linkage = "default", "internal"


def _split_critical_edges(target: Any) -> None:
    for block in (it for function in _functions(target) for it in function.blocks):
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
    callers = set(_functions(target))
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
        is_spare = function.linkage in (*_LOCAL, "linkonce_odr", "available_externally")
        if is_spare and "alwaysinline" in function.attributes and not function.users:
            function.erase()


def _each(words: str, step: Any) -> dict[str, Any]:
    return dict.fromkeys(words.split(), step)


Step = str | Callable[[Any], object]
STEPS: dict[str, tuple[Step, ...]] = {
    **_each("sroa", ("sroa",)),
    **_each(
        "instruction_combining instruction_combine aggressive_instruction_combining aggressive_instcombine"
        " reassociate reassociate_expressions",
        ("instcombine",),
    ),
    **_each("sccp ipsccp", ("sccp",)),
    **_each("dead_code_elimination aggressive_dead_code_elimination aggressive_dce", ("dce",)),
    **_each("cfg_simplification simplify_cfg jump_threading", ("simplifycfg",)),
    **_each("gvn new_gvn", ("gvn",)),
    **_each("dead_store_elimination", ("dse",)),
    **_each("always_inliner", (inline_always,)),
    **_each("tail_call_elimination", ("tailcallelim",)),
    **_each("loop_unswitch", ("loop-unswitch",)),
    **_each("function_inlining partial_inlining partial_inliner", ("inline",)),
    **_each("loop_simplification loop_simplify", ("loop-simplify",)),
    **_each("loop_rotate", ("loop-rotate",)),
    **_each("licm", ("licm",)),
    **_each("loop_deletion", ("loop-deletion",)),
    **_each("loop_unroll loop_unroll_and_jam", ("loop-unroll",)),
    **_each("loop_strength_reduce", ("loop-reduce",)),
    **_each("global_dce global_dead_code_eliminate global_opt global_optimizer", ("globaldce",)),
    **_each("instruction_namer", (_name_values,)),
    **_each("strip_nondebug_symbols strip_non_debug_symbols strip_symbols", (_strip_names,)),
    **_each("strip_dead_prototype strip_dead_prototypes", (_erase_unused_declarations,)),
    **_each("internalize", (_internalize,)),
    **_each("break_critical_edges", (_split_critical_edges,)),
    # Analyses, and optimisations that promise nothing of their result.
    **_each(
        "basic_aa basic_alias_analysis type_based_alias_analysis globals_mod_ref_aa scalar_evolution_aa"
        " aa_eval dependence_analysis iv_users lazy_value_info region_info module_debug_info constant_merge"
        " dead_arg_elimination arg_promotion argument_promotion function_attrs rpo_function_attrs"
        " reverse_post_order_function_attrs post_order_function_attributes merge_functions"
        " memcpy_optimization mem_copy_opt prune_exception_handling sink sinking"
        " strip_dead_debug_info strip_debug_declare refprune",
        (),
    ),
}
LACKING = """lcssa lower_atomic lower_invoke lower_switch merge_returns unify_function_exit_nodes
    register_to_memory demote_register_to_memory loop_extract loop_extractor single_loop_extractor lint
    dot_call_graph dot_call_graph_printer dot_cfg_printer dot_dom_printer dot_postdom_printer cfg_printer
    cfg_only_printer dom_printer dom_only_printer post_dom_printer post_dom_only_printer dom_viewer
    dom_only_viewer post_dom_viewer post_dom_only_viewer""".split()
"""Passes that promise a form of the IR, or that print."""
