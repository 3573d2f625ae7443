"""The public names stay as they were released, and each is documented."""

import inspect
import os
import runpy
import typing
from pathlib import Path

import listing

from irpy import _core

RELEASED = Path(__file__).with_name("released.txt")
ROOT = Path(__file__).resolve().parents[2]


def test_the_listing_is_the_committed_one():
    facts = sorted(listing.facts())
    if os.environ.get("IRPY_UPDATE"):
        RELEASED.write_text("".join(f"{line}\n" for line in facts))
    released = RELEASED.read_text().splitlines()
    assert sorted(set(released) - set(facts)) == [], "these are gone or changed, which may break programs"
    assert sorted(set(facts) - set(released)) == [], "to release these, run this test with IRPY_UPDATE=1"


def test_help_shows_a_docstring_for_every_name():
    missing = []
    for path, value in listing.public_objects():
        if isinstance(value, type):
            described = {path: value} | {f"{path}.{name}": it for name, it in listing.members(value).items()}
        else:
            described = {path: value} if callable(value) and not typing.get_origin(value) else {}
        missing += [name for name, it in described.items() if not it.__doc__]
        # A named tuple's docstring describes its fields.
        missing += [f"{path}.{it}" for it in getattr(value, "_fields", ()) if f"`{it}`" not in value.__doc__]
    assert missing == []


def test_the_stub_has_the_same_docstrings():
    definitions = runpy.run_path(ROOT / "tools/sources/copy_docstrings.py")["public_definitions"](
        listing.STUB.body, _core
    )
    stale = [
        node.lineno for node, text, it in definitions if (text or "").split() != inspect.getdoc(it).split()
    ]
    assert stale == [], "run tools/sources/copy_docstrings.py"


def test_a_pickle_names_no_private_module():
    classes = [it for _, it in listing.public_objects() if isinstance(it, type)]
    assert {it.__module__ for it in classes} == {"irpy", "irpy.testing"}
