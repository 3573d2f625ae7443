"""LLVM's optimiser and code generators. Only the worker imports this; a `RuntimeError` is a refusal."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from irpy._llvm import bfloat, targets
from irpy._llvm.targets import Target

if llvm.llvm_version_info[0] < 22:
    raise ImportError(f"this llvmlite has LLVM {llvm.llvm_version_info[0]}, and irpy writes LLVM 22")

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
llvm.initialize_native_asmparser()

_ATTRIBUTE_GROUP = re.compile(r"^attributes #\d+ = \{.*", re.MULTILINE)
_PROCESSOR = re.compile(r' "(?:target-cpu|target-features|tune-cpu)"="[^"]*"')
_FEATURES = re.compile(r'(?<= "target-features"=")[^"]*')
_FEATURE_LIST = re.compile(r"[+-][\w.-]+(,[+-][\w.-]+)*", re.ASCII)
_FUNCTION_START = re.compile(r'^\t\.type\t"?(.*?)"?,[@%]function$', re.MULTILINE)
_CODE_MODEL = re.compile(r'^!\d+ = !\{i32 \d+, !"Code Model", i32 (\d+)\}', re.MULTILINE)
_CODE_MODELS = {"1": "small", "2": "kernel", "3": "medium", "4": "large"}
_SYSTEMLESS_WORDS = ("none", "unknown", "elf", "macho", "coff")


def program_object(text: bytes, opt_level: int) -> bytes:
    with _optimized(_for_loader(text), opt_level, _host()) as (module, machine):
        return bytes(machine.emit_object(module))


def program_assembly(text: bytes, opt_level: int, functions: list[str]) -> list[str]:
    with _optimized(_for_loader(text), opt_level, _host()) as (module, machine):
        whole: str = machine.emit_assembly(module)
    pieces = _FUNCTION_START.split(whole)
    parts = {
        name: rest.partition(".Lfunc_end")[0].lstrip()
        for name, rest in zip(pieces[1::2], pieces[2::2], strict=True)
    }
    return [parts.get(name, whole).replace(".own", "").replace("irpy.given.", "") for name in functions]


def data_layout(triple: str, cpu: str, features: str) -> str:
    with _optimized("define void @f() { ret void }", 0, _target(triple, cpu, features)) as (module, machine):
        with _refusing(f"writes no objects for {triple!r}"):
            machine.emit_object(module)
        return str(machine.target_data)


def file_object(text: bytes, opt_level: int, triple: str, cpu: str, features: str) -> bytes:
    def choose_processor(group: str) -> str:
        if cpu:
            return _without_processor(group)
        return _FEATURES.sub(lambda own: ",".join(filter(None, [own[0], features])), group)

    source = _edit_attributes(_decode(text), choose_processor)
    target = _target(triple, cpu, features)._replace(code_model=_code_model(source))
    with _optimized(source, opt_level, target) as (module, machine):
        return bytes(machine.emit_object(module))


def machine_layout(triple: str, cpu: str, features: str, abi: str) -> str:
    with _create_machine(Target(_long_form(triple), cpu, features, abi), 0) as machine:
        return str(machine.target_data)


def machine_code(
    text: bytes, opt_level: int, triple: str, cpu: str, features: str, abi: str, form: str
) -> bytes:
    target = Target(_long_form(triple), cpu, features, abi)
    with (
        _x86_syntax(form),
        _optimized(_decode(text), opt_level, target, machine_level=2) as (module, machine),
    ):
        if form == "object":
            return bytes(machine.emit_object(module))
        return str(machine.emit_assembly(module)).encode()


@contextmanager
def _x86_syntax(form: str) -> Iterator[None]:
    """The option is the whole process's, so it is put back."""
    if form != "intel":
        yield
        return
    llvm.set_option("irpy", "--x86-asm-syntax=intel")
    try:
        yield
    finally:
        llvm.set_option("irpy", "--x86-asm-syntax=att")


def _code_model(text: str) -> str:
    """A target machine does not read the module's flag by itself."""
    flag = _CODE_MODEL.search(text)
    if flag and flag[1] not in _CODE_MODELS:
        raise RuntimeError(
            f'has no "Code Model" {flag[1]}; expected 1 to 4, for small, kernel, medium or large'
        )
    return _CODE_MODELS[flag[1]] if flag else "default"


def _decode(text: bytes) -> str:
    # Only the comment with the module's name has bytes that are not escaped.
    return text.decode(errors="replace").replace("\0", " ")


