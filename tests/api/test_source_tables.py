"""What the compiler can't compare with the source: the words that Python lists, and the paths in the guides."""

import re
from pathlib import Path
from typing import get_args

import pytest

import irpy

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "rust/src"


@pytest.mark.parametrize(
    "words, file", [(irpy.Opcode, "ir/instructions/opcode.rs"), (irpy.Pass, "passes/mod.rs")]
)
def test_python_lists_each_row_of_a_table(words, file):
    """Other tests take each word from there, and so find what a new row still lacks."""
    rows = set(re.findall(r'\b[A-Z]\w+ "([a-z_0-9-]+)"(?:,| [A-Z])', (SOURCE / file).read_text()))
    assert set(get_args(words)) == rows, "edit python/irpy/_words.py"


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_each_path_in_a_guide_exists(page):
    folders = ("rust", "python", "tests", "tools", "benchmarks", ".github", ".ci")
    paths = [it for folder in folders for it in (ROOT / folder, *(ROOT / folder).rglob("*"))]
    known = "\n".join(it.as_posix() + "/" * it.is_dir() for it in paths) + "\n"
    named = re.findall(r"`([\w./]+(?:\.rs|\.py|\.pyi|\.ll|/))[` ]", (ROOT / "docs" / page).read_text())
    assert len(named) > 20
    assert [it for it in named if "NAME" not in it and f"/{it}\n" not in known] == []


def test_the_architecture_names_each_folder():
    text = (ROOT / "docs/architecture.md").read_text()
    sections = dict(re.findall(r"(?ms)^### `(\w+)`\n(.*?)(?=^#)", text))
    assert set(sections) == {it.name for it in SOURCE.iterdir() if it.is_dir()}
    folders = [it for it in SOURCE.glob("*/*") if it.is_dir()]
    assert [it for it in folders if f"`{it.name}/" not in sections[it.parent.name]] == []
    packages = [it.parent for it in (ROOT / "python/irpy").glob("*/**/__init__.py")]
    assert [it for it in packages if f"{it.name}/`" not in text.partition("## The Python package")[2]] == []
