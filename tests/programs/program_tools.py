"""Small modules, other processes and edits of saved files, for the tests in this folder."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
import zlib
from pathlib import Path

import pytest

import irpy

PATIENCE = 120
CALLER = "declare i64 @g(i64)  define i64 @f(i64 %x) { %r = call i64 @g(i64 %x)  ret i64 %r }"
_PRELUDE = f"import os, sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import irpy\n"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")


def build(text, backend="cranelift", **options):
    return irpy.compile(irpy.parse(text), backend=backend, **options)


def adder(amount, name="f"):
    return f"define i64 @{name}(i64 %x) {{ %r = add i64 %x, {amount}  ret i64 %r }}"


def ledger():
    """`share(totals, n)` divides the first total by n, counts the call, and gives what `report` makes of it."""
    ctx = irpy.Context(origins=True)
    module = irpy.parse("@calls = global i32 100  declare i32 @report(i32)", context=ctx, name="ledger")
    share = module.add_function("share", ctx.function_type(ctx.i32, [ctx.ptr, ctx.i32]))
    share.args[0].buffer_type = ctx.i32
    steps = """\
        part = b.sdiv(b.load(ctx.i32, totals), n)
        b.store(part, totals)
        b.store(b.add(b.load(ctx.i32, calls), 1), calls)
        b.ret(b.call(report, [part]))"""
    names = {
        "ctx": ctx,
        "b": irpy.Builder(share.add_block("entry")),
        "totals": share.args[0],
        "n": share.args[1],
    }
    names |= {"calls": module.global_variable("calls"), "report": module.function("report")}
    # So that the origins name no real path.
    exec(compile(textwrap.dedent(steps), "ledger.py", "exec"), names)
    return module


def python_command(script, *arguments, flags=()):
    """The script finds `os`, `sys` and `irpy` imported."""
    return [sys.executable, *flags, "-c", _PRELUDE + textwrap.dedent(script), *map(str, arguments)]


def run_python(script, *arguments, flags=(), **environment):
    """What the script prints. It must succeed, with nothing on standard error."""
    command = python_command(script, *arguments, flags=flags)
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, env=os.environ | environment
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()


def run_tool(tool, *arguments, stdin=None):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    command = [tool, *map(str, arguments)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def shared_library(path, source, *flags):
    run_tool(
        "gcc", "-shared", "-fPIC", "-fno-builtin", "-o", path, "-xc", "-", "-xnone", *flags, stdin=source
    )
    return path


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def _edit(path, change):
    """Changes what follows a saved file's checksum, and mends that."""
    data = path.read_bytes()
    content = change(data[16:])
    assert content != data[16:] and len(content) == len(data) - 16
    path.write_bytes(data[:12] + zlib.crc32(content).to_bytes(4, "little") + content)


def _find_build(content):
    return re.search(rb"(?s)(.)[0-9a-f]{16} \w+-", content)


def edit_module(path, old, new):
    """Leaves the machine code alone, so a result tells whether the module was compiled again."""
    _edit(path, lambda content: content.replace(old.encode(), new.encode(), 1))


def _overwrite(content, place):
    return content[:place] + b"z" + content[place + 1 :]


def claim_another_build(path):
    _edit(path, lambda content: _overwrite(content, _find_build(content).end(1)))


def claim_an_unknown_feature(path):
    def change(content):
        build = _find_build(content)
        artifact = build.end(1) + build[1][0]
        # The artifact's length, its generator, the number of features, and the first one's length.
        return _overwrite(content, re.compile(rb"([\x80-\xff]*[\0-\x7f]){4}").match(content, artifact).end())

    _edit(path, change)
