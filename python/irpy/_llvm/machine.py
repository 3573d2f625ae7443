"""LLVM's optimiser and code generator, set up for the host's processor."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from irpy._errors import UnsupportedError

_ATTRIBUTE_GROUP = re.compile(r"^attributes #\d+ = \{.*", re.MULTILINE)
_PROCESSOR = re.compile(r' "(?:target-cpu|target-features|tune-cpu)"="[^"]*"')


@cache
def _host() -> tuple[Any, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features()
    # Their conversion to `bfloat` flushes subnormal numbers to zero.
    features.update({name: False for name in ("avx512bf16", "avxneconvert") if name in features})
    return target, llvm.get_host_cpu_name(), features.flatten()


def new_jit() -> Any:
    _host()
    # JITLink puts a program's code and data side by side, so they always reach each other.
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


def _for_host(text: str) -> str:
    # A processor named by the front end would hold each function to its instruction set.
    return _ATTRIBUTE_GROUP.sub(lambda group: _PROCESSOR.sub(' "host"', group[0]), text)


@contextmanager
def optimized(text: str, opt_level: int) -> Iterator[tuple[Any, Any]]:
    """The optimised module, and a target machine that can emit it once."""
    target, cpu, features = _host()
    with (
        llvm.create_context() as context,
        target.create_target_machine(cpu, features, opt_level, reloc="pic", codemodel="small") as machine,
        _parse(_for_host(text), context) as module,
    ):
        module.triple = machine.triple
        module.data_layout = str(machine.target_data)
        if opt_level:
            _run_passes(module, machine, opt_level)
        yield module, machine


def object_code(text: str, opt_level: int) -> bytes:
    with optimized(text, opt_level) as (module, machine):
        return bytes(machine.emit_object(module))


def _parse(text: str, context: Any) -> Any:
    module = None
    try:
        module = llvm.parse_assembly(text, context)
        module.verify()
    except RuntimeError as error:
        if module is not None:
            module.close()
        raise UnsupportedError(f"the LLVM backend rejects the module: {error}") from None
    return module


def _run_passes(module: Any, machine: Any, opt_level: int) -> None:
    with llvm.create_pipeline_tuning_options(opt_level) as tuning:
        tuning.loop_vectorization = tuning.slp_vectorization = opt_level >= 2
        with llvm.create_pass_builder(machine, tuning) as builder:
            passes = builder.getModulePassManager()
            passes.run(module, builder)
            # Its `close` is inherited from the wrong base class and frees nothing.
            llvm.newpassmanagers.NewPassManager._dispose(passes)
            passes.detach()
