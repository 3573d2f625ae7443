"""Linking two modules."""

from .module import ModuleRef


def link_modules(dst: ModuleRef, src: ModuleRef) -> None:
    dst.link_in(src)
