"""Each program in examples/ runs and gives the right answers."""

import importlib.util
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import irpy
from irpy import testing

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
# A test run in the background inherits an order to ignore Ctrl-C.
HEAR_CTRL_C = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
BACKENDS = ("cranelift", "llvm", "interpreter")


def load(name):
    spec = importlib.util.spec_from_file_location(f"example_{name}", EXAMPLES / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def run(name, *arguments, stdin=""):
    command = [sys.executable, EXAMPLES / f"{name}.py", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True, timeout=300)


def test_quickstart_prints_its_function_and_the_sum():
    output = run("quickstart").stdout
    assert "define double @sum_positive(" in output
    assert output.endswith("\n5.5\n")


def test_forest_predicts_what_scikit_learn_predicts():
    assert "1,797 of 1,797 predictions equal" in run("forest").stdout


def test_forest_agrees_on_rows_that_lie_on_its_thresholds():
    forest = load("forest")
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 3))
    model = forest.RandomForestClassifier(n_estimators=5, max_depth=5, random_state=0)
    model.fit(rows, rng.integers(0, 3, len(rows)))
    vote = irpy.compile(forest.build_forest(forest.plain_trees(model), 3, 3))["vote"]
    thresholds = np.concatenate([tree.tree_.threshold for tree in model.estimators_])
    probes = rng.choice(thresholds, size=(2000, 3))
    assert (forest.predict(vote, model, probes) == model.predict(probes)).all()


@pytest.mark.parametrize("backend", BACKENDS)
def test_fused_expressions_equal_numpy(backend):
    fused = load("fused")
    x, y, z = np.random.default_rng(0).normal(size=(3, 7, 5))

    def everything(x, y, scale):
        wave = np.maximum(np.sin(x), np.cos(y)) / np.exp(-x) + np.log(np.abs(y)) - np.floor(x) ** 3
        return np.where(~(x <= y) | (x == 0), wave, scale) * (y != x)

    for expression in fused.EXPRESSIONS:
        function = fused.fuse(expression, backend)
        for arrays in (x, y, z), (x.T, y.T[::-1], np.broadcast_to(z[0, 0], (5, 7))):
            np.testing.assert_allclose(function(*arrays), expression(*arrays))
    np.testing.assert_allclose(fused.fuse(everything, backend)(x, y, 2.5), everything(x, y, 2.5))


def test_fused_expressions_refuse_wrong_arrays():
    fused = load("fused")
    distance, x = fused.fuse(fused.distance), np.ones(4)
    with pytest.raises(ValueError, match="one shape"):
        distance(x, x, np.ones(3))
    with pytest.raises(irpy.IRTypeError):
        distance(x, x, x.astype(np.float32))


def test_fused_example_times_every_compiler():
    output = run("fused", "--size", "1000").stdout
    assert all(output.count(name) == 4 for name in ("NumPy", "Cranelift", "LLVM", "Numba"))


PROGRAM = """
fn fib(n) { if n < 2 { return n; } return fib(n - 1) + fib(n - 2); }
fn sort(a[]) {
    for i in 1..len(a) {
        let j = i;
        while j > 0 and a[j - 1] > a[j] {  # `and` must not evaluate a[-1]
            let t = a[j]; a[j] = a[j - 1]; a[j - 1] = t;
            j = j - 1;
        }
    }
}
fn sign(x) { if x < 0 { return -1; } else if x == 0 { return 0; } else { return 1; } print(99); }
let a = array(5);
for i in 0..100 { if i == len(a) { break; } a[i] = (i * 7 + 3) % 5 - 2; }
sort(a);
for i in 0..5 { if not a[i] { continue; } print(a[i]); }
print(fib(15), sign(-4), sign(0), sign(9), 0 or 7, -7 / 2);
"""


@pytest.mark.parametrize("backend", BACKENDS)
def test_language_runs_functions_loops_and_arrays(backend):
    language = load("language")
    shown = []
    session = language.Session(backend, shown.append)
    session.run(PROGRAM)
    session.run(language.__doc__.split("\n\n")[1])
    assert shown == [-2, -1, 1, 2, 610, -1, 0, 1, 7, -3, 168]


def test_language_repl_survives_mistakes():
    lines = [
        "fn square(x) {",
        "  return x * x;",
        "}",
        "square(12)",
        "fn broken(x) { for i in 0..x { return y; } }",
        "fn broken(x) { return square(x) + 1; }",
        "1 / 0",
        "let a = array(3); a[3]",
        "fn forever(x) { return forever(x + 1) + 1; } forever(0)",
        "broken(3)",
        ":ir",
    ]
    result = run("language", stdin="\n".join(lines))
    assert result.stdout.startswith("144\n10\n")
    assert "define i64 @fn.square(" in result.stdout
    errors = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    expected = ("unknown name 'y'", "zero", "index 3 is outside", "stack")
    assert all(part in error for part, error in zip(expected, errors, strict=True))


