"""What a user's program meets without the extras, and under a type checker."""

import subprocess
import sys
from pathlib import Path

import pytest

import irpy

FUNCTION = 'import irpy; f = irpy.parse("define void @f() { ret void }").function("f")'
FUZZ = "import irpy.cli; raise SystemExit(irpy.cli.main(['fuzz', 'out', *{}]))"


def python(code, folder):
    return subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, timeout=120
    )


def test_importing_loads_only_the_standard_library(tmp_path):
    code = "import sys; old = set(sys.modules); import irpy.cli, irpy.testing; print(*set(sys.modules) - old)"
    loaded = {name.partition(".")[0] for name in python(code, tmp_path).stdout.split()}
    assert loaded - sys.stdlib_module_names == {"irpy"}


def test_importing_leaves_the_slow_modules_for_later(tmp_path):
    code = "import sys; old = set(sys.modules); import irpy; print(*set(sys.modules) - old)"
    assert set(python(code, tmp_path).stdout.split()) == {"irpy", "irpy._core", "irpy._errors"}


@pytest.mark.parametrize(
    ("module", "extra", "code"),
    [
        ("llvmlite", "llvm", "irpy.compile(f.module, backend='llvm')"),
        ("hypothesis", "hypothesis", "import irpy.strategies"),
        ("hypothesis", "hypothesis", "import irpy.testing; irpy.testing.check_pass('dce')"),
        ("hypothesis", "hypothesis", FUZZ.format([])),
        ("distributed", "dask", FUZZ.format(["--scheduler", "tcp://127.0.0.1:1"])),
        ("graphviz", "graphviz", "f.draw().svg"),
        ("pygments", "jupyter", "f._repr_html_()"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(module, extra, code, tmp_path):
    done = python(f"import sys; sys.modules[{module!r}] = None; {FUNCTION}; {code}", tmp_path)
    message = done.stderr.splitlines()[-1]
    assert done.returncode == 1 and "pip install" in message and f"[{extra}]" in message


def test_mypy_catches_a_misspelt_predicate(tmp_path):
    (tmp_path / "user.py").write_text(
        "import irpy\n"
        "def less(b: irpy.Builder, x: irpy.Value) -> None:\n"
        "    b.icmp('slt', x, 1)\n"
        "    b.icmp('stl', x, 1)\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"],
        cwd=tmp_path,
        env={"MYPYPATH": str(Path(irpy.__file__).parents[1])}
        if "site-packages" not in irpy.__file__
        else None,
        capture_output=True,
        text=True,
    )
    errors = [line for line in done.stdout.splitlines() if ": error:" in line]
    assert len(errors) == 1 and errors[0].startswith("user.py:4:") and "'stl'" in errors[0]
