"""The Python blocks of each page run, in order, as one program."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import irpy
from irpy import cli

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_blocks_of_a_page_run(page, tmp_path):
    if page.name == "pictures.md" and not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    script = tmp_path / "page.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)))
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def test_the_llvmlite_page_has_every_builder_call_on_both_sides():
    from llvmlite import ir

    page = (ROOT / "docs/llvmlite.md").read_text()
    assert {name for name in vars(ir.IRBuilder) if not name.startswith("_")} <= set(re.findall(r"\w+", page))
    ours = re.findall(r"(?m)^\|.*? \| (.*)\|$", page)
    assert set(re.findall(r"\bb\.(\w+)", " ".join(ours))) <= set(vars(irpy.Builder))


def test_each_command_in_a_shell_block_is_one_that_irpy_takes():
    """Most need a compiler or hours, so they are parsed and not run."""
    blocks = "".join(
        re.findall(r"(?s)```sh\n(.*?)```", "".join(it.read_text() for it in ROOT.glob("docs/*.md")))
    )
    commands = re.findall(r"(?m)(?:^|\| )irpy ([^|\n]*)", blocks.replace("\\\n", ""))
    assert commands and all(cli._parse(shlex.split(it, comments=True)).command for it in commands)
