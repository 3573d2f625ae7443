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
Flag = Literal[
    "nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "inbounds", "nusw",
    "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn",
]
IntPredicate = Literal["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]
FloatPredicate = Literal[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
    "true",
]
Linkage = Literal[
    "external", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr", "appending",
    "internal", "private", "extern_weak", "common",
]
Ordering = Literal["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"]
AtomicOperation = Literal[
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax",
    "fmin", "fmaximum", "fminimum", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat",
]
# fmt: on
TailKind = Literal["tail", "musttail", "notail"]
Visibility = Literal["default", "hidden", "protected"]
DLLStorage = Literal["dllimport", "dllexport"]
UnnamedAddr = Literal["unnamed_addr", "local_unnamed_addr"]
ThreadLocalMode = Literal["generaldynamic", "localdynamic", "initialexec", "localexec"]
ComdatKind = Literal["any", "exactmatch", "largest", "nodeduplicate", "samesize"]
Backend = Literal["cranelift", "llvm", "interpreter"]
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
    "loop-unroll",
    "loop-reduce",
    "globaldce",
]
