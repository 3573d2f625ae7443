"""Runs each `.ll` file under this folder."""

from pathlib import Path
from typing import get_args

import pytest
from ir_file import ENGINES, check_output, check_proofs, check_runs, read, variants

import irpy

FOLDER = Path(__file__).parent


def all_cases():
    for path in sorted(FOLDER.rglob("*.ll")):
        try:
            for entry, text in variants(path.read_text()).items():
                yield f"{path.relative_to(FOLDER).as_posix()} {entry}".strip().replace(" ", ","), read(text)
        except Exception as error:
            raise type(error)(f"{path}: {error}") from None


CASES = dict(all_cases())


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", CASES)
def test_run_lines(name, engine):
    check_runs(CASES[name], CASES[name].as_written(), engine)


def engines_afterwards(case):
    """The compilers have run the stages already, on the module as written."""
    return ["interpreter"] if case.stages else ENGINES if case.passes else []


@pytest.mark.parametrize(
    ("name", "engine"), [(name, it) for name in CASES for it in engines_afterwards(CASES[name])]
)
def test_run_lines_afterwards(name, engine):
    check_runs(CASES[name], CASES[name].transformed(), engine)


@pytest.mark.parametrize("name", CASES)
def test_output(name):
    check_output(CASES[name])


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].is_proved])
def test_proofs(name):
    check_proofs(CASES[name])


@pytest.mark.parametrize(("name", "triple"), [(name, it) for name in CASES for it in CASES[name].targets])
def test_object_files(name, triple, tmp_path):
    for level in (0, 2):
        irpy.emit_object(CASES[name].as_written(), tmp_path / f"{level}.o", triple=triple, opt_level=level)
        assert (tmp_path / f"{level}.o").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("name", get_args(irpy.Pass))
def test_a_pass_has_a_file_in_which_it_alone_changes_something(name):
    checks = [check for case in CASES.values() if case.passes == [name] for check in case.checks]
    assert any(check.word != "unchanged" for check in checks)
