"""A file that is wrong, or that could never fail, does fail."""

import re
from pathlib import Path

import pytest
from ir_file import BadFile, check_output, check_runs, read, variants

FUNCTION = """
define double @f(ptr %p, i8 %n, double %x) {
  %idle = add i8 %n, 1
  %q = udiv i8 100, %n
  store i8 %q, ptr %p
  ret double %x
}
"""
RUN = "; run: @f(i8[0], 4, 1.0) == 1.0 leaves i8[25]\n"
PASSES = RUN + "; passes: dce\n"


def check(directives):
    for text in variants(FUNCTION + directives).values():
        case = read(text)
        check_runs(case, case.transformed(), "interpreter")
        check_output(case)


def test_a_right_file_passes():
    check(PASSES + ";; A remark: this.\n; check: udiv ... %n\n; check: ret\n; check-not: %idle")
    check(RUN + "; stages: layout, optimize\n; check-not: %idle")
    check('; each: N=4, N=5\n; run: @f(i8[0], $N - $N, x) traps "by zero" for x in [it for it in (0.0, nan)]')


@pytest.mark.parametrize(
    "directives",
    [
        "; run: @f(i8[25], 4, 1.0) == 2.0",
        "; run: @f(i8[25], 4, -0.0) == 0.0",
        "; run: @f(i8[25], 4, inf) == nan",
        "; run: @f(i8[25], 4, 1.0)",
        "; run: @f(i8[25], 4, x) == 1.0 for x in (1.0, 2.0)",
        "; run: @f(i8[0], 4, 1.0) == 1.0",
        "; run: @f(i8[0], 4, 1.0) == 1.0 leaves i8[26]",
        '; run: @f(i8[25], 4, 1.0) traps "zero"',
        '; run: @f(i8[0], 0, 1.0) traps "overflow"',
        "; each: N=25, N=26\n; run: @f(i8[$N], 4, 1.0) == 1.0",
        PASSES + "; check: %idle\n; check-not: add",
        PASSES + "; check: ret\n; check: udiv\n; check-not: add",
        PASSES + "; check: udiv i8 10\n; check-not: add",
        PASSES + "; check-not: udiv",
        PASSES + "; unchanged",
        RUN + "; stages: legalize\n; check-not: udiv",
    ],
)
def test_a_wrong_expectation_fails(directives):
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        check(directives)


@pytest.mark.parametrize(
    ("directives", "complaint"),
    [
        ("", "no run line"),
        (RUN + "; chek: ret", "unknown directive"),
        (RUN + "; run", "unknown directive"),
        (RUN + "; run @f(i8[0], 4, 1.0) == 2.0", "no directive"),
        (RUN + "@g = global i8 0 ; check: ret", "no directive"),
        ("; run: @f(i8[25], 4, 1.0) != 2.0", "expected a call"),
        ("; run: @f(i8[25], 4, x) == x for x in []", "loop is empty"),
        (RUN + "; each: N=1, N=2", "not used"),
        (RUN + "; check: ret", "or neither"),
        (PASSES, "or neither"),
        (PASSES + "; check: udiv", "hold for the input"),
        (PASSES + "; check-not: mul", "does not have that either"),
    ],
)
def test_a_check_that_could_never_fail_is_refused(directives, complaint):
    with pytest.raises(BadFile, match=complaint):
        check(directives)


def test_the_example_in_the_guide_for_contributors_passes():
    guide = (Path(__file__).resolve().parents[2] / "docs/contributing.md").read_text()
    (example,) = re.findall(r"(?s)```llvm\n(; passes: .*?)```", guide)
    case = read(example)
    check_runs(case, case.transformed(), "interpreter")
    check_output(case)
