"""How LLVM was built, as far as that has a meaning here."""


def has_svml() -> bool:
    return False
