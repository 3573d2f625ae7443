"""Targets, and writing code for them."""

import ctypes
import re
from typing import Any

import irpy
from irpy import _core, _llvm
from irpy._compiling import object_code

from . import options
from ._loading.backends import on_either_backend, prepared
from ._machine.host import (
    FeatureMap,
    get_default_triple,
    get_host_cpu_features,
    get_host_cpu_name,
    get_object_format,
    get_process_triple,
)
from ._machine.target_data import TargetData, create_target_data
from ._machine.triples import Triple, get_triple_parts, target_of
from ._symbols import imports_of
from .config import has_svml
from .ffi import Invalid, Lacking, ObjectRef, as_runtime_errors
from .module import ModuleRef, check_module

__all__ = [
    "CODEMODEL", "RELOC", "FeatureMap", "Target", "TargetData", "TargetMachine", "Triple",
    "create_target_data", "get_default_triple", "get_host_cpu_features", "get_host_cpu_name",
    "get_object_format", "get_process_triple", "get_triple_parts", "has_svml",
]  # fmt: skip

RELOC = frozenset({"default", "static", "pic", "dynamicnopic"})
CODEMODEL = frozenset({"default", "jitdefault", "small", "kernel", "medium", "large"})
# Features and processors that forbid something which Cranelift's objects use.
_LIMITS = re.compile(
    r"(?<![^,])(-(s?sse3|sse4\.[12]|popcnt|cx16|neon)|\+(strict-align|reserve-\w+)"
    r"|x86-64|nocona|core2|penryn|bonnell|atom|k8[\w-]*|opteron[\w-]*|athlon[\w-]*|amdfam10|barcelona|btver1)(?![^,])"
)


class Target(ObjectRef):
    def __init__(self, triple: str) -> None:
        if (found := target_of(triple)) is None:
            raise Invalid(f'No available targets are compatible with triple "{triple}"')
        self.triple, (self.name, self.description) = triple, found

    @classmethod
    def from_triple(cls, triple: str) -> "Target":
        return cls(triple)

    @classmethod
    def from_default_triple(cls) -> "Target":
        return cls(get_default_triple())

    def __str__(self) -> str:
        return f"<Target {self.name} ({self.description})>"

    def create_target_machine(
        self,
        cpu: str = "",
        features: str = "",
        opt: int = 2,
        reloc: str = "default",
        codemodel: str = "jitdefault",
        printmc: bool = False,
        jit: bool = False,
        abiname: str = "",
    ) -> "TargetMachine":
        assert 0 <= opt <= 3, f"expected an opt of 0 to 3, got {opt}"
        assert reloc in RELOC, f"expected a reloc among {sorted(RELOC)}, got {reloc!r}"
        assert codemodel in CODEMODEL, f"expected a codemodel among {sorted(CODEMODEL)}, got {codemodel!r}"
        if printmc or codemodel == "kernel":
            raise Lacking(f"irpy.llvmlite lacks {'printmc' if printmc else 'the kernel code model'}")
        return TargetMachine(self.triple, cpu, features, opt, abiname)


class TargetMachine(ObjectRef):
    """Its code is position-independent, which serves any `reloc` and `codemodel`."""

    def __init__(self, triple: str, cpu: str, features: str, level: int, abi: str) -> None:
        self.triple = triple
        self._cpu, self._features, self._level, self._abi = cpu, features, level, abi

    @property
    def _is_for_this_machine(self) -> bool:
        own, host = get_triple_parts(self.triple), get_triple_parts(get_process_triple())
        return own.Arch == host.Arch and own.OS in (host.OS, "unknown")

    def _check_runs_here(self) -> None:
        if not self._is_for_this_machine or self._abi or "+soft-float" in self._features:
            raise Lacking(
                f"an engine runs code for {get_process_triple()} and its usual ABI, not for {self.triple}"
            )

    @property
    def target_data(self) -> TargetData:
        parts = get_triple_parts(self.triple)
        if parts.Arch in ("x86_64", "aarch64") and parts.Env != "gnux32":
            return TargetData(_core._usual_layout(self.triple))
        with as_runtime_errors(f"the data layout of {self.triple}: "):
            return TargetData(_llvm.machine_layout(self.triple, self._cpu, self._features, self._abi))

    def add_analysis_passes(self, pm: object) -> None:
        pass

    def set_asm_verbosity(self, verbose: bool) -> None:
        pass

    def emit_object(self, module: ModuleRef) -> bytes:
        check_module(module)
        level = module._level_for(self._level)

        def emit(backend: str) -> bytes:
            if backend == "llvm":
                return self._by_llvm(core, level, is_object=True)
            if self._changes_convention(core):
                raise irpy.UnsupportedError(
                    "Cranelift can't pass values as this cpu, features or abiname ask"
                )
            if limit := _LIMITS.search(f"{self._cpu},{self._features}"):
                raise irpy.UnsupportedError(f"Cranelift can't hold its code to {limit[0]}")
            return object_code(core, backend, self.triple, None, None, level, ())

        with as_runtime_errors(), prepared(module._core, self.triple) as core:
            return on_either_backend(emit)

    def _changes_convention(self, core: irpy.Module) -> bool:
        """Otherwise the processor decides only how fast the code is."""
        if self._abi or {"+soft-float", "-sse", "-sse2", "-fp-armv8"} & {*self._features.split(",")}:
            return True
        passed = (
            ty
            for it in core.functions
            if not it.is_intrinsic
            for ty in (it.return_type, *it.function_type.params)
        )
        has_wide_vectors = any(it.is_vector and it.primitive_size_in_bits > 128 for it in passed)
        return has_wide_vectors and bool(self._features or self._cpu not in ("", "generic"))

    def _by_llvm(self, core: irpy.Module, level: int, is_object: bool) -> bytes:
        core.verify()
        text = str(core).encode(errors="surrogateescape")
        form = "object" if is_object else options.assembly_syntax
        return _llvm.machine_code(text, level, self.triple, self._cpu, self._features, self._abi, form)

    def emit_assembly(self, module: ModuleRef) -> str:
        check_module(module)
        with as_runtime_errors("emit_assembly: "), prepared(module._core, self.triple) as core:
            if _llvm.version() or not self._is_for_this_machine:
                return self._by_llvm(core, max(module._waiting.values(), default=0), is_object=False).decode()
            if options.assembly_syntax != "att":
                raise Lacking("irpy.llvmlite needs the extra [llvm] for --x86-asm-syntax=intel")
            return _listing(core, module._level_for(self._level))


def _listing(core: irpy.Module, level: int) -> str:
    """Cranelift's code, to be read. None of it runs, so any address will do for what it imports."""
    for name in ("llvm.global_ctors", "llvm.global_dtors"):
        if name in core:
            core.global_variable(name).erase()
    symbols: Any = dict.fromkeys(imports_of(core), ctypes.c_void_p(id(core)))
    program = irpy.compile(core, opt_level=level, checked=False, symbols=symbols)
    warning = '\t.error "only a listing; irpy\'s emit_assembly needs the extra [llvm] to write assembly"\n'
    return "".join(
        [warning, "\t.text\n", *(f"\t.globl\t{it}\n{it}:\n{program[it].assembly}\n" for it in program)]
    )
