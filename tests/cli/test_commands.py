"""The command line, run as a user runs it."""

import gzip
import subprocess
import sys

import pytest

import irpy

IRPY = [sys.executable, "-m", "irpy"]
PROGRAM = """define i32 @main(i32 %count, ptr %words) {
  %slot = alloca i32
  store i32 %count, ptr %slot
  %value = load i32, ptr %slot
  %result = sdiv i32 12, %value
  ret i32 %result
}
"""


def run(*arguments, stdin=PROGRAM):
    return subprocess.run([*IRPY, *arguments], input=stdin, capture_output=True, text=True, timeout=60)


def test_verify_is_silent_on_a_valid_module():
    done = run("verify", "-")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("command", ["verify", "opt", "run"])
@pytest.mark.parametrize(("wrong", "line"), [("sdiv i32 12, %nothing", 5), ("sdiv i32 12, %result", 5)])
def test_bad_input_exits_with_1_and_names_its_line(command, wrong, line):
    done = run(command, "-", stdin=PROGRAM.replace("sdiv i32 12, %value", wrong))
    assert done.returncode == 1 and done.stderr.startswith(f"<stdin>:{line}:")


@pytest.mark.parametrize("arguments", [[], ["opt", "-O3", "-"], ["opt", "--passes", "magic", "-"], ["fmt"]])
def test_bad_usage_exits_with_2(arguments):
    assert run(*arguments).returncode == 2


def test_a_missing_file_is_named(tmp_path):
    done = run("fmt", tmp_path / "absent.ll")
    assert done.returncode == 1 and "absent.ll: error: No such file" in done.stderr


def test_fmt_and_opt_write_where_they_are_told(tmp_path):
    assert "%slot = alloca i32, align 4" in run("fmt", "-").stdout
    assert run("opt", "--passes", "sroa", "-", "-o", tmp_path / "out.ll").stdout == ""
    assert "sdiv i32 12, %count" in (tmp_path / "out.ll").read_text()


@pytest.mark.parametrize("backend", ["cranelift", "llvm", "interpreter"])
def test_run_passes_arguments_and_exits_with_the_result(backend):
    assert run("run", "-", "--backend", backend, "--", "-a", "b").returncode == 4


def test_a_closed_pipe_prints_no_traceback(tmp_path):
    path = tmp_path / "large.ll"
    path.write_text("".join(f"@g{i} = global i32 0\n" for i in range(50_000)))
    with subprocess.Popen([*IRPY, "fmt", path], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\x7fELF\2\1\1" + bytes(57), "an ELF file"),
        (b"\xcf\xfa\xed\xfe\7\0\0\1" + bytes(24), "a Mach-O file"),
        (b"!<arch>\nhello.o/", "an archive"),
        (gzip.compress(PROGRAM.encode(), mtime=0), "binary data"),
        (b"MZ\x90\0\3" + bytes(59), "binary data"),
    ],
)
def test_a_file_that_is_no_text_is_named_and_not_quoted(data, words, tmp_path):
    (tmp_path / "input").write_bytes(data)
    done = run("verify", tmp_path / "input")
    assert done.returncode == 1 and f"error: this is {words}" in done.stderr
    assert done.stderr.isascii() and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("exception", "backend"),
    [(ValueError, "cranelift"), (SystemExit, "cranelift"), (BrokenPipeError, "interpreter")],
)
def test_run_reports_what_a_program_raises(m, exception, backend):
    main = m.add_function("main", m.context.function_type(m.context.i32, []))
    irpy.Builder(main.add_block("entry")).raise_(exception, "row %d", [7])
    done = run("run", "--backend", backend, "-", stdin=str(m))
    assert (done.returncode, done.stderr) == (
        1,
        f"irpy: error: the program raised {exception.__name__}: row 7\n",
    )