def _edit_attributes(text: str, edit: Callable[[str], str]) -> str:
    return _ATTRIBUTE_GROUP.sub(lambda group: edit(group[0]), text)


def _without_processor(group: str) -> str:
    # A processor named by the front end would hold each function to its instruction set.
    # Something takes its place, as no group may be empty.
    return _PROCESSOR.sub(' "any-processor"', group)


def _for_loader(text: bytes) -> str:
    source = _edit_attributes(_decode(text), _without_processor)
    if "bfloat" in source and not re.search(r"@__trunc.fbf2\(", source):
        source += bfloat.helpers(is_x86=_host().triple.startswith("x86_64"))
    return source


@cache
def _host() -> Target:
    features = llvm.get_host_cpu_features()
    # Their conversion to `bfloat` flushes subnormal numbers to zero.
    features.update({name: False for name in ("avx512bf16", "avxneconvert") if name in features})
    triple = llvm.get_process_triple()
    # The loader reads ELF on every system.
    suffix = "" if llvm.get_object_format(triple) == "ELF" else "-elf"
    return Target(triple + suffix, llvm.get_host_cpu_name(), features.flatten())


def _target(triple: str, cpu: str, features: str) -> Target:
    if not re.fullmatch(r"[\w.-]+", triple, re.ASCII) or llvm.get_triple_parts(triple).Arch == "unknown":
        raise RuntimeError(f"has no target {triple!r}; expected one such as riscv64-linux-gnu")
    if not re.fullmatch(r"[\w.-]*", cpu, re.ASCII) or cpu == "help":
        raise RuntimeError(f"has no cpu {cpu!r}")
    if features and (not _FEATURE_LIST.fullmatch(features) or "help" in features):
        raise RuntimeError(f"expected features such as '+avx2,-fma', got {features!r}")
    if cpu == "native":
        if llvm.get_triple_parts(triple).Arch != llvm.get_triple_parts(_host().triple).Arch:
            raise RuntimeError(f"has no native cpu for {triple!r}, which is not this machine's architecture")
        cpu, features = _host().cpu, ",".join(filter(None, [_host().features, features]))
    return targets.usual(_long_form(triple), cpu, features)


def _long_form(triple: str) -> str:
    """LLVM's back ends read a triple by position, so `riscv64-linux-gnu` would have no system."""
    architecture, *words = triple.split("-")
    parts = llvm.get_triple_parts(triple)

    if parts.OS == "unknown" and not {*words} <= {parts.Vendor, parts.Env, *_SYSTEMLESS_WORDS}:
        raise RuntimeError(f"knows no operating system in {triple!r}; say 'none' for a target without one")

    def with_version(part: str) -> str:
        return next((word for word in words if word.startswith(part)), part)

    last = [with_version(parts.Env)] if parts.Env != "unknown" else []
    last += [word for word in words[-1:] if word in ("elf", "macho", "coff")]
    return "-".join([architecture, parts.Vendor, with_version(parts.OS), *last])


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RuntimeError(f"{what}: {error}") from None


def _create_machine(target: Target, opt_level: int) -> Any:
    with _refusing(f"has no target {target.triple!r}"):
        return llvm.Target.from_triple(target.triple).create_target_machine(
            target.cpu,
            target.features,
            opt_level,
            reloc="pic" if targets.is_position_independent(target.triple) else "static",
            codemodel=target.code_model,
            abiname=target.abi,
        )


@contextmanager
def _optimized(
    text: str, opt_level: int, target: Target, machine_level: int = 0
) -> Iterator[tuple[Any, Any]]:
    """The optimised module, and a target machine that can emit it once."""
    with llvm.create_context() as context, _create_machine(target, max(opt_level, machine_level)) as machine:
        with _refusing("rejects the module"):
            module = llvm.parse_assembly(text, context)
        with module:
            module.triple, module.data_layout = target.triple, str(machine.target_data)
            with _refusing("rejects the module"):
                module.verify()
            _run_passes(module, machine, opt_level)
            yield module, machine


def _run_passes(module: Any, machine: Any, opt_level: int) -> None:
    """Level 0 has passes too: those that lower coroutines, for one."""
    with llvm.create_pipeline_tuning_options(opt_level) as tuning:
        tuning.loop_vectorization = tuning.slp_vectorization = opt_level >= 2
        with llvm.create_pass_builder(machine, tuning) as builder:
            passes = builder.getModulePassManager()
            passes.run(module, builder)
            # Its `close` is inherited from the wrong base class and frees nothing.
            llvm.newpassmanagers.NewPassManager._dispose(passes)
            passes.detach()
