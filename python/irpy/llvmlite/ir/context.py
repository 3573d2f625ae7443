"""The owner of named structs."""

from ._utils import NameScope
from .types import IdentifiedStructType


class Context:
    def __init__(self) -> None:
        self.scope = NameScope()
        self.identified_types: dict[str, IdentifiedStructType] = {}

    def get_identified_type(self, name: str, packed: bool = False) -> IdentifiedStructType:
        if name not in self.identified_types:
            self.identified_types[self.scope.register(name)] = IdentifiedStructType(self, name, packed)
        return self.identified_types[name]


global_context = Context()
