"""What a C compiler assumes for a triple, where LLVM's own defaults give another ABI or processor."""

import re
from typing import NamedTuple


class Target(NamedTuple):
    triple: str
    cpu: str = ""
    features: str = ""
    abi: str = ""
    code_model: str = "default"


class _Usual(NamedTuple):
    pattern: str
    cpu: str = ""
    # Part of the ABI, so they hold for any processor.
    features: str = ""
    abi: str = ""
    # Those of the usual processor, where its name does not imply them.
    cpu_features: str = ""


_RISCV = "+m,+a,+c,+relax"
_RISCV_HOSTED = f"{_RISCV},+f,+d,+zicsr"

# The first whose pattern matches the start of the triple, in its long form.
_USUAL = [
    _Usual(r"riscv64-\w+-unknown", "generic-rv64", abi="lp64", cpu_features=_RISCV),
    _Usual(r"riscv32-\w+-unknown", "generic-rv32", abi="ilp32", cpu_features=_RISCV),
    _Usual("riscv64", "generic-rv64", _RISCV_HOSTED, "lp64d"),
    _Usual("riscv32", "generic-rv32", _RISCV_HOSTED, "ilp32d"),
    _Usual("loongarch64", "loongarch64", "+64bit,+f,+d,+ual,+lsx", "lp64d"),
    _Usual("loongarch32", "loongarch32", "+32bit,+f,+d", "ilp32d"),
    _Usual("x86_64-apple", "core2"),
    _Usual("x86_64", "x86-64"),
    _Usual(r"i\d86", "pentium4"),
    _Usual("(arm64|aarch64)-apple-(darwin|macos)", "apple-m1"),
    _Usual("(arm64|aarch64)-apple", "apple-a7"),
    _Usual("arm64|aarch64", "generic", cpu_features="+neon"),
    _Usual("thumbv7em.*hf", "cortex-m4"),
    _Usual(r"thumbv8(\.1)?m.*hf", "generic", cpu_features="+fp-armv8d16sp"),
    _Usual("armv6.*hf", "arm1136jf-s", cpu_features="+strict-align"),
    _Usual("(arm|thumb)(eb)?-.*hf", "generic", cpu_features="+armv7-a,-neon,-d32,+vfp3d16"),
    _Usual("(arm|thumb).*hf", "generic", cpu_features="-neon,-d32,+vfp3d16"),
    _Usual("(arm|thumb)(eb)?-.*linux", "arm1022e", cpu_features="+soft-float,+strict-align"),
    _Usual("arm|thumb", cpu_features="+soft-float"),
    _Usual("(powerpc|ppc)64le", "ppc64le"),
    _Usual("(powerpc|ppc)64", "ppc64"),
    _Usual("s390x|systemz", "z196"),
    _Usual("mips64.*abin32", "mips64r2", abi="n32"),
    _Usual("mips64", "mips64r2", abi="n64"),
    _Usual("mips(el)?-", "mips32r2", abi="o32", cpu_features="+fpxx,+nooddspreg"),
    _Usual("wasm", "generic"),
    _Usual("hexagon", "hexagonv68"),
    _Usual(""),
]


def usual(triple: str, cpu: str, features: str) -> Target:
    """`triple` has all its parts. The user's features come last, and so decide."""
    row = next(row for row in _USUAL if re.match(row.pattern, triple))
    all_features = [row.features, "" if cpu and cpu != row.cpu else row.cpu_features, features]
    return Target(triple, cpu or row.cpu, ",".join(filter(None, all_features)), row.abi)


def is_position_independent(triple: str) -> bool:
    """Code is, where there is a system with shared libraries to want it."""
    architecture, _, system, *_ = triple.split("-")
    return system != "unknown" and not architecture.startswith("wasm")