def test_loops_prints_counts_and_strides():
    lines = run("loops").stdout.splitlines()
    assert lines[:2] == ["@scale: %outer turns (0 smax %rows) times", "@scale: %inner turns 50 times"]
    assert lines[3] == "  store: 16 bytes a turn of %inner, 800 bytes a turn of %outer"


@pytest.mark.parametrize("rows", [np.ones(64), np.full((2, 64), np.nan)])
def test_forest_refuses_rows_that_it_would_misread(rows):
    forest = load("forest")
    model, _ = forest.train(1)
    vote = irpy.compile(forest.build_forest(forest.plain_trees(model), 64, 10))["vote"]
    with pytest.raises(ValueError, match="rows of 64 numbers"):
        forest.predict(vote, model, rows)


def test_ctrl_c_stops_an_endless_loop_and_keeps_the_session():
    command = [sys.executable, "-u", EXAMPLES / "language.py"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **HEAR_CTRL_C
    ) as repl:
        print("fn two() { return 2; }\nprint(1); while 1 { }", file=repl.stdin, flush=True)
        assert repl.stdout.readline() == "1\n"
        repl.send_signal(signal.SIGINT)
        try:
            assert repl.communicate("two()\n", timeout=60)[0] == "2\n"
        finally:
            repl.kill()


def collatz_bitcode(folder, *options):
    if not shutil.which("clang-22"):
        pytest.skip("needs clang-22")
    command = ["clang-22", "-c", "-emit-llvm", *options, EXAMPLES / "collatz.c", "-o", folder / "collatz.bc"]
    subprocess.run(command, check=True)
    return folder / "collatz.bc"


def collatz_numbers(limit):
    """Every number that the program takes a step from."""
    for n in range(1, limit):
        while n != 1:
            yield n
            n = 3 * n + 1 if n % 2 else n // 2


def test_hot_lines_counts_each_line(tmp_path):
    printed = run("hot_lines", "--top", "99", collatz_bitcode(tmp_path, "-g"), "30").stdout
    rows = [(text, int(n.replace(",", ""))) for n, text in re.findall(r"(\S+)  collatz.c:\d+ +(.*)", printed)]
    counts = dict(rows)
    numbers = list(collatz_numbers(30))
    assert "27 takes 111 steps" in printed and rows == sorted(rows, key=lambda row: -row[1])
    assert counts["if (n == 1)"] == len(numbers) + 29
    assert counts["return 3 * n + 1;"] == sum(n % 2 for n in numbers)
    assert counts["return n / 2;"] == sum(1 - n % 2 for n in numbers)


def test_hot_lines_counts_optimised_code(tmp_path):
    printed = run("hot_lines", "--top", "99", collatz_bitcode(tmp_path, "-g", "-O1"), "30").stdout
    assert f"{len(list(collatz_numbers(30)))}  collatz.c:6 " in printed


def test_unused_parameters_go_from_a_whole_program(tmp_path):
    source = collatz_bitcode(tmp_path, "-g", "-Xclang", "-disable-O0-optnone", "-fno-discard-value-names")
    printed = run("unused_parameters", source, "-o", tmp_path / "lean.bc").stdout
    assert "@steps: removed %depth, %verbose" in printed and "@next: removed %verbose" in printed
    lean = irpy.load(tmp_path / "lean.bc")
    assert [len(lean.function(name).args) for name in ("next", "steps", "main")] == [1, 1, 2]
    subprocess.run(["clang-22", "-w", tmp_path / "lean.bc", "-o", tmp_path / "lean"], check=True)
    assert subprocess.check_output([tmp_path / "lean", "30"], text=True) == "27 takes 111 steps\n"


def test_removing_unused_parameters_keeps_a_program_s_meaning():
    seed = irpy.parse("""
        define internal i8 @inner(i8 %unused, i8 %a, i8 %b) { %r = sub i8 %a, %b  ret i8 %r }
        define internal i8 @outer(i8 %a, i8 noundef %passed, i8 %b) {
          %r = call i8 @inner(i8 %passed, i8 %b, i8 %a)
          ret i8 %r
        }
        define i8 @f(i8 %x, i8 %y) { %r = call i8 @outer(i8 %x, i8 1, i8 %y)  ret i8 %r }""")
    remove = irpy.ModulePass(load("unused_parameters").remove_unused_parameters)
    testing.check_pass(remove, seeds=[seed], max_examples=40)
