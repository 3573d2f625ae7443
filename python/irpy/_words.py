"""LLVM's words, as `Literal` types."""

from typing import Literal

# fmt: off
Opcode = Literal[
    "ret", "br", "switch", "indirectbr", "invoke", "resume", "unreachable", "cleanupret", "catchret",
    "catchswitch", "callbr",
    "fneg", "add", "fadd", "sub", "fsub", "mul", "fmul", "udiv", "sdiv", "fdiv", "urem", "srem", "frem",
    "shl", "lshr", "ashr", "and", "or", "xor",
    "alloca", "load", "store", "getelementptr", "fence", "cmpxchg", "atomicrmw",
    "trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "ptrtoint",
    "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast",
    "cleanuppad", "catchpad", "icmp", "fcmp", "phi", "call", "select", "va_arg", "extractelement",
    "insertelement", "shufflevector", "extractvalue", "insertvalue", "landingpad", "freeze",
]
"""An instruction's name in LLVM's text."""
Flag = Literal[
    "nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "inbounds", "nusw",
    "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn",
]
"""A promise that an instruction makes, or a fast-math flag."""
IntPredicate = Literal["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]
"""What an `icmp` asks."""
FloatPredicate = Literal[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
    "true",
]
"""What an `fcmp` asks."""
Linkage = Literal[
    "external", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr", "appending",
    "internal", "private", "extern_weak", "common",
]
"""How a global meets others of its name."""
Ordering = Literal["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"]
"""The memory ordering of an atomic access."""
AtomicOperation = Literal[
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax",
    "fmin", "fmaximum", "fminimum", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat",
]
"""What an `atomicrmw` does."""
# fmt: on
TailKind = Literal["tail", "musttail", "notail"]
"""A call's tail marker."""
Visibility = Literal["default", "hidden", "protected"]
"""Who sees a global from outside its shared library."""
DLLStorage = Literal["dllimport", "dllexport"]
"""Whether a global is imported from a DLL, or exported."""
UnnamedAddr = Literal["unnamed_addr", "local_unnamed_addr"]
"""Where a global's address does not matter."""
ThreadLocalMode = Literal["generaldynamic", "localdynamic", "initialexec", "localexec"]
"""How a thread-local variable is reached."""
ComdatKind = Literal["any", "exactmatch", "largest", "nodeduplicate", "samesize"]
"""How the linker chooses among comdats of one name."""
Backend = Literal["cranelift", "llvm", "interpreter"]
"""An engine that runs code."""
Pass = Literal[
    "sroa",
    "instsimplify",
    "instcombine",
    "sccp",
    "dce",
    "simplifycfg",
    "gvn",
    "dse",
    "inline",
    "loop-simplify",
    "loop-rotate",
    "licm",
    "indvars",
    "loop-deletion",
    "loop-unswitch",
    "loop-unroll-partial",
    "tailcallelim",
    "loop-idiom",
    "loop-load-elim",
    "loop-unroll",
    "loop-vectorize",
    "loop-reduce",
    "globaldce",
]
"""A built-in pass."""
Stage = Literal[
    "layout", "debug", "hints", "thread-locals", "support", "imports", "promote", "arrays", "memory", "traps",
    "strides", "frames", "stack", "entries", "calls", "optimize", "polls", "maths", "legalize", "workarounds",
    "odd-vectors", "names",
]  # fmt: skip
"""A step on the way from a module to machine code."""
