"""Contexts. Each module has a core context of its own, which goes with it, so these hold nothing."""

from .ffi import ObjectRef


class ContextRef(ObjectRef):
    pass


class GlobalContextRef(ContextRef):
    def close(self) -> None:
        pass


_GLOBAL = GlobalContextRef()


def create_context() -> ContextRef:
    return ContextRef()


def get_global_context() -> GlobalContextRef:
    return _GLOBAL
