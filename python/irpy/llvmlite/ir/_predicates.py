"""Comparisons, from Python's operators to LLVM's words."""

from typing import Any

from . import types

_WORDS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


PREDICATES = {
    (opcode, prefix): {
        operator: word if opcode == "icmp" and word in ("eq", "ne") else prefix + word
        for operator, word in _WORDS.items()
    }
    for opcode, prefixes in (("icmp", "su"), ("fcmp", "ou"))
    for prefix in prefixes
}


def predicate(opcode: str, prefix: str, operator: str) -> str:
    """`fcmp` also takes LLVM's own words."""
    if opcode == "icmp" and operator not in _WORDS:
        raise ValueError(f"invalid comparison {operator!r} for icmp")
    return PREDICATES[opcode, prefix].get(operator, operator)


def truth_type(compared: Any) -> Any:
    bit = types.IntType(1)
    return types.VectorType(bit, compared.count) if isinstance(compared, types.VectorType) else bit
