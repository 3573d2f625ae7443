"""`llvmlite.binding`, on irpy's parser, optimiser and engines."""

from . import ffi
from .analysis import get_function_cfg, view_dot_graph
from .config import has_svml
from .context import ContextRef, GlobalContextRef, create_context, get_global_context
from .dylib import add_symbol, address_of_symbol, load_library_permanently
from .executionengine import ExecutionEngine, check_jit_execution, create_mcjit_compiler
from .initfini import *  # noqa: F403
from .linker import link_modules
from .module import ModuleRef, parse_assembly, parse_bitcode
from .newpassmanagers import (
    NewPassManager,
    PassBuilder,
    PipelineTuningOptions,
    create_new_function_pass_manager,
    create_new_module_pass_manager,
    create_pass_builder,
    create_pipeline_tuning_options,
)
from .object_file import ObjectFileRef, SectionIteratorRef
from .options import set_option
from .orcjit import LLJIT, JITLibraryBuilder, ResourceTracker, create_lljit_compiler
from .passmanagers import (
    FunctionPassManager,
    ModulePassManager,
    PassManager,
    PruneStats,
    RefPruneSubpasses,
    create_function_pass_manager,
    create_module_pass_manager,
    dump_refprune_stats,
    report_and_reset_timings,
    set_time_passes,
)
from .targets import (
    CODEMODEL,
    RELOC,
    FeatureMap,
    Target,
    TargetData,
    TargetMachine,
    Triple,
    create_target_data,
    get_default_triple,
    get_host_cpu_features,
    get_host_cpu_name,
    get_object_format,
    get_process_triple,
    get_triple_parts,
)
from .transforms import PassManagerBuilder, create_pass_manager_builder
from .typeref import TypeKind, TypeRef
from .value import Linkage, StorageClass, ValueKind, ValueRef, Visibility
