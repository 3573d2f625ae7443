"""Drawn calls give the same module in llvmlite and in the layer. `IRPY_DRAWN_CALLS` says how many sequences."""

import os
import shutil
import subprocess

import llvmlite.ir
import pytest
from drawn_ir_calls import Drawer

import irpy.llvmlite.binding
import irpy.llvmlite.ir

OPT = shutil.which("opt-22")


def canonical(module):
    """As LLVM prints it after verifying it, without the names of values."""
    command = [OPT, "-S", "-passes=strip-nondebug"]
    done = subprocess.run(command, input=str(module), capture_output=True, text=True)
    assert done.returncode == 0 and "debug info" not in done.stderr, done.stderr
    return done.stdout


@pytest.mark.skipif(OPT is None, reason="needs opt-22")
@pytest.mark.parametrize("seed", range(int(os.environ.get("IRPY_DRAWN_CALLS", 40))))
def test_both_libraries_build_the_same_module(seed):
    theirs, ours = (Drawer(ir, seed).module() for ir in (llvmlite.ir, irpy.llvmlite.ir))
    assert canonical(ours) == canonical(theirs)
    assert str(ours) == str(ours), "printing changed the module"
    irpy.llvmlite.binding.parse_assembly(str(ours)).verify()


def test_every_method_of_the_builder_is_drawn(monkeypatch):
    methods = {
        name: it for name, it in vars(llvmlite.ir.IRBuilder).items() if name[0] != "_" and callable(it)
    }
    unused = set(methods)

    def noting(name):
        return lambda *args, **named: (unused.discard(name), methods[name](*args, **named))[1]

    for name in methods:
        monkeypatch.setattr(llvmlite.ir.IRBuilder, name, noting(name))
    for seed in range(200):
        Drawer(llvmlite.ir, seed).module()
    assert not unused
