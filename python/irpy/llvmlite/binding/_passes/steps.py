"""What irpy does for each of llvmlite's `add_..._pass` methods, by the words between."""

from collections.abc import Callable
from typing import Any

from .code import inline_always, split_critical_edges
from .symbols import (
    erase_unused_declarations,
    internalize,
    name_values,
    refuse_debug_info,
    strip_names,
)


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
    **_each("instruction_namer", (name_values,)),
    **_each("strip_nondebug_symbols strip_non_debug_symbols", (strip_names,)),
    **_each("strip_symbols", (refuse_debug_info, strip_names)),
    **_each("strip_dead_prototype strip_dead_prototypes", (erase_unused_declarations,)),
    **_each("internalize", (internalize,)),
    **_each("break_critical_edges", (split_critical_edges,)),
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
