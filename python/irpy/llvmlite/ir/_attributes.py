"""Sets of attributes, which refuse a word that they don't know."""

from collections.abc import Collection, Iterable
from typing import Any, ClassVar

_WITH_TYPE = frozenset("byref byval elementtype inalloca preallocated sret".split())


class AttributeSet(set[str]):
    _known: ClassVar[Collection[str]] = ()

    def __init__(self, args: str | Iterable[str] = ()) -> None:
        for name in [args] if isinstance(args, str) else args:
            self.add(name)

    def add(self, name: str) -> None:
        if name not in self._known:
            raise ValueError(f"unknown attr {name!r} for {self!r}")
        super().add(name)

    def _words(self) -> list[str]:
        return sorted(self)

    def __reduce__(self) -> Any:
        # A program may have got other words past `add`.
        return type(self), (), (set(self), vars(self))

    def __setstate__(self, state: Any) -> None:
        self.update(state[0])
        vars(self).update(state[1])


class ArgumentAttributes(AttributeSet):
    _known = _WITH_TYPE | {
        *"immarg inreg nest noalias nocapture captures(none) nofree nonnull noundef returned".split(),
        *"signext swiftasync swifterror swiftself zeroext".split(),
    }
    align = 0
    dereferenceable = 0
    dereferenceable_or_null = 0

    def _words_for(self, ty: Any) -> list[str]:
        words = [f"{it}({ty.pointee})" if it in _WITH_TYPE else it for it in sorted(self)]
        words += [f"align {self.align}"] * bool(self.align)
        sizes = ("dereferenceable", "dereferenceable_or_null")
        return words + [f"{it}({getattr(self, it)})" for it in sizes if getattr(self, it)]


class FunctionAttributes(AttributeSet):
    _known = frozenset(
        """alwaysinline argmemonly builtin cold convergent inaccessiblemem_or_argmemonly inaccessiblememonly
        inlinehint jumptable minsize naked nobuiltin noduplicate noimplicitfloat noinline nonlazybind
        norecurse noredzone noreturn nounwind optnone optsize readnone readonly returns_twice sanitize_address
        sanitize_memory sanitize_thread ssp sspreq sspstrong uwtable""".split()
    )
    alignstack = 0
    personality: Any = None

    def add(self, name: str) -> None:
        if {"alwaysinline", "noinline"} <= {name, *self}:
            raise ValueError("Can't have alwaysinline and noinline")
        super().add(name)

    def _words(self) -> list[str]:
        # llvmlite prints it only beside another attribute.
        return sorted(self) + [f"alignstack={self.alignstack}"] * bool(self and self.alignstack)


class CallInstrAttributes(AttributeSet):
    _known = frozenset("alwaysinline convergent noinline noreturn nounwind readnone readonly".split())


class FastMathFlags(AttributeSet):
    _known = frozenset("afn arcp contract fast ninf nnan nsz reassoc".split())
