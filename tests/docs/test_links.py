"""Links and paths in the pages lead somewhere. `make docs` checks the links within the manual."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.+)$", page.read_text())
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_each_link_names_a_file_and_one_of_its_headings(name):
    links = re.findall(r"\[[^]\"]+\]\((?!https:)([^)#]*)#?([^)]*)\)", (ROOT / name).read_text())
    assert links
    for file, anchor in links:
        target = ROOT / (file or name)
        assert target.is_file()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_each_script_that_the_manual_names_exists():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    paths = set(re.findall(r"(?<![\w/])(?:benchmarks|examples|tools)/[\w/]+\.\w+", manual))
    assert paths and not [it for it in paths if not (ROOT / it).is_file()]
