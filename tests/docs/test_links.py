"""The links of the pages at the root lead somewhere. `make docs` checks those of the manual."""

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
