"""Generates code in a child process first, for modules on which LLVM may give up by ending the process."""

import os
import re
import subprocess
import sys

from irpy._errors import UnsupportedError

# Families of intrinsics that every target can lower, on the types that `_UNUSUAL` lets through.
_ORDINARY_INTRINSICS = """abs acos asin assume atan atan2 bitreverse bswap canonicalize ceil copysign cos cosh
    ctlz ctpop cttz dbg exp exp10 exp2 expect experimental.noalias fabs floor fma fmuladd fptosi fptoui
    frameaddress fshl fshr global_ctors global_dtors invariant is lifetime log log10 log2 maximum maxnum
    memcpy memmove memset minimum minnum nearbyint objectsize pow prefetch ptrmask rint round roundeven sadd
    scmp sin sinh smax smin smul sqrt sshl ssub stackrestore stacksave tan tanh threadlocal trap trunc uadd
    ucmp umax umin umul used compiler.used ushl usub va_copy va_end va_start vector.reduce"""

_UNUSUAL = re.compile(
    rf"@llvm\.(?!(?:{'|'.join(map(re.escape, _ORDINARY_INTRINSICS.split()))})\b)"
    r"| (?:asm|gc|ifunc|section|musttail|catchswitch|cleanuppad|swifterror|inalloca|preallocated|naked) "
    r"|vscale x |addrspace\(|ppc_fp128|x86_amx|target\(| \[ \""
    r"| (?!fastcc|coldcc)(?:\w+cc|cc ?\d+|(?:amdgpu|ptx|spir|riscv|aarch64)_\w+) "
    # Odd vectors that the legaliser could not take apart.
    r"|= (?!.*(?:global|constant|type|alloca|getelementptr) ).*<\d+ x (?:i(?!(?:1|8|16|32|64)>)|half|bfloat)"
    # LLVM's parser verifies a module with debug information itself, and aborts if that fails.
    r"|Debug Info Version"
)

_CHILD = """
import sys
from irpy._llvm.machine import object_code
try:
    object_code(sys.stdin.buffer.read().decode(), int(sys.argv[1]))
except Exception as error:
    sys.exit(str(error))
"""


def is_needed(text: str) -> bool:
    return _UNUSUAL.search(text) is not None


def run(text: str, opt_level: int) -> None:
    """Raise `UnsupportedError` with LLVM's complaint, if it has one."""
    child = subprocess.run(
        [sys.executable, "-P", "-c", _CHILD, str(opt_level)],
        input=text.encode(),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    if child.returncode:
        complaint = "\n".join(child.stderr.decode(errors="replace").strip().splitlines()[:8])
        raise UnsupportedError(
            f"the LLVM backend can't compile the module: {complaint or f'exit status {child.returncode}'}"
        )
