"""No command destroys its input, and no save replaces a write-protected file."""

import os
import subprocess
import sys

import pytest

import irpy

PLAIN = '@s = constant [2 x i8] c"a;"\ndefine i32 @f() nounwind { br label %l  l: ret i32 1 }\n'


def run(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "irpy", *arguments], capture_output=True, text=True, **options
    )


@pytest.mark.parametrize(
    "command", [["compile"], ["cfg"], ["reduce", "--test", "true"]], ids=lambda it: it[0]
)
def test_an_output_of_another_kind_may_not_be_the_input(command, tmp_path):
    source, link = tmp_path / "in.ll", tmp_path / "link"
    source.write_text(PLAIN)
    link.symlink_to(source)
    with source.open() as stream:
        for done in (run(*command, source, "-o", link), run(*command, "-", "-o", source, stdin=stream)):
            assert done.returncode == 2 and "destroy the input" in done.stderr
    assert source.read_text() == PLAIN


@pytest.mark.parametrize("command", ["fmt", "opt"])
def test_a_module_is_rewritten_in_place_unless_comments_would_be_lost(command, tmp_path):
    source = tmp_path / "in.ll"
    source.write_text(PLAIN)
    assert [run(command, source, "-o", source).returncode for _ in range(2)] == [0, 0]
    assert source.read_text() != PLAIN
    source.write_text(f"{PLAIN}; mine\n")
    done = run(command, source, "-o", source)
    assert done.returncode == 1 and "comments" in done.stderr and source.read_text() == f"{PLAIN}; mine\n"


def test_a_write_protected_file_is_kept(tmp_path, monkeypatch):
    m, user = irpy.parse(PLAIN), os.geteuid()
    program = irpy.compile(m)
    monkeypatch.chdir(tmp_path)
    m.save("kept")
    before = (tmp_path / "kept").read_bytes()
    os.chmod("kept", 0o444)
    os.chmod(".", 0o777)
    # Root may write anything.
    os.seteuid(user or 65534)
    try:
        for save in (irpy.Module().save, program.save, lambda path: irpy.emit_object(m, path)):
            with pytest.raises(PermissionError, match="kept"):
                save("kept")
    finally:
        os.seteuid(user)
    assert (tmp_path / "kept").read_bytes() == before


def test_bitcode_that_is_rewritten_in_place_stays_bitcode(tmp_path):
    path = tmp_path / "lto.o"
    path.write_bytes(irpy.parse("define i8 @f() { ret i8 0 }").bitcode())
    assert run("opt", path, "-o", path).returncode == 0
    assert path.read_bytes().startswith(b"BC")
