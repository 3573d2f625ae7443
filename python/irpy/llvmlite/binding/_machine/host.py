"""What this machine is."""

from functools import cache

import irpy
from irpy import _core

from .triples import get_triple_parts

_X86_LEVELS = (("avx512vl", "x86-64-v4"), ("avx2", "x86-64-v3"), ("sse4.2", "x86-64-v2"), ("sse2", "x86-64"))


@cache
def get_process_triple() -> str:
    return irpy.Module().triple


get_default_triple = get_process_triple


def get_object_format(triple: str | None = None) -> str:
    return get_triple_parts(triple or get_default_triple()).ObjectFormat


class FeatureMap(dict[str, bool]):
    """It lists the features that the processor has."""

    def __missing__(self, name: str) -> bool:
        return False

    def flatten(self, sort: bool = True) -> str:
        return ",".join(f"{'+' if self[name] else '-'}{name}" for name in (sorted(self) if sort else self))


def get_host_cpu_features() -> FeatureMap:
    # On other architectures irpy's names for them are not LLVM's.
    is_x86 = get_process_triple().startswith("x86_64")
    return FeatureMap.fromkeys(["64bit", "cmov", "sse", *_core._host_features()] * is_x86, True)  # type: ignore[return-value]


def get_host_cpu_name() -> str:
    """The family of processors that this one belongs to."""
    features = get_host_cpu_features()
    return next((name for feature, name in _X86_LEVELS if features[feature]), "generic")
