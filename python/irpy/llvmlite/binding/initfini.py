"""Starting LLVM, which irpy has no need of."""

llvm_version_info = (22, 1, 0)
llvm_version_major = llvm_version_info[0]


def initialize() -> None:
    pass


initialize_native_target = initialize_native_asmprinter = initialize_native_asmparser = initialize
initialize_all_targets = initialize_all_asmprinters = shutdown = initialize
