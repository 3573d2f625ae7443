"""The examples of the README and the manual run, and print what their pages say.

A page's Python blocks run in order as one program. Its shell blocks run in order in one folder, which holds
`examples/`, the files of `inputs/`, and each block that follows "Save this as `NAME`:". A `text` block right
after an example is what that example prints, with `...` for any part of a line.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest

import irpy

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(
    r"(?:Save this as `(?P<file>[\w.]+)`:\n\n)?^```(?P<language>\w*)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
OTHER_PROGRAMS = re.compile(r"[\w+-]+-22\b|\b(?:gdb|perf|rustc)\b")


class Block(NamedTuple):
    file: str
    language: str
    code: str
    output: str

    @property
    def installs(self) -> bool:
        return self.code.startswith("pip install")


PAGES = {
    path.name: [Block(**found.groupdict("")) for found in BLOCK.finditer(path.read_text())]
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def each_page_with(language: str, installs: bool = False) -> pytest.MarkDecorator:
    chosen = {
        name: [it for it in blocks if (it.language, it.installs) == (language, installs)]
        for name, blocks in PAGES.items()
    }
    cases = [pytest.param(name, blocks, id=name) for name, blocks in chosen.items() if blocks]
    assert cases
    return pytest.mark.parametrize(("page", "blocks"), cases)


def check_run(command: list[str], folder: Path, expected: str) -> None:
    """It succeeds and prints these lines in order, with any others between them and any spacing."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    printed = (" ".join(line.split()) for line in done.stdout.splitlines())
    for line in expected.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        assert any(re.fullmatch(pattern, it) for it in printed), f"{line!r} is not in:\n{done.stdout}"


def insisting_on_exceptions(code: str) -> str:
    """An example with `try` shows an error, so it must fail if none comes."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Try) and node.handlers:
            node.orelse = ast.parse("raise AssertionError('nothing was raised')").body
    return ast.unparse(tree)


def test_no_block_has_a_language_that_would_go_unchecked():
    assert {it.language for blocks in PAGES.values() for it in blocks} <= {"python", "sh", "llvm", "text"}


@each_page_with("python")
def test_python_blocks(page, blocks, tmp_path, monkeypatch):
    if page == "pictures.md" and not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    monkeypatch.setenv("CI", "true")  # Hypothesis then draws the same programs in every run
    (tmp_path / "page.py").write_text(insisting_on_exceptions("\n".join(it.code for it in blocks)))
    check_run([sys.executable, "page.py"], tmp_path, "".join(it.output for it in blocks))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A reader's folder, in a shell where `python` and `irpy` are those under test."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(Path(__file__).with_name("inputs"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "perf-cache"))
    return tmp_path


def can_run(program: str, folder: Path) -> bool:
    if program == "perf" and shutil.which(program):  # many systems let only root record
        return subprocess.run(["perf", "record", "true"], cwd=folder, capture_output=True).returncode == 0
    return bool(shutil.which(program))


@each_page_with("sh")
def test_shell_blocks(page, blocks, folder):
    for saved in PAGES[page]:
        if saved.file:
            (folder / saved.file).write_text(saved.code)
    for block in blocks:
        if missing := [it for it in set(OTHER_PROGRAMS.findall(block.code)) if not can_run(it, folder)]:
            pytest.skip(f"needs {missing[0]}")
        check_run(["bash", "-eo", "pipefail", "-c", block.code], folder, block.output)


@each_page_with("sh", installs=True)
def test_blocks_that_install_name_real_extras_and_targets(page, blocks):
    """These would compile irpy again. `make install-check` tries the installs themselves."""
    code = "".join(it.code for it in blocks)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    named = {extra for listed in re.findall(r"\.\[(.*?)\]", code) for extra in listed.split(",")}
    assert named and named <= set(extras)
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    assert set(re.findall(r"(?m)^make (\S+)", code)) <= set(targets)


@each_page_with("llvm")
def test_llvm_blocks_are_valid(page, blocks):
    for block in blocks:
        irpy.parse(block.code).verify()


def test_the_llvmlite_page_has_every_builder_call_on_both_sides():
    from llvmlite import ir

    page = (ROOT / "docs/llvmlite.md").read_text()
    assert {name for name in vars(ir.IRBuilder) if not name.startswith("_")} <= set(re.findall(r"\w+", page))
    ours = re.findall(r"(?m)^\|.*? \| (.*)\|$", page)
    assert set(re.findall(r"\bb\.(\w+)", " ".join(ours))) <= set(vars(irpy.Builder))
