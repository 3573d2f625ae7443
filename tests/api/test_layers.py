"""Each folder uses only those above it."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RUST = ["num", "ir", "analysis", "text", "verify", "transform", "passes", "interp", "compile", "python"]
# The files of `irpy` itself come first.
PYTHON = ["", "_llvm", "strategies", "testing", "cli"]


def rust_folders_used(text, depth):
    """`depth` is how many `super`s lead from the file to the crate's root."""
    root = rf"\b(?:crate::|(?<!::)(?:super::){{{depth}}})"
    grouped = " ".join(re.findall(root + r"\{([^;]*);", text))
    return {*re.findall(root + r"(\w+)", text), *re.findall(r"(?<![:\w])(\w+)", grouped)} & set(RUST)


def python_folders_used(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            paths = (f"{getattr(node, 'module', '')}.{it.name}".split(".") for it in node.names)
            yield from (part for path in paths for part in path if part in PYTHON[1:])


def test_every_folder_has_its_place():
    assert {it.name for it in (ROOT / "rust/src").iterdir() if it.is_dir()} == set(RUST)
    assert {it.parent.name for it in (ROOT / "python/irpy").glob("*/__init__.py")} == set(PYTHON[1:])


@pytest.mark.parametrize("folder", RUST)
def test_a_rust_folder_uses_only_those_above_it(folder):
    for path in (ROOT / "rust/src" / folder).rglob("*.rs"):
        text, depth = (
            path.read_text(),
            len(path.relative_to(ROOT / "rust/src").parts) - (path.name == "mod.rs"),
        )
        assert rust_folders_used(text, depth) <= set(RUST[: RUST.index(folder) + 1]), path
        assert folder == "python" or "pyo3" not in text, path


@pytest.mark.parametrize("folder", PYTHON)
def test_a_python_folder_uses_only_those_above_it(folder):
    for path in set((ROOT / "python/irpy" / folder).glob("*.py")) - {ROOT / "python/irpy/__main__.py"}:
        assert set(python_folders_used(path.read_text())) <= set(PYTHON[: PYTHON.index(folder) + 1]), path


def test_each_way_to_name_a_folder_is_seen():
    assert rust_folders_used(
        "use crate::{ensure, text::render}; crate::passes::run(); super::super::interp::load", 2
    ) == {"text", "passes", "interp"}
    assert set(
        python_folders_used("from irpy import testing\nfrom .cli import main\nimport irpy._llvm.machine")
    ) == {"testing", "cli", "_llvm"}
