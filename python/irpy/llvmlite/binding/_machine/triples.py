"""The parts of a target triple, and the code generator that each architecture has in LLVM."""

import re
from functools import lru_cache
from typing import NamedTuple


class Triple(NamedTuple):
    Arch: str
    SubArch: str
    Vendor: str
    OS: str
    Env: str
    ObjectFormat: str


# How an architecture may be spelled, LLVM's own word for it, and its target's name and description.
_ARCHITECTURES = [
    ("x86_64h?|amd64", "x86_64", "x86-64", "64-bit X86: EM64T and AMD64"),
    ("i[3-9]86|x86", "i386", "x86", "32-bit X86: Pentium-Pro and above"),
    ("aarch64_be", "aarch64_be", "aarch64_be", "AArch64 (big endian)"),
    ("aarch64|arm64e?", "aarch64", "aarch64", "AArch64 (little endian)"),
    ("armeb(v.*)?", "armeb", "armeb", "ARM (big endian)"),
    ("arm(v.*)?", "arm", "arm", "ARM"),
    ("thumb(v.*)?", "thumb", "thumb", "Thumb"),
    ("powerpc64le|ppc64le", "powerpc64le", "ppc64le", "PowerPC 64 LE"),
    ("powerpc64|ppc64", "powerpc64", "ppc64", "PowerPC 64"),
    ("powerpc|ppc(?:32)?", "powerpc", "ppc32", "PowerPC 32"),
    ("s390x|systemz", "s390x", "systemz", "SystemZ"),
    ("bpf(?:el)?", "bpfel", "bpfel", "BPF (little endian)"),
    *(
        (it, it, it, it)
        for it in """riscv32 riscv64 wasm32 wasm64 nvptx nvptx64 amdgcn r600 mips mipsel mips64 mips64el
        loongarch32 loongarch64 sparc sparcv9 avr msp430 hexagon bpfeb lanai xcore ve spirv32
        spirv64""".split()
    ),
]
_VENDORS = "pc apple ibm nvidia amd suse mesa scei fsl img mti csr oe intel".split()
_SYSTEMS = """linux darwin macos ios tvos watchos xros windows win32 freebsd netbsd openbsd dragonfly solaris
    aix zos fuchsia haiku hurd wasi emscripten cuda nvcl amdhsa amdpal rtems uefi vulkan""".split()
_ENVIRONMENTS = """gnueabihf gnueabi gnuabin32 gnuabi64 gnux32 gnu musleabihf musleabi musl eabihf eabi
    android msvc itanium cygnus macabi simulator""".split()
_USUAL_SPELLINGS = {"macos": "macosx", "win32": "windows"}
_FORMATS = {"elf": "ELF", "macho": "MachO", "coff": "COFF"}


@lru_cache
def get_triple_parts(triple: str) -> Triple:
    first, *words = triple.split("-")

    def among(known: list[str]) -> str:
        found = next((it for word in words for it in known if word.startswith(it)), "unknown")
        return _USUAL_SPELLINGS.get(found, found)

    spellings = ((re.fullmatch(pattern, first), word) for pattern, word, _, _ in _ARCHITECTURES)
    arch, version = next(((word, "".join(it.groups(""))) for it, word in spellings if it), ("unknown", ""))
    system = among(_SYSTEMS)
    if words and words[-1] in _FORMATS:
        kind = _FORMATS[words[-1]]
    elif arch.startswith("wasm"):
        kind = "Wasm"
    elif system in ("darwin", "macosx", "ios", "tvos", "watchos", "xros"):
        kind = "MachO"
    else:
        kind = {"windows": "COFF", "uefi": "COFF", "aix": "XCOFF", "zos": "GOFF"}.get(system, "ELF")
    return Triple(arch, version, among(_VENDORS), system, among(_ENVIRONMENTS), kind)


def target_of(triple: str) -> tuple[str, str] | None:
    arch = get_triple_parts(triple).Arch
    return next(((name, description) for _, word, name, description in _ARCHITECTURES if word == arch), None)
